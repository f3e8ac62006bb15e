"""Reading the config file into plain tables, cheaply enough for the launcher."""

from cly.store.encoding import decode_text
from cly.store.errors import ConfigInvalid
from cly.store.locations import config_path


def read_config() -> dict[str, object]:
    """The file's tables, or none where there is no file."""
    path = config_path()
    try:
        with open(path, "rb") as file:
            text = decode_text(file.read())
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise ConfigInvalid(f"Cannot read {path}: {error.strerror}.") from None

    import tomllib

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ConfigInvalid(f"{path}: {error}.", hint="Correct that line.") from None
