"""Define a session on its way into an agent's store, whether from the library or from a bundle."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from cly.store.bundles.errors import BundleUnreadable
from cly.store.errors import ClyError
from cly.store.model import Entry, NativeFile, Session
from cly.store.tree.layout import owner_prefix
from cly.store.tree.native_union import is_other_version

if TYPE_CHECKING:
    from cly.store.bundles.archive import Bundle
    from cly.store.library import Library

_CHUNK_BYTES = 1 << 20
_CHUNKS_MAPPED = 64


class NotResumable(ClyError):
    code = "not-resumable"

    def __init__(self, session: Session, cause: str) -> None:
        name = f"{owner_prefix(session.owner)}{session.agent}:{session.session_id}"
        super().__init__(
            f"{name} cannot be put into its agent's store: {cause}.",
            hint=f"`cly handoff {name} --to AGENT` continues its prose in a new session.",
        )


class Payload(NamedTuple):
    session: Session
    read: Callable[[str], Iterator[bytes]]  # a native file, in pieces that end on line ends
    is_bundled: bool = False  # or a teammate's, so it may come from anyone

    def names(self) -> list[str]:
        return [file.name for file in self.session.native]

    def unfit(self, cause: str) -> ClyError:
        """Return the error for content that is not what its agent writes."""
        is_bundle = self.is_bundled and not self.session.owner
        return BundleUnreadable(cause) if is_bundle else NotResumable(self.session, cause)


def from_library(library: "Library", entry: Entry) -> Payload:
    def read(name: str) -> Iterator[bytes]:
        for number, chunk in enumerate(_joined(library.native(entry, name)), 1):
            if number % _CHUNKS_MAPPED == 0:
                library.objects.close()  # What was read of a mapped pack would stay in memory.
            yield chunk

    current = tuple(file for file in entry.session.native if not is_other_version(file))
    return Payload(replace(entry.session, native=current), read, bool(entry.session.owner))


def from_bundle(bundle: "Bundle") -> list[Payload]:
    def read(numbers: dict[str, int], name: str) -> Iterator[bytes]:
        return bundle.spool.read(numbers[name])

    payloads, first = [], 0
    for session in bundle.manifest.sessions:
        numbers = {file.name: number for number, file in enumerate(session.native, first)}
        payloads.append(Payload(session, partial(read, numbers), is_bundled=True))
        first += len(numbers)
    return payloads


def _joined(pages: Iterator[bytes]) -> Iterator[bytes]:
    """Join small pieces, since each step that follows has a cost for each piece."""
    held, size = [], 0
    for page in pages:
        held.append(page)
        size += len(page)
        if size >= _CHUNK_BYTES:
            yield b"".join(held)
            held, size = [], 0
    if held:
        yield b"".join(held)


def composed(session: Session, files: Mapping[str, bytes]) -> Payload:
    """Return the payload of a session that was made in memory."""
    native = tuple(NativeFile(name, len(data)) for name, data in files.items())
    return Payload(replace(session, native=native), lambda name: iter([files[name]]))
