"""Cut connections, late files, damage and hostile content leave both sides valid."""

import http.client
import http.server
import itertools
import json
import random
import shutil
import threading
import zlib

import msgspec
import pytest

from cly.store.errors import ClyError
from cly.store.git.batch import encode_entry
from cly.store.git.commits import Commit, write_commit
from cly.store.git.editor import TreeEditor
from cly.store.git.entries import is_entry_of
from cly.store.git.objects import BLOB, TREE, Node, object_id
from cly.store.library import Library
from cly.store.sync.records import Head, decode_index, decode_record, name_of
from cly.store.upkeep.invariants import check_tree
from tests.rig.devices import Device, Requests
from tests.rig.fuzz import rounds

folder_only = pytest.mark.parametrize("place", ["folder"], indirect=True)


@pytest.fixture
def small_packs(monkeypatch):
    monkeypatch.setattr("cly.store.sync.plan.PACK_BYTES", 700)


def packs_in(place):
    return sorted((place.folder / "packs").glob("*.pack"))


@folder_only
def test_a_push_and_a_pull_cut_at_every_request_go_on_from_there(place, tmp_path, small_packs):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    a.talk("one"), a.talk("two")
    for device in (a, b):
        moved = []
        for number in itertools.count():
            with Requests().cut_at(number) as requests:
                answer = device.do("sync", ok=None)
            moved += [key for key in requests.keys[:number] if key.endswith(".pack")]
            if answer["ok"]:
                break
            assert answer["code"] == "store-unreachable"
            device.do("verify")
        stored = [f"packs/{pack.name}" for pack in packs_in(place)]
        assert [moved.count(key) for key in stored] == [1] * len(stored) and len(stored) > 2
    assert b.prompts() == {"one", "two"}
    assert len(place.files()) == 1 + 2 + 2 * len(packs_in(place))


@pytest.mark.parametrize("place", ["moto"], indirect=True)
def test_errors_throttling_and_dropped_connections_are_retried(place, tmp_path, monkeypatch):
    monkeypatch.setattr("cly.store.remotes.storage._PAUSES", [0.001] * 12)
    faults = itertools.cycle([500, None, 503, None, "drop", None, "short", None, 429, None])

    class Flaky(http.server.BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            fault = next(faults)
            if isinstance(fault, int):
                return self.send_error(fault)
            upstream = http.client.HTTPConnection(place.bucket.endpoint.removeprefix("http://"))
            upstream.request(self.command, self.path, body, dict(self.headers))
            reply = upstream.getresponse()
            data = reply.read()
            upstream.close()
            if fault != "drop":
                self.send_response(reply.status)
                self.send_header("Content-Length", len(data))
                self.end_headers()
                self.wfile.write(data[: len(data) // 2] if fault else data)
            return None

        do_GET = do_PUT = do_DELETE = do_HEAD = answer

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Flaky) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        endpoint = f"http://127.0.0.1:{proxy.server_port}"
        a, b = (Device(tmp_path / name, place, "--endpoint", endpoint) for name in "ab")
        a.talk("one"), a.sync(), b.sync()
        proxy.shutdown()
    assert b.prompts() == {"one"}


@folder_only
@pytest.mark.parametrize("seed", range(2))
def test_files_may_arrive_late_in_any_order_and_in_part(place, tmp_path, seed):
    a, b, rng = Device(tmp_path / "a", place), Device(tmp_path / "b"), random.Random(seed)
    b.do("remote", "add", "origin", tmp_path / "copy")
    for prompt in ("one", "two"):
        a.talk(prompt), a.sync()
    for key, data in rng.sample(sorted(place.files().items()), len(place.files())):
        for part in (data[: len(data) // 2], data):
            (tmp_path / "copy" / key).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "copy" / key).write_bytes(part)
            b.sync(ok=None)
    b.sync(), b.fsck()
    assert b.head() == a.head()


@folder_only
def test_a_lost_last_upload_costs_only_itself(place, tmp_path):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    a.talk("one"), a.sync()
    earlier = packs_in(place)
    a.talk("two"), a.sync()
    (set(packs_in(place)) - set(earlier)).pop().unlink()
    assert b.do("sync", ok=False)["code"] == "remote-incomplete"
    assert b.prompts() == {"one"}
    a.sync(), b.sync()
    assert b.prompts() == {"one", "two"}


@folder_only
@pytest.mark.parametrize("suffix", [".pack", ".ids", ".json"])
def test_a_corrupt_file_is_refused_and_sent_again(place, tmp_path, suffix):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    a.talk("one"), a.sync()
    (file,) = place.folder.glob(f"*/*{suffix}")
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 0xFF
    file.write_bytes(data)
    assert b.do("sync", ok=False)["code"] == "remote-damaged"
    assert b.listed() == []
    assert a.do("verify", "--remote", "origin", ok=False)["code"] == "remote-damaged"
    a.do("verify", "--remote", "origin", "--repair")
    b.sync(), b.fsck()
    assert b.prompts() == {"one"}


@folder_only
def test_what_is_whole_is_salvaged_when_the_only_other_device_is_lost(place, tmp_path):
    a, b, c = (Device(tmp_path / name, place) for name in "abc")
    lost = a.talk("one")
    a.talk("two"), a.sync()
    blob = a.git("rev-parse", f"main:sessions/claude/2026-03/{lost.id}/prose/0000/0000.md")
    (pack,) = packs_in(place)
    index = decode_index(pack.with_suffix(".ids").read_bytes(), pack.stem, "")
    before = itertools.takewhile(lambda row: row[0] != blob, index.entries())
    data = bytearray(pack.read_bytes())
    data[12 + sum(length for _, length in before) + 9] ^= 0xFF
    pack.write_bytes(data)
    found = b.do("verify", "--remote", "origin", ok=False)["remote"]
    assert found["damaged_sessions"] == [f"claude:{lost.id}"]
    b.do("verify", "--remote", "origin", "--repair")
    b.sync(), c.sync()
    assert b.prompts() == c.prompts() == {"two"}
    a.sync(), c.sync()
    assert c.prompts() == {"one", "two"}


@folder_only
@pytest.mark.parametrize("pattern", ["cly-remote.json", "heads/*"])
def test_a_newer_format_is_refused(place, tmp_path, pattern):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    a.talk("one"), a.sync(), b.talk("two")
    next(place.folder.glob(pattern)).write_text('{"format": 2}')
    files = place.files()
    assert b.do("sync", ok=False)["code"] == "format-too-new"
    assert (place.files(), b.prompts()) == (files, {"two"})


@folder_only
def test_a_folder_that_became_something_else_is_left_alone(place, tmp_path):
    a = Device(tmp_path / "a", place)
    a.talk("one")
    (place.folder / "snapshots").mkdir(parents=True)
    (place.folder / "config").write_text("restic")
    assert a.do("sync", ok=False)["code"] == "remote-foreign"
    assert place.files() == {"config": b"restic"}


def raw_tree(objects, mode, name, oid):
    return Node(TREE, objects.add(TREE, b"%s %s\0%s" % (mode, name, bytes.fromhex(oid))))


def tree_bomb(objects, blob):
    node = Node(BLOB, blob)
    for _ in range(20):
        editor = TreeEditor(objects, "4b825dc642cb6eb9a060e54bf8d69288fbee4904")
        for name in "abcdefgh":
            editor.set(name, node)
        node = Node(TREE, editor.write())
    return node


HOSTILE = {
    "climbs": lambda objects, blob, own: ("x", raw_tree(objects, b"100644", b"..", blob)),
    "slash": lambda objects, blob, own: ("x", raw_tree(objects, b"100644", b"a/../b", blob)),
    "git": lambda objects, blob, own: ("x", raw_tree(objects, b"100644", b".GIT", blob)),
    "link": lambda objects, blob, own: ("x", raw_tree(objects, b"120000", b"link", blob)),
    "bomb": lambda objects, blob, own: ("x", tree_bomb(objects, blob)),
    "misplaced": lambda objects, blob, own: ("sessions/claude/2026-03/other", own[1]),
    "no-prose": lambda objects, blob, own: (f"{own[0]}/prose/0000/0000.jsonl", Node(BLOB, blob)),
    "no-facts": lambda objects, blob, own: (f"{own[0]}/session.json", Node(BLOB, blob)),
    "no-native": lambda objects, blob, own: (f"{own[0]}/native", None),
    "no-library": lambda objects, blob, own: ("cly.json", None),
    "flat-prose": lambda objects, blob, own: (f"{own[0]}/prose", Node(BLOB, blob)),
    "tombstone": lambda objects, blob, own: ("tombstones/a/b.json", Node(BLOB, blob)),
    "deep": lambda objects, blob, own: ("tombstones/" + "a/" * 50 + "b", Node(BLOB, blob)),
    "review": lambda objects, blob, own: ("reviews/x/sources.json", Node(BLOB, blob)),
}


def commit_by_hand(device, change):
    """What a faulty or hostile device would have in its library."""
    from cly.store.git.pack import PackWriter
    from cly.store.git.repository import move_head

    with Library(device.library) as library, library.lock():
        (entry,), writer = library.sessions(), PackWriter(library.objects)
        editor = TreeEditor(writer, library.tree())
        editor.set(
            *change(writer, writer.add(BLOB, b"junk\n"), (entry.folder, Node(TREE, entry.tree)))
        )
        commit = write_commit(writer, Commit(editor.write(), (library.head(),), 1, "Change\n"))
        writer.publish(), writer.discard()
        move_head(library.git_folder, library.head(), commit)


@folder_only
def test_a_hostile_history_is_refused(place, tmp_path, monkeypatch):
    honest, victim = (Device(tmp_path / name, place) for name in ("honest", "victim"))
    honest.talk("one"), honest.sync(), victim.sync("--pull")
    head = victim.head()
    for name, change in HOSTILE.items():
        shutil.rmtree(place.folder)
        shutil.copytree(honest.path, tmp_path / name)
        hostile = Device(tmp_path / name)
        commit_by_hand(hostile, change)
        with monkeypatch.context() as patch:
            patch.setattr("cly.store.library.check_format", lambda *_: None)
            patch.setattr("cly.store.git.reach.DEEPEST", 100)
            patch.setattr("cly.store.sync.run.finish_earlier_work", lambda *_: None)
            hostile.sync("--push")
        assert victim.do("sync", "--pull", ok=False)["code"] == "remote-damaged", name
        assert victim.head() == head
    assert victim.git("fsck", "--strict", "--unreachable") == ""


@folder_only
def test_a_history_that_sync_refuses_is_found_by_verify_and_salvaged(place, tmp_path):
    lost, heir = (Device(tmp_path / name, place) for name in ("lost", "heir"))
    lost.talk("one")
    commit_by_hand(lost, lambda objects, blob, own: ("my notes.md", Node(BLOB, blob)))
    lost.sync()
    assert heir.do("sync", ok=False)["code"] == "remote-damaged"
    assert heir.do("verify", "--remote", "origin", ok=False)["code"] == "remote-damaged"
    heir.do("verify", "--remote", "origin", "--repair"), heir.sync()
    assert heir.prompts() == {"one"}


@folder_only
def test_verify_does_not_call_an_emptied_remote_sound(place, tmp_path):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    a.talk("one"), a.sync()
    shutil.rmtree(place.folder)
    assert a.do("verify", "--remote", "origin", ok=False)["code"] == "remote-damaged"
    a.do("verify", "--remote", "origin", "--repair"), b.sync()
    assert b.prompts() == {"one"}


@folder_only
def test_a_push_that_never_arrives_whole_is_no_success(place, tmp_path, monkeypatch):
    a = Device(tmp_path / "a", place)
    a.talk("one")
    with monkeypatch.context() as patch:
        patch.setattr("cly.store.remotes.folder.Folder.upload", lambda *_: None)
        assert a.do("sync", ok=False)["code"] == "remote-incomplete"
    a.sync(), a.do("verify", "--remote", "origin")


@folder_only
def test_a_later_commit_cannot_remove_a_session_without_a_tombstone(place, tmp_path):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    a.talk("one"), a.sync(), b.sync()
    commit_by_hand(a, lambda objects, blob, own: (own[0], None))
    a.sync(), b.sync(), a.sync()
    assert a.prompts() == b.prompts() == {"one"}


def test_an_entry_that_inflates_past_its_size_is_refused():
    oid = object_id(BLOB, b"0")
    assert is_entry_of(oid, encode_entry(BLOB, b"0"))
    assert not is_entry_of(oid, b"\x31" + zlib.compress(b"0" * 50_000_000))
    assert not is_entry_of(oid, encode_entry(BLOB, b"0") + b"\0")
    large = random.Random(1).randbytes(9 << 20)
    assert is_entry_of(object_id(BLOB, large), encode_entry(BLOB, large))


def test_mutated_records_are_refused_or_read():
    rng, oid = random.Random(5), object_id(BLOB, b"text\n" * 9)
    head = Head(device="0" * 16, sequence=1, nonce="", commit=oid, epoch="", packs={"a" * 32: 1})
    facts = {"format": 1, "salt": "", "size": 1, "device": "0" * 16, "commit": oid}
    index = json.dumps(facts | {"epoch": "", "tight": True}).encode() + b"\n" + bytes(48)
    parsers = {
        msgspec.json.encode(head): lambda data: decode_record(data, Head, "it"),
        index: lambda data: list(decode_index(data, name_of(data), "it").entries()),
        b"100644 name\0" + bytes.fromhex(oid): lambda data: check_tree(oid, data),
        encode_entry(BLOB, b"text\n" * 9): lambda data: is_entry_of(oid, data),
    }
    refused = 0
    for sample, parse in parsers.items():
        parse(sample)
        for _ in range(rounds(500)):
            at = rng.randrange(len(sample))
            try:
                parse(
                    sample[:at] + rng.randbytes(rng.randrange(3)) + sample[at + rng.randrange(9) :]
                )
            except ClyError:
                refused += 1
    assert refused > 500
