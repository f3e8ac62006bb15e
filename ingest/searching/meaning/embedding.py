"""Embed the messages that have no vectors yet, for as long as the caller allows."""

import math
import sqlite3
import time
from contextlib import closing
from hashlib import blake2b
from typing import NamedTuple

import msgspec

from cly.ingest.searching.meaning.model import PASSAGE_LETTERS, Model, loaded
from cly.ingest.searching.meaning.model_files import locate, require_extra
from cly.ingest.searching.meaning.settings import SearchSettings
from cly.ingest.searching.meaning.vectors import (
    DIGEST_BYTES,
    FILE,
    SCHEMA,
    ModelSource,
    read_source,
)
from cly.ingest.searching.subagents import index_subagents
from cly.store.caches.connection import open_cache, writing
from cly.store.config.locations import config_path
from cly.store.errors import ClyError
from cly.store.git.deflate import inflate
from cly.store.library import Library
from cly.store.system.progress import Progress, no_progress
from cly.store.tree.sessions import decode_page

_MOST_REUSED_PAGES = 500

_Known = dict[bytes, tuple[bytes, bytes]]  # a scale and a vector, by the digest of their text


class Embedded(NamedTuple):
    added: int  # messages
    waiting: int


def embed_more(
    library: Library, seconds: float = math.inf, progress: Progress = no_progress
) -> Embedded:
    """Embed pages, the newest first, until `seconds` have passed. Each page is kept when done."""
    settings, deadline = SearchSettings.configured(), time.monotonic() + seconds
    if not settings.model:
        hint = f'Put model = "Xenova/all-MiniLM-L6-v2" under [search] in {config_path()}.'
        raise ClyError("Search by meaning is off.", hint=hint, code="meaning-off")
    require_extra()
    if not library.head():
        return Embedded(0, 0)
    # This is opened first, so that an erasure from now on deletes the file that we write to.
    with closing(open_cache(library.cache_folder / FILE, SCHEMA)) as cache:
        source = _adopt_model(cache, settings)
        index_subagents(library, seconds / 2)
        run = library.catalog.connection.execute
        lengths = dict(run("SELECT oid, length FROM pages ORDER BY id DESC"))
        done = {oid for (oid,) in cache.execute("SELECT oid FROM pages")}
        known = _drop_pages(cache, done - lengths.keys())
        waiting = [oid for oid in lengths if oid not in done]
        total, added = sum(lengths[oid] for oid in waiting), 0
        for oid in waiting:
            for (deflated,) in run("SELECT deflated FROM pages WHERE oid = ?", [oid]).fetchall():
                texts = [message.content for message in decode_page(inflate(deflated))]
                columns = _embed_page(loaded(source.files, source.stamp), texts, known)
                with writing(cache):
                    if read_source(cache) != source:  # Another process has changed the model.
                        return Embedded(added, total - added)
                    cache.execute("REPLACE INTO pages VALUES (NULL, ?, ?, ?, ?)", [oid, *columns])
            progress(added := added + lengths[oid], total)
            if time.monotonic() >= deadline:
                break
    return Embedded(added, total - added)


def _adopt_model(cache: sqlite3.Connection, settings: SearchSettings) -> ModelSource:
    """Record the configured model once it has worked, and drop the vectors of any other."""
    old = read_source(cache)
    if old and old.is_current(settings):
        return old
    files = locate(settings)
    new = ModelSource(settings, files, files.stamp(), files.digest())
    loaded(files, new.stamp).embed("A trial.")
    with writing(cache):
        if not (old := read_source(cache)) or old.digest != new.digest:
            cache.execute("DELETE FROM pages")
        cache.execute("REPLACE INTO source VALUES (1, ?)", [msgspec.json.encode(new)])
    return new


def _drop_pages(cache: sqlite3.Connection, oids: set[str]) -> _Known:
    """Delete pages, and return their vectors: most are replaced by a page that has grown."""
    known: _Known = {}
    query = "SELECT digests, scales, vectors FROM pages WHERE oid = ?"
    with writing(cache):
        for oid in list(oids)[:_MOST_REUSED_PAGES]:
            for digests, scales, vectors in cache.execute(query, [oid]).fetchall():
                count = len(digests) // DIGEST_BYTES
                values = zip(_pieces(scales, count), _pieces(vectors, count), strict=True)
                known.update(zip(_pieces(digests, count), values, strict=True))
        cache.executemany("DELETE FROM pages WHERE oid = ?", [(oid,) for oid in oids])
    return known


def _embed_page(model: Model, texts: list[str], known: _Known) -> tuple[bytes, bytes, bytes]:
    digests, here = [], _Known()
    for text in texts:
        passage = text.strip()[:PASSAGE_LETTERS]
        digests.append(digest := blake2b(passage.encode(), digest_size=DIGEST_BYTES).digest())
        if digest not in here:
            here[digest] = known.get(digest) or _packed(model, passage)
    scales, vectors = (b"".join(here[digest][part] for digest in digests) for part in (0, 1))
    return b"".join(digests), scales, vectors


def _packed(model: Model, passage: str) -> tuple[bytes, bytes]:
    vector = model.embed(passage)
    scale = abs(vector).max() / 127
    return scale.astype("<f4").tobytes(), (vector / scale).round().astype("i1").tobytes()


def _pieces(data: bytes, count: int) -> list[bytes]:
    return [data[len(data) // count * at : len(data) // count * (at + 1)] for at in range(count)]
