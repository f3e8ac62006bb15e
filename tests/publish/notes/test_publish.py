import json
import random
import shutil

import pytest
import yaml

from cly.publish.notes.frontmatter import render_frontmatter, split_frontmatter
from tests.rig.archive import captured, commits, pending
from tests.rig.fuzz import rounds
from tests.rig.para_write import notes_in
from tests.rig.processes import is_alive
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript
from tests.rig.waiting import wait_until

FOLDER = "2-Areas/memory/sessions"
POOL = f"{FOLDER}/claude/2026-10/2026-10-07-1030-claude-pool.md"
CACHE = f"{FOLDER}/codex/2026-11/2026-11-02-0905-codex-cache.md"


@pytest.fixture
def pool(home):
    pool = ClaudeTranscript(home, "pool", started="2026-10-07T10:30").turn(
        "Size the pool", "Use 20"
    )
    captured(home)
    return pool


@pytest.fixture
def cache(home):
    cache = CodexTranscript(home, "cache", started="2026-11-02T09:05").turn("Cache it", "Cached")
    captured(home)
    return cache


def publish(home, *options, status=0, **env):
    return home.json("document", "publish", *options, status=status, env=env)


def grow(home, transcript, answer="Then use 40"):
    transcript.turn("It still times out", answer)
    captured(home)


@pytest.mark.slow
def test_notes_go_to_their_destinations_in_one_commit(home, writer, pool, cache):
    before = commits(home)
    assert publish(home, *writer.options)["published"] == 2
    notes = notes_in(writer.remote)
    assert sorted(notes) == [POOL, CACHE]
    assert yaml.safe_load(notes[POOL].split("---\n")[1])["session_id"] == "pool"
    assert notes[POOL].endswith("Use 20\n")
    assert commits(home) == before + 1
    assert home.json("document", "status")["pending"]["publications"] == 0
    home.fsck()

    writer.calls()
    assert publish(home, *writer.options)["published"] == 0
    assert writer.calls() == []
    assert publish(home, "--to", home / "vault")["published"] == 0
    assert publish(home, "--to", home / "vault", "--all")["published"] == 2
    assert notes_in(home / "vault") == notes
    assert commits(home) == before + 1


def test_an_existing_note_keeps_its_place_frontmatter_and_links(home, writer, pool):
    moved = f"{FOLDER}/claude/2026-09/2026-09-30-2359-claude-pool.md"
    head = "---\n# mine\ntags: [db]\nproject: '[[api]]'\n---\n"
    writer.put(moved, f"{head}\nOld transcript\nProject: [[1-Projects/api]]\n")
    grow(home, pool, "See [[said in the talk]]")
    assert publish(home, *writer.options)["notes"][0]["status"] == "updated"
    grow(home, pool, "Last word")
    publish(home, *writer.options)
    [(path, note)] = notes_in(writer.remote).items()
    assert path == moved
    assert note.startswith(f"{head}\nProject: [[1-Projects/api]]\n\n<!-- cly transcript")
    assert (note.count("[[1-Projects/api]]"), note.count("[[said in the talk]]")) == (1, 1)
    assert "Last word" in note and "Old transcript" not in note


@pytest.mark.parametrize(
    ("notes", "code"),
    [
        ({POOL: "---\ntitle: open\n"}, "note-malformed"),
        ({POOL: "---\ntitle: [\n---\n"}, "note-malformed"),
        ({POOL: "---\nsession_id: other\n---\n"}, "note-conflict"),
        ({POOL: "---\n---\n", f"{FOLDER}/Pools claude-pool.md": "---\n---\n"}, "note-conflict"),
    ],
)
@pytest.mark.slow
def test_a_doubtful_existing_note_is_left_for_the_user(home, writer, pool, cache, notes, code):
    for path, text in notes.items():
        writer.put(path, text)
    assert publish(home, *writer.options, status=1)["code"] == code
    assert writer.uploads() == [CACHE]
    assert pending(home).publications == 1


@pytest.mark.slow
def test_a_stale_mount_is_not_built_upon(home, writer, pool):
    publish(home, *writer.options)
    edited = notes_in(writer.remote)[POOL].replace("type:", "tags: [db]\ntype:")
    (writer.remote / POOL).write_text(edited)
    grow(home, pool)
    assert publish(home, *writer.options, status=1)["code"] == "note-stale"
    assert notes_in(writer.remote)[POOL] == edited
    writer.sync()
    publish(home, *writer.options)
    assert "tags: [db]" in (note := notes_in(writer.remote)[POOL]) and "use 40" in note


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("refuse", "writer-failed"),
        ("half", "writer-failed"),
        ("tamper", "writer-failed"),
        ("prepare", "writer-failed"),
        ("skip", "note-unverified"),
        ("skip approve", "note-unverified"),
        ("check", "note-unverified"),
    ],
)
@pytest.mark.slow
def test_a_faulty_writer_earns_no_receipt(home, writer, pool, cache, fault, code):
    faults = {"FAULT": fault, "FAULT_AT": "claude-pool", "PREPARES": "1"}
    result = publish(home, *writer.options, status=1, **faults)
    assert (result["code"], result["published"], result["pending"]) == (code, 1, 1)
    assert pending(home).publications == 1
    assert (POOL in writer.uploads()) == (fault != "prepare")
    publish(home, *writer.options, PREPARES="1")
    assert notes_in(writer.remote)[POOL].count("prepared") == 1
    assert "Use 20" in notes_in(writer.remote)[POOL]
    assert pending(home).publications == 0


@pytest.mark.slow
def test_a_retry_uploads_the_bytes_that_were_first_prepared(home, writer, pool):
    publish(home, *writer.options, status=1, FAULT="refuse", PREPARES="1")
    first = writer.calls()[-1]
    publish(home, *writer.options, PREPARES="1")
    assert writer.calls() == [first, f"--check {POOL} {first.split()[0]}"]
    assert not list((home.library / ".cache/staged").iterdir())


def test_a_script_runs_under_the_bash_of_git_for_windows(home, writer, pool):
    home.write("Git/cmd/git", "").chmod(0o755)
    home.write("Git/bin/bash.exe", '#!/bin/sh\n: > ~/wrapped\nexec bash "$@"\n').chmod(0o755)
    writer.program.chmod(0o644)
    publish(home, *writer.options, PATH=f"{home / 'Git/cmd'}:{home.env['PATH']}")
    assert (home / "wrapped").exists() and writer.uploads() == [POOL]


def test_a_lagging_mount_does_not_fail_an_honest_writer(home, writer, pool):
    assert publish(home, *writer.options, FAULT="lag")["published"] == 1
    assert notes_in(writer.mount) == {}


@pytest.mark.slow
def test_a_writer_that_hangs_is_stopped_with_its_children(home, writer, pool):
    result = publish(home, *writer.options, "--timeout", "8", status=1, FAULT="hang")
    assert result["code"] == "writer-timeout"
    sleeper = int((writer.folder / "sleeper").read_text())
    wait_until(lambda: not is_alive(sleeper), "the writer's child to end")
    assert pending(home).publications == 1


@pytest.mark.slow
def test_a_kill_after_the_upload_is_completed_without_another(home, writer, pool):
    home.cly(
        "document", "publish", *writer.options, env={"FAULT": "crash", "PREPARES": "1"}, status=-9
    )
    writer.calls()
    assert publish(home, *writer.options, PREPARES="1")["notes"][0]["status"] == "verified"
    assert writer.uploads() == []


@pytest.mark.slow
def test_the_built_in_writer_never_overwrites_an_edit(home, place, pool):
    publish(home, "--to", place.url)
    grow(home, pool)
    publish(home, "--to", place.url)
    [note] = place.files().values()
    assert list(place.files()) == [POOL] and b"Then use 40" in note

    edited = note.replace(b"Use 20", b"Use 20 (wrong!)")
    if place.bucket:
        place.bucket.client.put_object(Bucket=place.bucket.name, Key=f"store/{POOL}", Body=edited)
    else:
        (place.folder / POOL).write_bytes(edited)
    grow(home, pool, "Now 80")
    assert publish(home, "--to", place.url, status=1)["code"] == "note-edited"
    assert place.files() == {POOL: edited}
    assert pending(home).publications == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.slow
def test_the_users_share_of_a_note_survives_however_it_was_saved(home, pool, encoding):
    publish(home, "--to", "vault")
    path = home / "vault" / POOL
    text = path.read_text().replace("<!-- cly", "My résumé.\n\n<!-- cly") + "\nSee [[api]]\n"
    path.write_bytes(text.replace("-->\n", "-->  \n").replace("\n", "\r\n").encode(encoding))
    path.chmod(0o644)
    grow(home, pool)
    publish(home, "--to", "vault")
    assert "My résumé.\n\nSee [[api]]\n\n<!-- cly" in path.read_text()
    assert path.read_text().endswith("Then use 40\n")
    assert path.stat().st_mode & 0o777 == 0o644


@pytest.mark.slow
def test_an_edit_is_replaced_only_on_request(home, pool):
    note = home.write(f"vault/{POOL}", "---\ntags: [db]\n---\nMy own words\n")
    assert publish(home, "--to", "vault", "--dry-run", status=1)["code"] == "note-edited"
    publish(home, "--to", "vault", "--replace-edited")
    assert note.read_text().startswith("---\ntags: [db]\n---\n\n<!-- cly")


@pytest.mark.slow
def test_a_library_that_is_behind_does_not_shorten_a_note(home, other_home, pool):
    shutil.copytree(home.library, other_home.library)
    grow(home, pool)
    publish(home, "--to", home / "vault")
    assert publish(other_home, "--to", home / "vault", status=1)["code"] == "note-ahead"
    assert "use 40" in notes_in(home / "vault")[POOL]


def test_a_link_in_the_vault_is_not_followed(home, pool):
    (home / "vault").mkdir()
    (home / "outside").mkdir()
    (home / "vault/2-Areas").symlink_to(home / "outside")
    assert publish(home, "--to", "vault", status=1)["code"] == "destination-refused"
    assert not list((home / "outside").iterdir())


@pytest.mark.slow
def test_ids_that_are_odd_or_differ_only_in_case_get_their_own_notes(home):
    said = {"started": "2026-10-07T10:30:00Z", "messages": [{"role": "user", "content": "Hello"}]}
    ids = ("ses_AB", "ses_ab", "bot-ses_ab", "é: *?")
    exports = json.dumps([{"agent": "bot", "session_id": each} | said for each in ids])
    home.cly("document", "import", "-", stdin=exports)
    assert publish(home, "--to", "vault")["published"] == 4
    assert len({path.lower() for path in notes_in(home / "vault")}) == 4
    again = publish(home, "--to", "vault", "--all")["notes"]
    assert {note["status"] for note in again} == {"verified"}


@pytest.mark.slow
def test_a_dry_run_and_wrong_options_write_nothing(home, writer, pool):
    before = commits(home)
    assert publish(home, *writer.options, "--dry-run")["notes"][0]["path"] == POOL
    assert publish(home, "--para-write", writer.program, status=2)["code"] == "usage"
    unmounted = ("--para-write", writer.program, "--vault-root", "nowhere")
    assert publish(home, *unmounted, status=1)["code"] == "vault-unavailable"
    assert (writer.calls(), commits(home)) == ([], before)


def test_no_value_can_break_the_frontmatter():
    pieces = [
        "\n---\n",
        '"',
        "\\",
        ": ",
        "\x00",
        "\x1b",
        "\x85",
        "\u2028",
        "\ufffe",
        "é😀",
        "#",
        "\r",
    ]
    for seed in range(rounds(100)):
        chance = random.Random(seed)
        values = {key: "".join(chance.choices(pieces, k=6)) for key in ("title", "directory")}
        block = render_frontmatter(values)
        assert split_frontmatter(f"{block}---\nbody") == (block, values, "---\nbody")
        assert yaml.safe_load(block[4:-4]) == values


def test_any_frontmatter_is_read_or_refused_with_a_cause():
    pieces = [
        "---\n",
        "a: ",
        "&x ",
        "*x",
        "[",
        "]",
        "{",
        "\n",
        "\t",
        "!!python/name:os ",
        '"',
        "\\U",
    ]
    pieces += ["\x00", "? ", "- ", "...\n", "|9", "ffffffff", "%TAG"]
    for seed in range(rounds(500)):
        note = "---\n" + "".join(random.Random(seed).choices(pieces, k=8)) + "\n---\nbody"
        try:
            block, _, body = split_frontmatter(note)
        except ValueError as cause:
            assert str(cause).startswith("it is")
        else:
            assert block + body == note
