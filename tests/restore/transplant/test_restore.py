"""`cly restore`: where a session goes, and how it meets a local copy."""

import json
import os
import shlex
import time

import pytest

from cly.restore.transplant.putting_back import put_back
from cly.store.library import Library
from tests.faults.sweep import FAULTS, Sweep
from tests.rig.moving import fake_secret, files_in, restore, save
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript


def transcript(home, kind=ClaudeTranscript):
    directory = home / "code/api"
    directory.mkdir(parents=True, exist_ok=True)
    return kind(home, directory=directory).turn(f"Read {directory}/db.py", "Done.")


def continue_in(report, kind, original, prompt):
    """One more turn in a restored copy, at a time of its own."""
    there = object.__new__(kind)
    there.__dict__ = original.__dict__ | {"path": report["path"], "directory": report["directory"]}
    there.clock = there.clock.replace(year=2027)
    return there.turn(prompt, "Yes.")


@pytest.mark.slow
def test_side_files_and_paths_arrive_and_the_command_resumes_there(home, other_home):
    session = transcript(home)
    side = session.path.with_suffix("")
    session.tool(f"Saved to {side}/tool-results/a.txt; see {session.directory}-old/x")
    home.write(side / "tool-results/a.txt", f"{session.directory}/db.py\n")
    home.write(side / "subagents/agent-1.jsonl", json.dumps({"sessionId": session.id}) + "\n")
    new = other_home / "it's $here"
    new.mkdir()

    report = restore(other_home, save(home, session.id)[:10], "--new-id", cwd=new)

    new_id, new_side = report["session_id"], report["path"].with_suffix("")
    text = report["path"].read_text()
    assert {json.loads(line)["sessionId"] for line in text.splitlines()} == {new_id} != {session.id}
    assert f"Saved to {new_side}/tool-results/a.txt" in text
    assert (new_side / "tool-results/a.txt").read_text() == f"{new}/db.py\n"
    assert new_id in (new_side / "subagents/agent-1.jsonl").read_text()
    assert report["residual_origin_paths"] == [f"{session.directory}-old/x"]
    assert shlex.split(report["resume_command"]) == [
        "cd",
        str(new),
        "&&",
        "claude",
        "--resume",
        new_id,
    ]
    assert report["path"].stat().st_mode & 0o777 == 0o600


@pytest.mark.slow
def test_deleted_session_returns_byte_for_byte_with_a_fresh_time(home):
    session = transcript(home).user("Hello.", entrypoint="sdk-cli", permissionMode="acceptEdits")
    original = session.path.read_bytes()
    os.utime(session.path, (1e9, 1e9))
    home.cly("document")
    session.path.unlink()

    planned = restore(home, session.id[:8], "--dry-run")
    assert planned["status"] == "restored" and not session.path.exists()
    assert f"claude --resume {session.id}" in home.cly("restore", session.id[:8]).out

    assert session.path.read_bytes() == original
    assert time.time() - session.path.stat().st_mtime < 3600


@pytest.mark.slow
def test_earlier_state_is_skipped_unless_it_gets_a_new_id(home):
    session = transcript(home)
    home.cly("document")
    session.turn("Later.", "Yes.")
    home.cly("document")

    skipped = restore(home, session.id, "--at", "HEAD~1", status=3)
    copy = restore(home, session.id, "--at", "HEAD~1", "--new-id")["path"].read_text()

    assert (skipped["local_copy"], skipped["code"]) == ("ahead", "nothing-restored")
    assert "Done." in copy and "Later." not in copy


@pytest.mark.slow
@pytest.mark.parametrize("kind", [ClaudeTranscript, CodexTranscript])
def test_local_copy_is_skipped_advanced_or_refused_and_keeps_its_secret(kind, home, other_home):
    session = transcript(home, kind).turn(f"Use {fake_secret()} now.", "Fine.")
    ref, original = save(home, session.id), session.path.read_bytes()
    assert restore(home, ref, status=3)["local_copy"] == "equal"
    there = restore(other_home, ref)
    assert fake_secret() not in there["path"].read_text()
    continued = continue_in(there, kind, session, f"Now {there['directory']}/new.py")

    assert restore(home, save(other_home, session.id))["local_copy"] == "behind"

    advanced = session.path.read_bytes()
    assert advanced.startswith(original) and advanced.count(b"\n") == there[
        "path"
    ].read_bytes().count(b"\n")
    assert f"Now {session.directory}/new.py".encode() in advanced

    session.turn("Here.", "Yes.")
    continued.turn("There.", "Yes.")
    before = session.path.read_bytes()
    refusal = home.cly("restore", save(other_home, session.id), status=1)
    assert "refused" in refusal.out and "--new-id" in refusal.err
    assert session.path.read_bytes() == before


@pytest.mark.slow
def test_codex_ordinals_run_on_after_a_local_copy_was_merely_opened(home, other_home):
    def add(path, second, ordinal, **payload):
        record = {"timestamp": f"2028-01-01T00:00:0{second}.000Z", "ordinal": ordinal}
        with path.open("a") as file:
            file.write(json.dumps(record | {"type": "event_msg", "payload": payload}) + "\n")

    (expected, *_) = (each for each in home.add_sample("codex"))
    session = expected["session_id"]
    there = restore(other_home, save(home, session))["path"]
    (here,) = home.path.rglob(f"*{session}.jsonl")
    following = json.loads(here.read_text().splitlines()[-1])["ordinal"] + 1
    add(here, 1, following, type="token_count")
    add(there, 2, following, type="user_message", message="Go on.")

    restore(home, save(other_home, session))

    ordinals = [json.loads(line)["ordinal"] for line in here.read_text().splitlines()]
    assert ordinals == list(range(ordinals[0], following + 2))


@pytest.mark.slow
def test_missing_side_file_and_unfinished_turn_are_completed(home):
    session = transcript(home)
    short = session.path.read_bytes()
    session.tool("output")
    side = home.write(session.path.with_suffix("") / "tool-results/a.txt", "long")
    ref, whole = save(home, session.id), session.path.read_bytes()
    session.path.write_bytes(short)
    side.unlink()

    restore(home, ref)

    assert (session.path.read_bytes(), side.read_text()) == (whole, "long")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.slow
def test_local_copy_that_an_editor_saved_is_not_appended_to_again(encoding, home):
    session = transcript(home)
    ref, saved = save(home, session.id), session.path.read_text().replace("\n", "\r\n")
    session.path.write_bytes(saved.encode(encoding))
    code = home.json("restore", ref, status=None)["code"]
    assert code == ("source-unreadable" if encoding == "utf-16" else "nothing-restored")
    assert session.path.read_bytes() == saved.encode(encoding)


def test_revive_advances_a_copy_that_is_behind_and_leaves_one_that_diverged(home):
    session = transcript(home)
    short = session.path.read_bytes()
    whole = session.turn("More.", "Yes.").path.read_bytes()
    home.cly("document")
    with Library.open() as library:
        session.path.write_bytes(short)
        assert put_back(library, "claude", session.id).status == "restored"
        assert session.path.read_bytes() == whole
        session.path.write_bytes(short)
        own = session.turn("Otherwise.", "Yes.").path.read_bytes()
        assert put_back(library, "claude", session.id).path == str(session.path)
        assert session.path.read_bytes() == own


@pytest.mark.slow
def test_map_dir_chooses_the_directory_and_rewrites_other_paths(home, other_home):
    session = ClaudeTranscript(home, directory="/srv/mono/api").turn("See /opt/lib/x.h", "Yes.")
    mappings = ["--map-dir", f"/srv/mono={other_home.path}/m", "--map-dir", "/opt/lib/=~/lib"]

    report = restore(other_home, save(home, session.id), *mappings)

    assert report["directory"] == f"{other_home.path}/m/api"
    assert f"See {other_home.path}/lib/x.h" in report["path"].read_text()
    assert other_home.json("restore", "abcdef", "--map-dir", "lib=x", status=2)["code"] == "usage"


@pytest.mark.slow
def test_one_diverged_session_does_not_hold_back_the_others(home, other_home):
    first, second = transcript(home), transcript(home, CodexTranscript)
    there = restore(other_home, save(home, first.id))
    continue_in(there, ClaudeTranscript, first, "There.")
    first.turn("Here.", "Yes.")
    ref = save(home, first.id, second.id)

    document = other_home.json("restore", ref, status=1)

    assert document["code"] == "session-diverged"
    assert [each["status"] for each in document["sessions"]] == ["refused", "restored"]
    assert restore(other_home, ref, "--only", first.id[:8], "--new-id")["agent"] == "claude"


@pytest.mark.parametrize("agent", ["gemini", "qwen"])
def test_recorded_sample_is_captured_as_the_same_conversation(agent, home, other_home):
    expected = home.add_sample(agent)[0]
    session = expected["session_id"]
    chats = next(home.path.rglob(f"chats/*{session[:8]}*.jsonl")).parent
    subagents = chats / session if agent == "gemini" else chats.parent / "subagents" / session
    home.write(subagents / "a.jsonl", json.dumps({"cwd": "/home/alice/code/api"}) + "\n")
    ref = save(home, session)
    other_home.write(".gemini/tmp/api/.project_root", "/someone/elses/api")
    new = other_home / "src/api"

    report = restore(other_home, ref, "--into", new)

    (subagent,) = report["path"].parent.parent.rglob(f"{session}/a.jsonl")
    assert subagent.parts[-3] == subagents.parts[-2]
    assert json.loads(subagent.read_text()) == {"cwd": str(new)}
    assert agent != "gemini" or report["path"].parts[-3] == "api-1"
    assert restore(other_home, ref, status=3)["directory"] == str(new)
    (captured,) = other_home.json("list", "--all")["sessions"]
    assert (captured["directory"], captured["message_count"]) == (
        str(new),
        len(expected["messages"]),
    )


@pytest.mark.slow
def test_older_gemini_document_is_renewed_and_advanced(home):
    def chat(*texts):
        messages = [{"id": f"m{n}", "type": "user", "content": t} for n, t in enumerate(texts)]
        times = dict.fromkeys(["startTime", "lastUpdated"], "2020-01-01T00:00:00.000Z")
        name = ".gemini/tmp/api/chats/session-2020-01-01T00-00-12345678.json"
        return home.write(
            name, json.dumps({"sessionId": "12345678-9", **times, "messages": messages})
        )

    home.write(".gemini/tmp/api/.project_root", "/code/api")
    chat(fake_secret(), "Second.")
    ref, path = save(home, "12345678"), chat(fake_secret())

    restore(home, ref)

    restored = json.loads(path.read_text())
    assert [each["content"] for each in restored["messages"]] == [fake_secret(), "Second."]
    assert restored["lastUpdated"] > "2025"


@pytest.mark.slow
def test_opencode_without_its_program_or_database_says_so(home, other_home):
    session = home.add_sample("opencode")[0]["session_id"]
    document = other_home.json("restore", save(home, session, transcript(home).id), status=1)
    assert document["code"] == "executable-missing"
    assert [each["status"] for each in document["sessions"]] == ["restored", "failed"]
    assert not (other_home / ".local/share/opencode").exists()


@pytest.mark.slow
def test_prose_only_session_points_to_handoff(home):
    session = transcript(home)
    home.cly("document", "--prose-only")
    session.path.unlink()
    for command in ("restore", "save"):
        document = home.json(command, session.id, status=1)
        assert document["code"] == "not-resumable" and "cly handoff" in document["hint"]


@pytest.mark.slow
def test_variable_moves_the_store(home, other_home):
    ref, moved = save(home, transcript(home).id), other_home / "work-claude"
    report = restore(other_home, ref, env={"CLAUDE_CONFIG_DIR": str(moved)})
    assert report["path"].is_relative_to(moved)


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_interrupted_restore_leaves_no_partial_session(fault, home, other_home, tmp_path):
    session = transcript(home)
    home.write(session.path.with_suffix("") / "tool-results/a.txt", "long")
    words, store = ["restore", save(home, session.id)], other_home / ".claude"
    sweep = Sweep(other_home, words, [store], tmp_path)
    points, whole = sweep.points(), files_in(store)
    (main,) = store.rglob("*.jsonl")
    for point in points:
        sweep.reset()
        assert "Traceback" not in sweep.disturb(point, fault).err
        assert not main.exists() or whole.items() <= files_in(store).items(), point
        assert fault == "kill" or files_in(store) in ({}, whole), point
        assert other_home.cly(*words, status=None).status in (0, 3)
        assert files_in(store) == whole, point


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_interrupted_save_lists_no_missing_bundle(fault, home, store, tmp_path):
    session = transcript(home)
    home.cly("document")
    sweep = Sweep(home, ["save", session.id], [store], tmp_path)
    points, whole = sweep.points(), files_in(store)
    for point in points:
        sweep.reset()
        sweep.disturb(point, fault)
        left = {path: data for path, data in files_in(store).items() if path.suffix != ".tmp"}
        assert left in ({}, dict([min(whole.items())]), whole), point
        home.cly("save", session.id)
        assert whole.items() <= files_in(store).items(), point


def test_second_copy_has_the_turns_since_the_last_capture(home):
    session = transcript(home)
    home.cly("document")
    session.turn("The latest turn.", "Yes.")
    assert "The latest turn." in restore(home, session.id, "--new-id")["path"].read_text()


@pytest.mark.slow
def test_new_id_gives_the_archived_side_of_a_diverged_session(home):
    session = transcript(home)
    short = session.path.read_bytes()
    session.turn("Archived.", "Yes.")
    home.cly("document")
    session.path.write_bytes(short)
    session.turn("Local.", "Yes.").turn("Longer.", "Yes.")
    assert restore(home, session.id, status=1)["code"] == "session-diverged"

    copy = restore(home, session.id, "--new-id")["path"].read_text()

    assert "Archived." in copy and "Local." not in copy


@pytest.mark.slow
def test_store_that_cannot_be_written_does_not_hold_back_the_others(home, other_home):
    ref = save(home, transcript(home).id, transcript(home, CodexTranscript).id)
    (other_home / ".claude").mkdir()
    (other_home / ".claude/projects").symlink_to("on-a-disk-that-is-not-mounted")

    document = other_home.json("restore", ref, status=1)

    assert document["code"] == "io-error"
    assert [each["status"] for each in document["sessions"]] == ["failed", "restored"]


def test_unreadable_settings_and_options_for_a_bundle_are_warned_of(home):
    session = transcript(home, CodexTranscript)
    home.cly("document")
    home.write(".codex/config.toml", "model =")
    said = home.cly("restore", session.id, "--new-id", "--only", "other").out
    assert "config.toml cannot be read" in said and "--only applies to a bundle's ref" in said
