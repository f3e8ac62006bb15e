"""Store times as UTC text that sorts, and read them from any spelling that is not ambiguous."""

import re
import time
from datetime import UTC, datetime, timedelta

from cly.store.errors import UsageError
from cly.store.system.text import count

_UNITS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "y": 365 * 86400}
_LARGEST_EPOCH_SECONDS = 1e11


def format_time(moment: datetime) -> str:
    """Return the stored form, such as `2026-10-07T10:30:00.000Z`. A time with no zone is UTC."""
    utc = moment.astimezone(UTC) if moment.tzinfo else moment
    return utc.replace(tzinfo=None).isoformat(timespec="milliseconds") + "Z"


def now() -> str:
    return format_time(datetime.now(UTC))


def stored_time(value: object) -> str | None:
    """Return the stored form of what an agent wrote: ISO 8601, or an epoch number in any unit."""
    try:
        if isinstance(value, str):
            moment = datetime.fromisoformat(value)
            is_stored_form = len(value) == 24 and value[10::13] == "TZ" and value[19] == "."
            return value if is_stored_form else format_time(moment)
        if isinstance(value, int | float) and 0 < value < 1e20:
            while value > _LARGEST_EPOCH_SECONDS:
                value /= 1000
            return format_time(datetime.fromtimestamp(value, UTC))
    except (ValueError, OverflowError, OSError):
        pass
    return None


def epoch_seconds(stored: str) -> float:
    return datetime.fromisoformat(stored).timestamp()


def time_ago(stored: str) -> str:
    """Return how long ago a stored time was, in words such as `3 hours ago`."""
    seconds = datetime.now(UTC).timestamp() - epoch_seconds(stored)
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if (number := int(seconds // length)) > 0:
            return f"{count(number, unit)} ago"
    return "just now"


def parse_time(text: str, *, local: bool = False) -> str:
    """Return the stored form of a date as a person writes it, or raise ValueError.

    One that names no zone is in UTC, or with `local` in this machine's zone.
    """
    text = text.strip()
    if re.fullmatch(r"\d{9,19}(\.\d+)?", text):
        stored = stored_time(float(text))
    else:
        stored = _parse_iso(text, local) or _parse_spelled(text, local)
    if not stored:
        raise ValueError(f"{text!r} is not a date")
    return stored


def parse_since(text: str) -> str:
    """Return the cutoff for `--since`: a date, `today`, `yesterday` or an age such as `3d`.

    A date is local, as are the times that cly prints.
    """
    word = text.strip().lower()
    try:
        if word in ("today", "yesterday"):
            midnight = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)
            return format_time((midnight - timedelta(days=word == "yesterday")).astimezone())
        units = r"m|min|minutes?|h|hours?|d|days?|w|weeks?|y|years?"
        if age := re.fullmatch(rf"(\d+) ?({units})(?: ago)?", word):
            cutoff = max(0, time.time() - int(age[1]) * _UNITS[age[2][0]])
            return format_time(datetime.fromtimestamp(cutoff, UTC))
        return parse_time(text, local=True)
    except (ValueError, OverflowError) as error:
        hint = "Write it like 2026-10-07, 2026-10-07T10:30Z or 3d."
        raise UsageError(f"--since: {error}.", hint=hint) from None


def _parse_iso(text: str, local: bool) -> str | None:
    try:
        return _format_in_zone(datetime.fromisoformat(text), local)
    except (ValueError, OverflowError):
        return None


def _format_in_zone(moment: datetime, local: bool) -> str:
    # Windows knows no zone for times before 1970, and no conversation is that old.
    return format_time(moment.astimezone() if local and 1970 < moment.year < 3000 else moment)


def _parse_spelled(text: str, local: bool) -> str | None:
    from dateutil import parser

    # JavaScript's Date.toString() ends in "GMT+0200 (name)", whose sign dateutil inverts.
    text = re.sub(r"(?:GMT|UTC)([+-]\d)", r"\1", re.sub(r"\s*\([^)]*\)$", "", text))
    year_first = bool(re.match(r"\d{4}", text))
    dotted = bool(re.match(r"\d{1,2}\.\d{1,2}\.", text))
    try:
        # Two different defaults expose a date with a part missing.
        readings = {
            parser.parse(
                text, default=default, dayfirst=dotted or (swap and not year_first), tzinfos=_zone
            )
            for swap, default in ((False, datetime(2000, 1, 1)), (True, datetime(2004, 3, 3)))
        }
        stored = {_format_in_zone(reading, local) for reading in readings}
    except (ValueError, OverflowError):
        return None
    if len(stored) > 1:
        raise ValueError(f"{text!r} can mean more than one date; write it as YYYY-MM-DD")
    return stored.pop()


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError(name)  # Abbreviations such as CST name several zones.
    return offset
