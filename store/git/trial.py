"""Hold objects in memory alone, for a check that may write nothing."""

from cly.store.git.objects import Readable, object_id


class Trial:
    """This is a repository as it would be with more objects."""

    def __init__(self, base: Readable) -> None:
        self._base, self._added = base, dict[str, bytes]()

    def add(self, kind: int, data: bytes | memoryview) -> str:
        oid = object_id(kind, data)
        self._added[oid] = bytes(data)
        return oid

    def read(self, oid: str) -> bytes:
        return self._added[oid] if oid in self._added else self._base.read(oid)
