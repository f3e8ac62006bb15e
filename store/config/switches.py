"""Read environment variables that turn something on or off."""

import os

_MEANINGS = dict.fromkeys(("0", "false", "no", "off"), False)
_MEANINGS |= dict.fromkeys(("1", "true", "yes", "on"), True)


def switch(name: str) -> bool | None:
    """Tell whether a variable says on or off, or return None if it is unset or says neither."""
    return _MEANINGS.get(os.environ.get(name, "").strip().lower())
