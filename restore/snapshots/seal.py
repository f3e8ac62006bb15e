"""Tell the records that this machine wrote from those that only claim so.

A remote can put any file under this device's name. It cannot know a key that never leaves here.
"""

import hmac
import json
import os

import msgspec

from cly.store.config.locations import state_home
from cly.store.system.files import write_atomic
from cly.store.tree.snapshots import SavedRun

_KEY_SIZE = 32


def sealed(record: SavedRun) -> SavedRun:
    """Call it with the library's lock held, so that only one key is ever made."""
    if not _key():
        write_atomic(_key_path(), os.urandom(_KEY_SIZE))
    return msgspec.structs.replace(record, seal=_seal(record, _key()))


def is_own(record: SavedRun) -> bool:
    key = _key()
    return bool(key) and record.seal == _seal(record, key)


def _seal(record: SavedRun, key: bytes) -> str:
    options = record.resume_options
    where = [record.profile, record.kind, record.directory, record.native_root]
    what = [record.session_id, record.bypass, options and options.args]
    return hmac.new(key, json.dumps([where, what]).encode(), "sha256").hexdigest()[:32]


def _key() -> bytes:
    try:
        with open(_key_path(), "rb") as file:
            key = file.read()
    except FileNotFoundError:
        return b""
    return key if len(key) == _KEY_SIZE else b""


def _key_path() -> str:
    return os.path.join(state_home(), "snapshot.key")
