"""Parse Codex's settings, which are TOML 1.1; tomllib reads only 1.0."""

from typing import Any


def parse_toml(text: str) -> dict[str, Any]:
    """Parse TOML, or raise ValueError or RecursionError.

    The slow parser gets only what the quick one refuses.
    """
    import tomllib

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        import tomlkit
        from tomlkit.exceptions import TOMLKitError

        try:
            return tomlkit.loads(text).unwrap()
        except TOMLKitError:
            raise error from None
