"""Read a library of the original cly: `index.json` and `sessions/**/*.json`."""

from collections.abc import Iterator
from pathlib import Path

from cly.ingest.importing.formats.format import Fields
from cly.ingest.importing.importer import Importer
from cly.ingest.importing.inputs import Item, read_items
from cly.store.caches.derived import is_derived
from cly.store.tree.receipts import Kind

_RECEIPTS: dict[str, Kind] = {
    "reviewed_revision": "review",
    "filed_revision": "filing",
    "published_revision": "publication",
}


def is_original_library(folder: Path) -> bool:
    return (folder / "index.json").is_file() and (folder / "sessions").is_dir()


def add_library(importer: Importer, folder: Path) -> None:
    """Import a library of the original cly.

    The sessions' files are the truth: a damaged index costs only the receipts.
    """
    index: dict[str, Fields] = {}
    for item in read_items(str(folder / "index.json")):
        if isinstance(item, Item):
            index.update(_records(item.value, ""))
        else:
            importer.read(item)
    for path in sorted(folder.glob("sessions/**/*.json")):
        if not path.is_file() or _is_ours(path):
            continue
        for item in read_items(str(path)):
            if conversation := importer.read(item):
                session = conversation.session
                record = index.get(f"{session.agent}/{session.session_id}", {})
                importer.add(conversation, _receipts(record, item))


def _is_ours(path: Path) -> bool:
    try:
        return is_derived(path)
    except OSError:
        return False  # Reading it again reports the cause.


def _records(value: object, key: str) -> Iterator[tuple[str, Fields]]:
    """Yield each record by AGENT/ID, whether it names its session itself or its key does."""
    if isinstance(value, list):
        for each in value:
            yield from _records(each, "")
    elif isinstance(value, dict) and "revision" in value:
        if "agent" in value and "session_id" in value:
            key = f"{value['agent']}/{value['session_id']}"
        yield key if "/" in key else key.replace(":", "/", 1), value
    elif isinstance(value, dict):
        for name, each in value.items():
            yield from _records(each, f"{key}/{name}" if key not in ("", "sessions") else name)


def _receipts(record: Fields, item: object) -> list[Kind]:
    own = item.value if isinstance(item, Item) and isinstance(item.value, dict) else {}
    revision = own.get("revision") or record.get("revision")
    return [kind for key, kind in _RECEIPTS.items() if revision and record.get(key) == revision]
