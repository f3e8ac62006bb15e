"""How this machine's latest capture, sync or background job ended, and since when it has failed."""

import os
from contextlib import suppress
from zlib import crc32

import msgspec

from cly.store.config.locations import library_home, state_home
from cly.store.system.files import write_atomic
from cly.store.system.text import well_formed
from cly.store.system.times import now


class Outcome(msgspec.Struct, frozen=True):
    tried: str = ""
    succeeded: str | None = None
    failing_since: str | None = None
    error: str = ""
    hint: str = ""


def last_outcome(work: str) -> Outcome:
    try:
        with open(_path(work), "rb") as file:
            return msgspec.json.decode(file.read(), type=Outcome)
    except (OSError, ValueError):
        return Outcome()


def all_outcomes() -> dict[str, Outcome]:
    names = os.listdir(_folder()) if os.path.isdir(_folder()) else []
    return {name[:-5]: last_outcome(name[:-5]) for name in sorted(names) if name.endswith(".json")}


def record_outcome(work: str, error: str | None, hint: str = "") -> None:
    """Note a success, or an error. A note that cannot be written must not fail the work itself."""
    moment = now()
    outcome = Outcome(moment, moment)
    if error:
        before = last_outcome(work)
        since = before.failing_since or moment
        outcome = Outcome(moment, before.succeeded, since, well_formed(error), well_formed(hint))
    with suppress(OSError):
        write_atomic(_path(work), msgspec.json.encode(outcome), durable=False)


def _path(work: str) -> str:
    return os.path.join(_folder(), f"{work}.json")


def _folder() -> str:
    """Return this library's folder, so that a trial with another library changes nothing here."""
    return os.path.join(state_home(), "outcomes", f"{crc32(os.fsencode(library_home())):08x}")
