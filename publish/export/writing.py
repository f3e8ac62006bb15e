"""Write an export as one file, or as a folder with a file for each session."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from cly.ingest.activity.index import Activity
from cly.ingest.redaction import Redactor
from cly.publish.export.formats import FORMATS, as_html
from cly.publish.export.material import Contents, Material
from cly.publish.viewer.standalone import standalone_page
from cly.publish.viewer.templating import STATIC
from cly.store.errors import ClyError
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.system.files import is_draft, make_private_folder, names_in, replacing, write_atomic
from cly.store.system.progress import Progress

# Lists the files that cly wrote, so that a later export replaces and removes only those.
_MARK = ".cly-export"
_INDEX = "index.html"


def document(
    library: Library, entries: list[Entry], form: str, contents: Contents, images: Counter[str]
) -> Iterator[bytes]:
    redactor = Redactor.configured()
    with library, Activity(library) as activity:
        yield from FORMATS[form](
            [Material(activity, entry, redactor, contents, images) for entry in entries]
        )


def write_file(path: Path, pieces: Iterable[bytes]) -> None:
    if path.is_dir():
        raise ClyError(f"{path} is a folder.", hint="Name a file.", code="output-unusable")
    if path.exists() and not path.is_file():  # A pipe or a device.
        with path.open("wb") as stream:
            stream.writelines(pieces)
        return
    with replacing(path.resolve(), durable=False) as file:
        file.writelines(pieces)


def write_site(
    library: Library,
    entries: list[Entry],
    folder: Path,
    form: str,
    contents: Contents,
    images: Counter[str],
    progress: Progress,
) -> None:
    redactor, earlier = Redactor.configured(), _claim(folder)
    names = [f"{entry.folder}.{form}" for entry in entries]
    written = {*names, _INDEX} if form == "html" else set(names)
    _mark(folder, earlier | written)
    listed = []
    with Activity(library) as activity:
        for done, (entry, name) in enumerate(zip(entries, names, strict=True)):
            progress(done, len(entries))
            material = Material(activity, entry, redactor, contents, images)
            index = "../" * name.count("/")
            pieces = (
                as_html([material], index + _INDEX) if form == "html" else FORMATS[form]([material])
            )
            write_file(folder / name, pieces)
            listed.append((name, material.session))
    if form == "html":
        script = (STATIC / "site.js").read_text("utf-8")
        write_file(folder / _INDEX, standalone_page("site.html", script, listed=listed))
    for name in earlier - written:
        if (folder / name).resolve().is_relative_to(folder.resolve()):
            (folder / name).unlink(missing_ok=True)
    _mark(folder, written)


def _claim(folder: Path) -> set[str]:
    if (folder / _MARK).is_file():
        return set((folder / _MARK).read_text("utf-8", "replace").split())
    if folder.exists() and (not folder.is_dir() or not all(map(is_draft, names_in(folder)))):
        raise ClyError(
            f"{folder} already holds something that is not an export.",
            hint="Name a new or empty folder with --output.",
            code="output-unusable",
        )
    make_private_folder(folder)
    return set()


def _mark(folder: Path, names: set[str]) -> None:
    write_atomic(folder / _MARK, "".join(f"{name}\n" for name in sorted(names)).encode())
