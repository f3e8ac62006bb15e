"""Count the markers in a session that is put back, since the model will read them."""

from collections.abc import Iterator

from cly.restore.transplant.payload import Payload


class MarkerCount:
    """This counts markers while `payload` is read, so that no file is read for that alone."""

    def __init__(self, payload: Payload) -> None:
        self.payload = payload._replace(read=self._read)
        self._source = payload.read
        self._by_file: dict[str, int] = {}

    def total(self) -> int:
        return sum(self._by_file.values())

    def _read(self, name: str) -> Iterator[bytes]:
        if name in self._by_file:
            yield from self._source(name)
            return
        markers = 0
        for chunk in self._source(name):
            markers += chunk.count(b"[REDACTED:")
            yield chunk
        self._by_file[name] = markers


def redaction_warning(markers: int) -> str:
    values = "1 value is" if markers == 1 else f"{markers:,} values are"
    return (
        f"{values} redacted: the model will read [REDACTED:…] there, and may write it into files."
    )
