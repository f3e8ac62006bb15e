"""Each major limit of docs/limits.md, at its real size, under a cap on memory and CPU time."""

import hashlib
import json
import shutil
import sys
import tarfile
import zipfile

import pytest
import zstandard

from tests.rig.home import CLY
from tests.rig.transcripts import ClaudeTranscript

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's"),
]

MB, MIB = 1_000_000, 1 << 20
ID = "11111111-2222-4333-8444-555555555555"
DEEP = b"[" * 200_000 + b"]" * 200_000


def under_cap(home, megabytes, *command, feed="true"):
    """Each process gets this much memory, 30 s of CPU and files of 2 GB. `feed` writes stdin."""
    script = f'{feed} | {{ ulimit -d {megabytes * 1000} -t 30 -f 2000000 && exec "$@"; }}'
    return home.run("bash", "-c", script, "-", *command)


def capped(home, *arguments, megabytes=300, **options):
    done = under_cap(home, megabytes, CLY, "--json", *arguments, **options)
    assert done.status in (0, 1), done
    document = json.loads(done.out)
    assert document.get("code") != "internal", document
    return document


def assert_refused(document, code, cause):
    assert document.get("code") == code, document
    assert cause in document["error"], document


def fill(file, size, word=b"word "):
    block = word * (MB // len(word))
    for _ in range(size // MB):
        file.write(block)


@pytest.fixture(autouse=True)
def _free_the_disk(home):
    yield
    shutil.rmtree(home.path)


def test_the_cap_is_real(home):
    assert under_cap(home, 300, sys.executable, "-c", "bytearray(200_000_000)").status == 0
    assert "MemoryError" in under_cap(home, 300, sys.executable, "-c", "bytearray(10**9)").err


def with_tool_output(home, size):
    transcript = ClaudeTranscript(home, ID).user("before")
    with transcript.path.open("ab") as file:
        file.write(b'{"type":"user","uuid":"big","message":{"role":"user","content":')
        file.write(b'[{"type":"tool_result","tool_use_id":"t","content":"')
        fill(file, size)
        file.write(b'"}]}}\n')
    return transcript.assistant("after")


def test_line_just_under_the_limit_is_kept(home):
    transcript = with_tool_output(home, 255 * MB)
    report = capped(home, "document", megabytes=1500)
    assert (report["ok"], report["warnings"], report["problems"]) == (True, [], [])
    native = home.run("bash", "-c", f"cly show {ID} --no-refresh --native | wc -c")
    assert int(native.out) == transcript.path.stat().st_size


def test_longer_line_is_reported_and_the_rest_is_kept(home):
    with_tool_output(home, 700 * MB)
    report = capped(home, "document", megabytes=500)
    [problem] = report["problems"] + report["warnings"]
    assert (problem["code"], problem["line"]) == ("line-unreadable", 2)
    assert home.prose(ID) == [("user", "before"), ("assistant", "after")]


def test_large_document_is_reported_and_the_others_are_kept(home):
    home.write("diary/small.md", "# Monday")
    with home.write("diary/large.md", b"").open("wb") as file:
        file.truncate(1001 * MB)
    source = ("--agent", "generic-markdown", "--source", "diary")
    report = capped(home, "document", *source)
    [problem] = report["problems"]
    assert problem["path"].endswith("large.md") and "over 1,000 MB" in problem["cause"]
    assert [session["title"] for session in home.sessions()] == ["Monday"]


def test_large_document_of_an_agent_is_not_gathered_whole(home):
    home.add_sample("cline")
    path = min(home.path.rglob("*.messages.json"))
    with path.open("ab") as file:
        fill(file, 1500 * MB, b" " * 999 + b"\n")
    [problem] = capped(home, "document", megabytes=1400)["problems"]
    assert "over 1,000 MB" in problem["cause"]


def test_deep_record_is_reported_and_the_rest_is_kept(home):
    record = b'{"type":"user","message":{"role":"user","content":%s}}\n' % DEEP
    ClaudeTranscript(home, ID).user("before").append(record).assistant("after")
    report = capped(home, "document")
    assert [each["line"] for each in report["problems"] + report["warnings"]] == [2]
    assert home.prose(ID) == [("user", "before"), ("assistant", "after")]


@pytest.mark.parametrize("depth", [201, 200_000])
def test_deep_import(home, depth):
    path = home.write("deep.json", b'{"messages":%s}' % (b"[" * depth + b"]" * depth))
    assert_refused(capped(home, "document", "import", path), "import-too-deep", "200 levels")


def test_large_import_file(home):
    with (home / "large.json").open("wb") as file:
        file.truncate(2001 * MB)
    refusal = capped(home, "document", "import", "large.json")
    assert_refused(refusal, "import-too-large", "2,000 MB")


def test_large_imported_conversation(home):
    with (home / "large.json").open("wb") as file:
        file.write(b'{"agent":"a","messages":[{"role":"user","content":"')
        fill(file, 300 * MB)
        file.write(b'"}]}')
    refusal = capped(home, "document", "import", "large.json", megabytes=900)
    assert_refused(refusal, "import-too-large", "200 MB")


def test_endless_piped_import(home):
    refusal = capped(home, "document", "import", "-", megabytes=800, feed="yes")
    assert_refused(refusal, "import-too-large", "500 MB")


@pytest.mark.parametrize(
    ("stated", "code", "cause"),
    [
        (None, "import-too-large", "200 times"),
        (4001 * MB, "import-too-large", "4,000 MB"),
        (1000, "import-invalid", "damaged"),
    ],
)
def test_zip_that_expands_too_far(home, stated, code, cause):
    with zipfile.ZipFile(home / "export.zip", "w", zipfile.ZIP_DEFLATED) as export:
        with export.open("conversations.json", "w") as member:
            fill(member, 400 * MB, b" ")
        export.infolist()[0].file_size = stated or 400 * MB
    assert_refused(capped(home, "document", "import", "export.zip"), code, cause)


def restore_bundle(home, stated, *, actual=0, files=1, manifest=None):
    """Of one session, whose files have the `stated` size; `actual` bytes of one line follow."""
    native = [{"name": f"{number}.jsonl", "size": stated} for number in range(files)]
    session = {"agent": "claude", "session_id": ID, "native": native}
    manifest = manifest or json.dumps({"format": 1, "sessions": [session]}).encode()
    path = home.write("store/bundles/new", b"")
    with zstandard.open(path, "wb") as out:
        out.write(tar_header("manifest.json", len(manifest)))
        out.write(manifest + bytes(-len(manifest) % 512) + tar_header("0/0", stated))
        fill(out, actual)
    ref = hashlib.sha256(path.read_bytes()).hexdigest()
    path.rename(path.with_name(ref))
    refusal = capped(home, "restore", ref, "--store", home / "store")
    assert not (home / ".claude").exists()
    return refusal


def tar_header(name, size):
    header = tarfile.TarInfo(name)
    header.size = size
    return header.tobuf(tarfile.GNU_FORMAT)


@pytest.mark.parametrize(
    ("bundle", "cause"),
    [
        ({"stated": (64 << 30) + 1}, "68,719,476,736"),
        ({"stated": 700 * MB, "actual": 700 * MB}, "line of over 268,435,456"),
        ({"stated": 0, "files": 100_001}, "100,000"),
        ({"stated": 0, "manifest": b" " * (32 * MIB + 1)}, "33,554,432"),
        ({"stated": 0, "manifest": b'{"format":1,"x":%s}' % DEEP}, "manifest"),
    ],
    ids=["expansion", "line", "files", "manifest", "nesting"],
)
def test_bundle_over_a_limit(home, bundle, cause):
    assert_refused(restore_bundle(home, **bundle), "bundle-unreadable", cause)


def test_bundle_that_goes_on_past_its_stated_size(home):
    assert_refused(restore_bundle(home, 512, actual=1000 * MB), "bundle-unreadable", "more than")


def test_bundle_file_larger_than_any_bundle_is_not_fetched(home):
    with home.write(f"store/bundles/{'0' * 64}", b"").open("wb") as file:
        file.truncate(100 << 30)
    refusal = capped(home, "restore", "0" * 64, "--store", home / "store")
    assert_refused(refusal, "bundle-unreadable", "larger than the limit")


def test_plan_over_a_limit(home):
    def file(path):
        return capped(home, "document", "file", path, "--to", home / "vault")

    (home / "vault").mkdir()
    with (home / "large.json").open("wb") as large:
        large.truncate(1000 * MB)
    assert_refused(file("large.json"), "plan-invalid", "32 MiB")
    deep = home.write("deep.json", b'{"schema":1,"x":%s}' % DEEP)
    assert_refused(file(deep), "plan-invalid", "JSON")
    source = {"agent": "claude", "session_id": ID}
    notes = [{"path": f"{n}.md", "content": "x", "sources": [source]} for n in range(1001)]
    plan = {"schema": 1, "source_revisions": {f"claude:{ID}": "0" * 40}, "notes": notes}
    assert_refused(file(home.write("many.json", json.dumps(plan))), "plan-invalid", "1,000 notes")
    assert not list((home / "vault").iterdir())


@pytest.mark.parametrize("kind", ["large", "deep"])
def test_remote_head_over_a_limit(home, kind):
    ClaudeTranscript(home, ID).turn("before", "after")
    home.cly("document")
    home.cly("remote", "add", "origin", home / "remote")
    home.cly("sync")
    with home.write("remote/heads/0123456789abcdef.json", b"").open("wb") as file:
        file.truncate(1000 * MB) if kind == "large" else file.write(b'{"format":1,"x":%s}' % DEEP)
    report = capped(home, "sync")
    assert "0123456789abcdef.json" in json.dumps(report)
    assert "remote-damaged" in json.dumps(report)
    assert home.prose(ID) == [("user", "before"), ("assistant", "after")]


@pytest.mark.parametrize("feed", ["yes", "cat deep.json"])
def test_hook_survives_endless_or_deep_input(home, feed):
    home.write("deep.json", DEEP)
    done = under_cap(home, 100, CLY, "hook", "claude", feed=feed)
    assert (done.status, done.out, done.err) == (0, "", "")
    assert not (home.state / "hook-failure.log").exists()
