import json
import os
import random
import shutil

import pytest

from cly.publish.notes.filing import file_plan
from cly.publish.notes.plan import read_plan
from cly.publish.vault.folder import FolderVault
from cly.publish.vault.paths import check_spelling
from cly.store.errors import ClyError
from cly.store.library import Library
from tests.rig.archive import captured, commits, pending
from tests.rig.fuzz import rounds
from tests.rig.para_write import notes_in
from tests.rig.transcripts import ClaudeTranscript

POOLS, CACHES = "3-Resources/pools é.md", "1-Projects/api/caches.md"


@pytest.fixture
def talks(home):
    return {name: ClaudeTranscript(home, name).turn(name, "Yes") for name in ("a", "b", "left")}


@pytest.fixture
def plan(home, talks):
    return {
        "schema": 1,
        "source_revisions": {entry.name: entry.revision for entry in captured(home).values()},
        "notes": [note(POOLS, "a"), note(CACHES, "b")],
    }


def note(path, source="a"):
    sources = [{"agent": "claude", "session_id": source}]
    return {"path": path, "content": f"# From {source}, café\n", "sources": sources}


def file(home, plan, *options, status=0, **env):
    path = home.write("plan.json", json.dumps(plan))
    return home.json("document", "file", path, *options, status=status, env=env)


def refusal(home, plan):
    """The code with which a plan is refused, having changed nothing."""
    before = notes_in(home / "vault"), commits(home)
    with Library(home.library) as library, pytest.raises(ClyError) as refused:
        path = home.write("plan.json", plan if isinstance(plan, str) else json.dumps(plan))
        file_plan(library, FolderVault(str(home / "vault")), read_plan(str(path)))
    assert (notes_in(home / "vault"), commits(home)) == before
    assert refused.value.hint
    return refused.value.code


@pytest.mark.slow
def test_a_plan_is_filed_once_and_omitted_sources_stay_pending(home, writer, plan):
    assert file(home, plan, *writer.options, "--dry-run")["outcome"] == "dry-run"
    assert writer.calls() == []
    assert file(home, plan, *writer.options)["filed"] == ["claude:a", "claude:b"]
    assert notes_in(writer.remote) == {POOLS: "# From a, café\n", CACHES: "# From b, café\n"}
    assert (pending(home).filings, pending(home).reviews) == (1, 3)
    writer.calls()
    before = commits(home)
    assert [n["status"] for n in file(home, plan, *writer.options)["notes"]] == ["verified"] * 2
    assert (writer.uploads(), commits(home)) == ([], before)
    home.fsck()


@pytest.mark.slow
def test_the_built_in_writer_files_anywhere(home, place, plan):
    file(home, plan, "--to", place.url)
    assert place.files()[POOLS] == "# From a, café\n".encode()
    assert pending(home).filings == 1
    plan["notes"][0]["content"] = "Another plan"
    assert file(home, plan, "--to", place.url, status=1)["code"] == "destination-refused"


def test_every_unsafe_destination_is_refused_before_any_write(home, plan):
    home.write("vault/2-Areas/Café.md", "mine")
    (home / "outside").mkdir()
    (home / "vault/link").symlink_to(home / "outside")
    (home / "vault/dangling.md").symlink_to(home / "outside/new.md")
    outside = ["../x.md", "a/../../x.md", str(home / "x.md"), "~/x.md", "C:/x.md", "..\\x.md"]
    links = ["link/x.md", "LINK/x.md", "dangling.md"]
    existing = ["2-Areas/Café.md", "2-Areas/CAFÉ.MD", "2-Areas/Cafe\u0301.md", "2-areas/new.md"]
    special = ["README.md", "a/ReadMe.MD", "a/CLAUDE.md", ".obsidian/x.md", "x.sh", "a/nul.md"]
    odd = ["", "a//x.md", "a /x.md", "a./x.md", "x\n.md", "x\0.md", "--check.md", "x" * 300 + ".md"]
    in_plan = [POOLS, POOLS.upper(), f"{POOLS}/x.md", "3-resources/x.md", "2-Areas/Café.md/x.md"]
    for path in [*outside, *links, *existing, *special, *odd, *in_plan]:
        unsafe = plan | {"notes": [*plan["notes"], note(path)]}
        assert refusal(home, unsafe) == "destination-refused", path
    assert not list((home / "outside").iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("place", ["sftp"], indirect=True)
def test_a_link_on_a_server_is_not_followed(home, place, plan):
    (home / "outside").mkdir()
    place.folder.mkdir(exist_ok=True)
    (place.folder / "1-Projects").symlink_to(home / "outside")
    assert file(home, plan, "--to", place.url, status=1)["code"] == "destination-refused"
    assert not list((home / "outside").iterdir())


def test_unknown_and_stale_sources_and_malformed_plans_are_refused(home, plan, talks):
    ghost = plan | {"notes": [note(POOLS, "ghost")]}
    assert refusal(home, ghost) == "plan-invalid"
    assert refusal(home, ghost | {"source_revisions": {"claude:ghost": "0"}}) == "source-unknown"
    assert refusal(home, plan | {"notes": [note(POOLS) | {"sources": []}]}) == "plan-invalid"
    assert refusal(home, plan | {"notes": [note(POOLS) | {"content": " "}]}) == "plan-invalid"
    assert refusal(home, {"schema": 2, "notes": "new"}) == "format-too-new"
    for text in ("", "[]", f"Here: {json.dumps(plan)}", '{"schema":1,"x":' + "[" * 100_000):
        assert refusal(home, text) == "plan-invalid"
    talks["b"].turn("More", "Yes")
    captured(home)
    assert refusal(home, plan) == "source-stale"


@pytest.mark.slow
def test_an_uncertain_upload_is_checked_again_but_not_rewritten(home, writer, plan):
    faults = {"FAULT": "half", "FAULT_AT": "pools", "PREPARES": "1"}
    result = file(home, plan, *writer.options, status=1, **faults)
    assert [each["status"] for each in result["notes"]] == ["failed", "created"]
    assert pending(home).filings == 3
    writer.calls()
    assert file(home, plan, *writer.options, "--retry", status=1)["code"] == "note-unverified"
    for side in (writer.remote, writer.mount):
        (side / POOLS).unlink()
    assert file(home, plan, *writer.options, status=1)["code"] == "note-unverified"
    assert writer.uploads() == []
    file(home, plan, *writer.options, "--retry")
    assert writer.uploads() == [POOLS]
    assert notes_in(writer.remote)[POOLS].count("prepared") == 1
    assert pending(home).filings == 1


@pytest.mark.slow
def test_a_note_that_could_not_be_prepared_was_not_attempted(home, writer, plan):
    file(home, plan, *writer.options, status=1, FAULT="prepare", FAULT_AT="pools", PREPARES="1")
    assert writer.uploads() == [CACHES]
    file(home, plan, *writer.options, PREPARES="1")
    assert writer.uploads() == [POOLS]


@pytest.mark.slow
def test_another_machine_completes_a_plan_that_was_killed(home, other_home, writer, plan):
    path = home.write("plan.json", json.dumps(plan))
    crash = {"FAULT": "crash", "PREPARES": "1"}
    home.cly("document", "file", path, *writer.options, env=crash, status=-9)
    shutil.copytree(home.library / ".git", other_home.library / ".git")
    writer.calls()
    file(other_home, plan, *writer.options, PREPARES="1")
    assert writer.uploads() == [CACHES]
    assert pending(other_home).filings == 1


@pytest.mark.slow
def test_the_built_in_writer_retries_what_never_arrived(home, plan, monkeypatch):
    def fail(*_):
        raise PermissionError("read-only")

    vault = FolderVault(str(home / "vault"))
    monkeypatch.setattr(vault, "upload", fail)
    with Library(home.library) as library:
        checked = read_plan(str(home.write("plan.json", json.dumps(plan))))
        assert file_plan(library, vault, checked).outcome == "incomplete"
    file(home, plan, "--to", "vault")
    (home / "vault" / POOLS).unlink()
    assert file(home, plan, "--to", "vault", status=1)["code"] == "note-unverified"
    assert list(notes_in(home / "vault")) == [CACHES]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_plan_reads_alike_however_it_was_saved(home, encoding):
    plan = {"schema": 1, "source_revisions": {"claude:a": "r"}, "notes": [note(POOLS)]}
    text = json.dumps(plan, ensure_ascii=False, indent=2)
    saved = home.write("saved.json", text.replace("\n", "\r\n").encode(encoding))
    assert read_plan(str(saved)) == read_plan(str(home.write("clean.json", text)))


def test_a_damaged_plan_is_refused_or_stays_inside_the_vault(home):
    plan = {"schema": 1, "source_revisions": {"claude:a": "r"}, "notes": [note("a/b.md")]}
    pieces = [
        b"../",
        b"/",
        b"\\\\",
        b"\\ud800",
        b"\\u0000",
        b"\xff",
        b'"',
        b"{",
        b"null",
        b"",
        b".",
    ]
    for seed in range(rounds(400)):
        chance, data = random.Random(seed), bytearray(json.dumps(plan).encode())
        at = chance.choice([chance.randrange(len(data)), data.index(b"a/b") + chance.randrange(4)])
        data[at : at + chance.randrange(3)] = b"".join(chance.choices(pieces, k=2))
        try:
            notes = read_plan(str(home.write("plan.json", bytes(data)))).notes
        except ClyError as error:
            assert error.code in ("plan-invalid", "destination-refused")
        else:
            assert all(os.path.normpath(f"/v/{n.path}") == f"/v/{n.path}" for n in notes)


def test_ordinary_names_are_allowed():
    for path in (
        "Ideas.md",
        "4-Archives/2026 Q3/Δ (draft) #2.md",
        "a/readme-first.md",
        "日本/語.md",
    ):
        assert check_spelling(path) is None
