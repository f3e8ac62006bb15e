"""Record how the latest capture, sync or background job ended, and since when it has failed."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from zlib import crc32

import msgspec

from cly.store.config.locations import library_home, state_home
from cly.store.errors import ClyError, LibraryBusy
from cly.store.system.files import names_in
from cly.store.system.json_files import read_state, write_state
from cly.store.system.text import well_formed
from cly.store.system.times import now


class Outcome(msgspec.Struct, frozen=True):
    tried: str = ""
    succeeded: str | None = None
    failing_since: str | None = None
    error: str = ""
    hint: str = ""
    notes: tuple[str, ...] = ()  # what the work could not read, without failing over it
    commit: str | None = None  # of a remote: what it is known to hold, or "" for no commit

    def fix(self, command: str) -> str:
        """Return the failure's next step, which ends in trying again with `command`."""
        return f"{self.hint} Then run: {command}" if self.hint else command


def last_outcome(work: str) -> Outcome:
    return read_state(_path(work), Outcome)


def all_outcomes() -> dict[str, Outcome]:
    names = names_in(_folder())
    return {name[:-5]: last_outcome(name[:-5]) for name in sorted(names) if name.endswith(".json")}


@contextmanager
def recording_failure(work: str) -> Iterator[None]:
    """Note an error that ends the block. Having to wait for another command is none."""
    try:
        yield
    except (ClyError, OSError) as error:
        if not isinstance(error, LibraryBusy):
            record_outcome(work, str(error), getattr(error, "hint", ""))
        raise


def record_outcome(
    work: str,
    error: str | None,
    hint: str = "",
    *,
    notes: Iterable[str] = (),
    commit: str | None = None,
) -> None:
    """Note a success, or an error. A note that cannot be written must not fail the work itself."""
    moment, before = now(), last_outcome(work)
    outcome = Outcome(
        tried=moment,
        succeeded=before.succeeded if error else moment,
        failing_since=(before.failing_since or moment) if error else None,
        error=well_formed(error or ""),
        hint=well_formed(hint),
        notes=tuple(map(well_formed, notes)),
        commit=before.commit if commit is None else commit,
    )
    write_state(_path(work), outcome)


def _path(work: str) -> str:
    return os.path.join(_folder(), f"{work}.json")


def _folder() -> str:
    """Return this library's folder, so that a trial with another library changes nothing here."""
    return os.path.join(state_home(), "outcomes", f"{crc32(os.fsencode(library_home())):08x}")
