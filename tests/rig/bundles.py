"""Bundles that cly did not write, each with the ref that its bytes have."""

import hashlib
import json
import tarfile

import pytest
import zstandard

from cly.restore.transplant.delivery import RestoreRequest, deliver
from tests.rig.moving import files_in

ID = "11111111-2222-4333-8444-555555555555"
PROMPT = {"type": "user", "uuid": "u", "message": {"role": "user", "content": "Hi."}}


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


def archive(files=None, *, version=1, member=None, extra=b"", **session):
    files = files or {"transcript.jsonl": lines(PROMPT)}
    native = [{"name": name, "size": len(data)} for name, data in files.items()]
    session = {"agent": "claude", "session_id": ID, "native": native} | session
    members = {"manifest.json": json.dumps({"format": version, "sessions": [session]}).encode()}
    members |= {f"0/{number}": data for number, data in enumerate(files.values())}
    out = b""
    for name, data in members.items():
        header = tarfile.TarInfo(name)
        header.size = len(data)
        for key, value in (member or {}).items() if name == "0/0" else ():
            setattr(header, key, value)
        out += header.tobuf(tarfile.GNU_FORMAT) + data + bytes(-len(data) % 512)
    return out + bytes(1024) + extra


@pytest.fixture
def offer(home, store, monkeypatch):
    """Put bytes into the store and restore them."""
    monkeypatch.chdir(home.path)

    def offer(tar=None, *, raw=None, ref=None, **options):
        data = zstandard.compress(tar) if raw is None else raw
        ref = ref or hashlib.sha256(data).hexdigest()
        home.write(store / "bundles" / ref, data)
        _, (outcome,), failure = deliver(RestoreRequest(ref, str(store), **options))
        if outcome.status == "failed":
            raise failure
        return outcome

    return offer


def written(home):
    return {path for path in files_in(home.path) if not path.is_relative_to(home.state)}
