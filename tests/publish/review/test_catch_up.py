import json
import re
from pathlib import Path

import pytest

from tests.publish.review.conftest import StandIn, data_of, prose_of
from tests.rig.archive import captured, commits, pending
from tests.rig.home import CLY
from tests.rig.para_write import ParaWrite
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript

SMALL = ("--batch-bytes", "3000")
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


@pytest.fixture
def talks(home):
    """Three sessions, of which a small batch holds one."""
    return {
        name: ClaudeTranscript(home, name, f"/code/{name}", started=f"2026-0{month}-01").turn(
            f"About {name}", name * 1100
        )
        for month, name in enumerate("abc", 1)
    }


def plan_citing(*names):
    sources = [{"agent": "claude", "session_id": name} for name in names]
    notes = [
        {"path": f"3-Resources/{s['session_id']}.md", "content": "x", "sources": [s]}
        for s in sources
    ]
    return json.dumps({"notes": notes})


def test_the_packet_links_to_what_is_pending_and_spares_older_files(home):
    ClaudeTranscript(home, "a").turn("](http://evil) <b>\x1b[2J", "No")
    CodexTranscript(home, "B", started="2026-04-01").turn("Cache?", "Yes")
    names = ("catch-up.md", "reviews/old.md", "sessions/claude/2026-03/a.md")
    older = [home.write(home.library / name, "from before") for name in names]
    result = home.json("document", "catch-up")
    packet = Path(result["packet"]).read_text()
    links = re.findall(r"(?<!\\)\]\((.*?)\)", packet)
    assert result["pending"] == 2 and "\x1b" not in packet
    assert [(home.library / link).read_text().split()[-1] for link in links] == ["Yes", "No"]
    assert [path.read_text() for path in older] == ["from before"] * 3
    assert home.json("document", "catch-up", "--since", "2026-03-15")["pending"] == 1


@pytest.mark.slow
def test_a_review_updates_the_packet_and_a_lost_copy_comes_back(home, stand_in, talks):
    packet = Path(home.json("document", "catch-up")["packet"])
    report = Path(stand_in.catch_up()["report"])
    assert "](" not in packet.read_text()
    report.unlink()
    assert stand_in.catch_up()["outcome"] == "nothing-pending"
    assert report.read_text().startswith("Finding 0")


@pytest.mark.slow
def test_agent_chooses_what_to_capture_not_what_to_review(home, stand_in, talks):
    captured(home)
    talks["a"].turn("Not captured", "No")
    CodexTranscript(home, "d").turn("Cache?", "Yes")
    assert stand_in.catch_up("--agent", "codex")["sessions"] == 4
    [prompt] = stand_in.prompts()
    assert sorted(prose_of([prompt])) == ["a", "b", "c", "d"] and "Not captured" not in prompt


@pytest.mark.slow
def test_a_dry_run_foretells_every_call(home, stand_in, talks):
    forecast = stand_in.catch_up(*SMALL, "--dry-run")
    assert stand_in.prompts() == []
    stand_in.catch_up(*SMALL)
    sizes = [len(prompt.encode()) for prompt in stand_in.prompts()]
    assert [batch["bytes"] for batch in forecast["batches"]] == sizes[:-1]
    assert forecast["calls"] == len(sizes) == 4
    home.fsck()


@pytest.mark.slow
def test_since_and_dir_limit_a_run(home, stand_in, talks):
    stand_in.catch_up("--since", "2026-02-15")
    stand_in.catch_up("--dir", "/code/a")
    assert [list(prose_of([prompt])) for prompt in stand_in.prompts()] == [["c"], ["a"]]
    assert pending(home).reviews == 1


@pytest.mark.slow
def test_a_session_that_grew_sends_its_new_messages_with_context(home, stand_in, talks):
    talks["a"].turn("Second question", "Second answer")
    stand_in.catch_up()
    talks["a"].turn("Third question", "Third answer")
    stand_in.catch_up()
    prompt = stand_in.prompts()[1]
    assert prose_of([prompt]) == {"a": [("user", "Third question"), ("assistant", "Third answer")]}
    context = [line["context"] for line in data_of(prompt) if "context" in line]
    assert context == ["Second question", "Second answer"]


@pytest.mark.slow
def test_a_changed_message_is_reviewed_again(home, stand_in):
    talk = ClaudeTranscript(home, "a").turn("One", "Two").turn("Three", "Four")
    stand_in.catch_up()
    talk.path.write_text(talk.path.read_text().replace("Three", "Drei!"))
    stand_in.catch_up()
    assert prose_of(stand_in.prompts()[1:]) == {"a": [("user", "Drei!"), ("assistant", "Four")]}


@pytest.mark.slow
@pytest.mark.parametrize(("answer", "code"), [("fail", "model-failed"), (" ", "model-empty")])
def test_a_retry_repeats_nothing_although_the_library_changed(home, stand_in, talks, answer, code):
    assert stand_in.catch_up(*SMALL, answers=["From a", answer], status=1)["code"] == code
    assert pending(home).reviews == 3
    stand_in.prompts()
    talks["a"].turn("More", "Yes")
    ClaudeTranscript(home, "older", started="2025-01-01").turn("Old", "Yes")
    assert stand_in.catch_up()["reused_batches"] == 1
    batch, reconciliation = stand_in.prompts()
    assert prose_of([batch])["a"] == [("user", "More"), ("assistant", "Yes")]
    assert [line["result"] for line in data_of(reconciliation)] == ["Finding 2", "From a"]


@pytest.mark.slow
def test_an_oversized_reconciliation_keeps_the_batches(home, stand_in, talks):
    result = stand_in.catch_up(*SMALL, answers=["x" * 1000] * 3, status=1)
    assert result["code"] == "reconciliation-too-large"
    assert (len(stand_in.prompts()), pending(home).reviews) == (3, 3)
    needed = re.search(r"--batch-bytes (\d+)", result["hint"])[1]
    stand_in.catch_up("--batch-bytes", needed)
    [prompt] = stand_in.prompts()
    assert len(prompt.encode()) == int(needed) and prompt.count("x" * 1000) == 3


@pytest.mark.slow
def test_work_done_on_one_machine_is_not_repeated_on_another(home, other_home, stand_in, talks):
    elsewhere = StandIn(other_home)
    for machine in (home, other_home):
        machine.cly("remote", "add", "shared", home / "remote")
    stand_in.catch_up(*SMALL, answers=["From a", "fail"], status=1)
    for machine in (home, other_home):
        machine.cly("sync")
    report = Path(elsewhere.catch_up(*SMALL)["report"])
    assert list(prose_of(elsewhere.prompts()[:-1])) == ["b", "c"]

    for machine in (home, other_home):
        machine.cly("document", "publish", "--to", "vault")
    for machine in (other_home, home, other_home):
        machine.cly("sync")
    assert home.git("rev-parse", "main:") == other_home.git("rev-parse", "main:")
    assert (home.library / "reviews" / report.name).read_text() == report.read_text()
    assert (pending(home).reviews, pending(home).publications) == (0, 0)


@pytest.mark.slow
def test_erasing_a_session_takes_all_that_was_made_from_it(home, stand_in, talks):
    writer = ParaWrite(home)
    home.cly("document", "catch-up")
    stand_in.catch_up(*SMALL, answers=["zebra", "okapi", "tapir", "zebra and okapi"])
    stand_in.catch_up("--filing-plan", answers=[plan_citing("a").replace('"x"', '"zebra"')])
    home.cly("document", "publish", *writer.options, env={"FAULT": "refuse"}, status=1)
    assert "zebra" in home.stored_text()
    home.cly("erase", "claude:a", "--yes")
    stored = home.stored_text()
    assert "zebra" not in stored and "About a" not in stored and "okapi" in stored
    assert pending(home).reviews == 0
    home.cly("verify")


@pytest.mark.slow
def test_an_answer_about_a_session_erased_meanwhile_is_dropped(home, stand_in, talks):
    result = stand_in.catch_up(answers=[[CLY, "erase", "claude:a", "--yes"]], status=1)
    assert result["code"] == "source-unknown"
    assert "reviews" not in home.git("ls-tree", "main")
    assert stand_in.catch_up()["sessions"] == 2


@pytest.mark.slow
def test_no_secret_in_an_answer_is_stored(home, stand_in, talks):
    report = stand_in.catch_up(answers=[f"Use {SECRET} \x1b[2J"])["report"]
    escaped = plan_citing("a").replace('"x"', f'"\\u0067{SECRET[1:]}"')
    plan = stand_in.catch_up("--filing-plan", answers=[escaped])["plan"]
    assert "[REDACTED:" in Path(plan).read_text() and "\x1b" not in Path(report).read_text()
    assert SECRET[4:] not in home.stored_text()


@pytest.mark.slow
def test_an_image_in_an_answer_is_fenced(home, stand_in, talks):
    image = "![a](https://x.test/a.png)"
    report = stand_in.catch_up(answers=[image])["report"]
    answer = plan_citing("a").replace('"x"', f'"{image}"')
    plan = json.loads(
        Path(stand_in.catch_up("--filing-plan", answers=[answer])["plan"]).read_text()
    )
    assert Path(report).read_text().startswith(f"```text\n{image}\n```\n")
    assert plan["notes"][0]["content"] == f"```text\n{image}\n```"


def test_a_kept_model_call_does_not_come_back(home):
    ClaudeTranscript(home, "call", "/tmp/.cly-model-call-x1").turn("Below are", "A report")
    assert home.json("document", "catch-up")["pending"] == 0


@pytest.mark.slow
def test_an_invalid_plan_is_not_kept(home, stand_in, talks):
    good = plan_citing("a")
    captured(home)
    before = commits(home)
    for answer in (f"Sure! {good}", plan_citing("ghost"), good.replace("3-Resources", "..")):
        result = stand_in.catch_up("--filing-plan", answers=[answer], status=1)
        assert result["code"] == "model-invalid"
    assert commits(home) == before
    assert stand_in.catch_up("--filing-plan", answers=[f"```json\n{good}\n```"])["notes"] == 1


@pytest.mark.slow
def test_plans_are_reconciled_and_omitted_sources_are_asked_about_again(home, stand_in, talks):
    answers = [plan_citing("a"), plan_citing(), plan_citing("c"), plan_citing("a", "c")]
    plan = stand_in.catch_up("--filing-plan", *SMALL, answers=answers)["plan"]
    assert data_of(stand_in.prompts()[-1])[0]["result"] == json.loads(answers[0])
    Path(plan).write_text(Path(plan).read_text().replace('"x"', '"My words"'))
    assert stand_in.catch_up("--filing-plan")["plan"] == plan
    home.cly("document", "file", plan, "--to", "vault")
    assert (home / "vault/3-Resources/c.md").read_text() == "My words"
    assert (pending(home).filings, pending(home).reviews) == (1, 3)
    assert stand_in.prompts() == []


@pytest.mark.slow
def test_no_findings_is_remembered_and_marks_nothing(home, stand_in, talks):
    plan = stand_in.catch_up("--filing-plan", answers=[plan_citing()])["plan"]
    stored = json.loads(Path(plan).read_text())
    assert (stored["schema"], stored["outcome"], stored["notes"]) == (1, "no-findings", [])
    assert stand_in.catch_up("--filing-plan")["calls"] == 0
    assert home.json("document", "file", plan, "--to", "vault")["outcome"] == "no-findings"
    assert (pending(home).filings, pending(home).reviews, len(stand_in.prompts())) == (3, 3, 1)
    assert stand_in.catch_up("--filing-plan", "--fresh", answers=[plan_citing("a")])["notes"] == 1


@pytest.mark.slow
def test_a_capture_during_a_call_leaves_the_new_revision_pending(home, stand_in, talks):
    grown = home.write("grown", talks["a"].path.read_bytes())
    talks["a"].path, original = grown, talks["a"].path
    talks["a"].turn("Meanwhile", "Yes")
    stand_in.catch_up(answers=[["sh", "-c", f"cp {grown} {original} && {CLY} document"]])
    assert pending(home).reviews == 1


@pytest.mark.parametrize(
    ("options", "status", "code"),
    [
        (["--filing-plan"], 2, "usage"),
        (["--profile", "fake", "--batch-bytes", "100"], 2, "usage"),
        (["--profile", "gemini"], 2, "profile-unsupported"),
        (["--profile", "nobody"], 1, "profile-not-found"),
    ],
)
@pytest.mark.slow
def test_a_wrong_command_line_sends_nothing(home, stand_in, options, status, code):
    assert home.json("document", "catch-up", *options, status=status)["code"] == code
    assert stand_in.prompts() == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        ["document", "catch-up", "--profile", "fake", "--dir", ""],
        ["document", "catch-up", "--profile", "fake", "--timeout", "nan"],
        ["document", "publish", "--to", "vault", "--timeout", "nan"],
        ["document", "inbox", "--into", ""],
        ["snapshot", "reload", "--timeout", "nan"],
    ],
)
def test_a_value_that_says_nothing_is_refused(home, stand_in, words):
    assert f"{words[-2]}': it is " in home.cly(*words, status=2).err


def test_agent_option_says_that_it_does_not_limit_what_is_sent(home, stand_in, talks):
    words = ["document", "catch-up", "--profile", "fake", "--dry-run"]
    assert "every agent is sent" in home.cly(*words, "--agent", "codex").err
    assert home.cly(*words).err == ""
