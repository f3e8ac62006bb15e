"""Cache vectors by prose page, as the word index does. The cache holds no text."""

import sqlite3

import msgspec

from cly.ingest.searching.meaning.model_files import ModelFiles
from cly.ingest.searching.meaning.settings import SearchSettings

FILE = "vectors-1.sqlite"
# For each of a page's messages, `digests` has DIGEST_BYTES, `scales` a float32, and `vectors` a
# signed byte for each dimension. A vector is those bytes times its scale.
SCHEMA = """
CREATE TABLE source (id INTEGER PRIMARY KEY, source BLOB);
CREATE TABLE pages (
    id INTEGER PRIMARY KEY, oid TEXT UNIQUE, digests BLOB, scales BLOB, vectors BLOB);
"""
DIGEST_BYTES = 8


class ModelSource(msgspec.Struct, frozen=True):
    """This holds the model that the vectors are from.

    A search loads it from here, and so needs no network.
    """

    settings: SearchSettings
    files: ModelFiles
    stamp: str
    digest: str

    def is_current(self, settings: SearchSettings) -> bool:
        try:
            return self.settings == settings and self.files.stamp() == self.stamp
        except OSError:
            return False


def read_source(connection: sqlite3.Connection) -> ModelSource | None:
    row = connection.execute("SELECT source FROM source").fetchone()
    return msgspec.json.decode(row[0], type=ModelSource) if row else None
