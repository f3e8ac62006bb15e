"""Cut connections, late files, damage and hostile content leave both sides valid."""

import http.client
import http.server
import itertools
import random
import shutil
import threading

import pytest

from tests.rig.devices import Device, Requests
from tests.store.by_hand import HOSTILE, commit_by_hand

folder_only = pytest.mark.parametrize("place", ["folder"], indirect=True)


@pytest.fixture
def small_packs(monkeypatch):
    monkeypatch.setattr("cly.store.sync.packs.PACK_BYTES", 700)


def packs_in(place):
    return sorted((place.folder / "packs").glob("*.pack.zst"))


@pytest.mark.slow
@folder_only
def test_a_push_and_a_pull_cut_at_every_request_go_on_from_there(place, tmp_path, small_packs):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    a.talk("one"), a.talk("two")
    for device in (a, b):
        moved = []
        for number in itertools.count():
            with Requests().cut_at(number) as requests:
                answer = device.do("sync", ok=None)
            moved += [key for key in requests.keys[:number] if key.endswith(".pack.zst")]
            if answer["ok"]:
                break
            assert answer["code"] == "store-unreachable"
            device.do("verify")
        stored = [f"packs/{pack.name}" for pack in packs_in(place)]
        assert [moved.count(key) for key in stored] == [1] * len(stored) and len(stored) > 2
    assert b.prompts() == {"one", "two"}
    assert len(place.files()) == 1 + 2 + 2 * len(packs_in(place))


@pytest.mark.slow
@pytest.mark.parametrize("place", ["moto"], indirect=True)
def test_errors_throttling_and_dropped_connections_are_retried(place, tmp_path, monkeypatch):
    monkeypatch.setattr("cly.store.remotes.retries._PAUSES", [0.001] * 12)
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
@pytest.mark.parametrize("pattern", ["cly-remote.json", "heads/*"])
def test_a_newer_format_is_refused(place, tmp_path, pattern):
    a, b = (Device(tmp_path / name, place) for name in "ab")
    a.talk("one"), a.sync(), b.talk("two")
    next(place.folder.glob(pattern)).write_text('{"format": 3}')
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


@pytest.mark.slow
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
            hostile.sync("--push", "--no-refresh")
        assert victim.do("sync", "--pull", ok=False)["code"] == "remote-damaged", name
        assert victim.head() == head
    assert victim.git("fsck", "--strict", "--unreachable") == ""


@folder_only
def test_an_earlier_commit_cannot_make_erasing_impossible(place, tmp_path):
    hostile, victim = (Device(tmp_path / name, place) for name in "ab")
    transcript = hostile.talk("one")
    hostile.sync(), victim.sync()
    commit_by_hand(hostile, HOSTILE["review"])
    commit_by_hand(hostile, lambda *_: ("reviews", None))
    hostile.sync()
    assert victim.do("sync", ok=False)["code"] == "remote-damaged"
    victim.do("erase", transcript.id, "--yes", ok=None)
    assert victim.listed() == []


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
