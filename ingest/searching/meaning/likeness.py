"""Measure how near in meaning the embedded messages are to a query."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import msgspec

from cly.ingest.searching.meaning.model import loaded
from cly.ingest.searching.meaning.model_files import ModelUnavailable, require_extra
from cly.ingest.searching.meaning.settings import SearchSettings
from cly.ingest.searching.meaning.vectors import FILE, SCHEMA, read_source
from cly.store.caches.connection import open_cache
from cly.store.caches.text_index import PAGE_BITS
from cly.store.errors import ClyError
from cly.store.library import Library

_PAGES_AT_ONCE = 64
_NEARLY_ALL = 0.9  # A session that is going on is never all embedded, and needs no note.


def likeness_to(
    library: Library, words: str, settings: SearchSettings
) -> tuple[dict[int, float], list[str]]:
    """Return the cosine of each page's nearest message, by its row, and notes for the user.

    Whatever is wrong with the model or the vectors is only a note, since words still find.
    """
    pages = dict(library.catalog.connection.execute("SELECT oid, id FROM pages"))
    try:
        require_extra()
        found = dict(_nearest(library, words, settings, pages)) if pages else {}
    except ClyError as error:
        return {}, [f"Searched by words only. {error.message} {error.hint}"]
    except (sqlite3.Error, OSError, ValueError, msgspec.DecodeError) as error:
        cause = f"{library.cache_folder / FILE} is unusable: {error}."
        return {}, [f"Searched by words only. {cause} Run `cly embed`."]
    if len(found) >= _NEARLY_ALL * len(pages):
        return found, []
    share = len(found) / len(pages)
    return found, [
        f"Search by meaning covers {share:.0%} of the archive; `cly embed` does the rest."
    ]


def _nearest(
    library: Library, words: str, settings: SearchSettings, pages: dict[str, int]
) -> Iterator[tuple[int, float]]:
    with closing(open_cache(library.cache_folder / FILE, SCHEMA)) as cache:
        cache.execute("BEGIN")
        source = read_source(cache)
        if not source or not source.is_current(settings):
            message = f"The model {settings.model} is missing, changed or not yet in use."
            raise ModelUnavailable(message, hint="Run `cly embed`.")
        query = loaded(source.files, source.stamp).embed(words)
        cursor = cache.execute("SELECT oid, scales, vectors FROM pages")
        while batch := cursor.fetchmany(_PAGES_AT_ONCE):
            cosines, start = _cosines(batch, query), 0
            for oid, scales, _ in batch:
                own = cosines[start : (start := start + len(scales) // 4)][: 1 << PAGE_BITS]
                if oid in pages and len(own):
                    best = int(own.argmax())
                    yield pages[oid] << PAGE_BITS | best, float(own[best])


def _cosines(batch: list[tuple[str, bytes, bytes]], query: Any) -> Any:
    import numpy

    scales = numpy.frombuffer(b"".join(page[1] for page in batch), "<f4")
    vectors = numpy.frombuffer(b"".join(page[2] for page in batch), "i1")
    # einsum works on one core. A matrix product would keep a thread busy on each.
    return numpy.einsum("ij,j->i", vectors.reshape(len(scales), len(query)), query) * scales
