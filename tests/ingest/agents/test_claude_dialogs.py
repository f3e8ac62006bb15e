"""Prose that Claude Code records in other places than a prompt or an answer, and what is none."""

import json

import pytest

from cly.ingest.agents.claude.transcript import ClaudeParser
from cly.ingest.reader import ignore_damage
from tests.ingest.agents.test_claude import read, text
from tests.rig.devices import Device
from tests.rig.transcripts import ClaudeTranscript

REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected (…)."
SAID = f"{REFUSED} To tell you how to proceed, the user said:\n"
DENIED = "Permission for this tool use was denied. It was. The user said:\n"
IMAGE = {"type": "image", "source": {"data": "AAAA"}}
QUESTIONS = [{"question": "Which?", "options": [{"label": "Red, dark"}, {"label": "Blue"}]}]


@pytest.fixture
def chat(home):
    return ClaudeTranscript(home).user("Start")


def after_start(chat):
    """The prose, which must be the same when a capture stops after every line."""
    parser, said = ClaudeParser(None), []
    for line in chat.path.read_bytes().splitlines(keepends=True):
        said += parser.feed("transcript.jsonl", line, ignore_damage)
        parser = ClaudeParser(parser.checkpoint())
    said = [(each.role, each.content) for each in (*said, *parser.finish()) if each.content]
    assert read(chat)[1] == [content for _, content in said]
    return said[1:]


def call(chat, output, *beside, name="Bash", arguments=None, failed=False, **fields):
    chat.assistant([{"type": "tool_use", "id": "t1", "name": name, "input": arguments or {}}])
    result = {"type": "tool_result", "tool_use_id": "t1", "content": output, "is_error": failed}
    return chat.user([result, *beside], **fields)


def queue(chat, operation, content=None, **fields):
    record = {"type": "queue-operation", "operation": operation, "timestamp": chat.tick()}
    return chat.append(record | ({"content": content} if content else {}) | fields)


def attach(chat, prompt):
    return chat.record("attachment", attachment={"type": "queued_command", "prompt": prompt})


@pytest.mark.parametrize(
    ("output", "fields"),
    [
        (f"{SAID}use\nthe trash", {}),
        ([text(f"{SAID}use\nthe trash")], {}),
        (f"{SAID}use\nthe trash\n\n<system-reminder>be brief</system-reminder>", {}),
        (f"{SAID}use\nthe trash\n\nNote: The user's next message may contain a correction.", {}),
        ("Permission for this tool use was denied. It was. The user said:\nuse\nthe trash", {}),
        ("In a wording of tomorrow", {"userFeedback": "use\nthe trash"}),
    ],
)
def test_words_given_with_a_refusal_are_prose(chat, output, fields):
    assert after_start(call(chat, output, failed=True, **fields)) == [("user", "use\nthe trash")]


def test_words_beside_a_result_are_prose_and_a_tools_output_is_not(chat):
    call(chat, f"{REFUSED} STOP what you are doing.", failed=True)
    call(chat, f"{SAID}a file that holds this")
    call(chat, f"Exit code 1\n{SAID}a log", failed=True)
    call(chat, [IMAGE], text("<system-reminder>be brief</system-reminder>"))
    call(chat, "", text("Tool loaded."), name="ToolSearch")
    call(chat, "", text("[Request interrupted by user for tool use]"))
    call(chat, "ok", text("then push"), toolUseResult={"answers": {"a": "some other tool's"}})
    assert after_start(chat) == [("user", "then push")]


@pytest.mark.parametrize(
    ("outcome", "typed"),
    [
        ({"answers": {"Which?": "Blue"}}, None),
        ({"answers": {"Which?": "Red, dark, Blue"}}, None),
        ({"answers": {"Which?": "Blue, but paler"}}, "Blue, but paler"),
        ({"answers": {"Which?": ["Blue", "Green"], "Why?": "Taste"}}, "Green\n\nTaste"),
        ({"answers": {"Which?": "Blue"}, "annotations": {"Which?": {"notes": "pale"}}}, "pale"),
        ({"answers": {}, "response": "Ask my wife"}, "Ask my wife"),
    ],
)
def test_only_free_text_in_a_question_dialog_is_prose(chat, outcome, typed):
    asked = {"name": "AskUserQuestion", "arguments": {"questions": QUESTIONS}}
    call(chat, "Answered.", toolUseResult=outcome, **asked)
    assert after_start(chat) == [("user", typed)] * bool(typed)


def test_the_button_to_talk_a_question_over_keeps_only_what_was_typed(chat):
    button = f"{SAID}The user wants to clarify these questions.\n\n    Questions asked:\n"
    button += '- "Which?"\n  Answer: Blue\n- "Why?"\n  Answer: my eyes\n- "When?"\n  (No answer)'
    call(chat, button, name="AskUserQuestion", arguments={"questions": QUESTIONS}, failed=True)
    assert after_start(chat) == [("user", "my eyes")]


def test_a_presented_plan_is_the_assistants_and_an_edited_one_the_persons(chat):
    def present(plan, output="Approved.", **fields):
        call(chat, output, name="ExitPlanMode", arguments={"plan": plan} if plan else {}, **fields)

    present("# One", f"{SAID}shorter", failed=True)
    present("# Two", toolUseResult={"plan": "# Two"})
    present(None, toolUseResult={"plan": "# Three"})
    present("# Four", toolUseResult={"plan": "# Mine", "planWasEdited": True})
    assert after_start(chat) == [
        ("assistant", "# One"), ("user", "shorter"), ("assistant", "# Two"),
        ("assistant", "# Three"), ("assistant", "# Four"), ("user", "# Mine"),
    ]  # fmt: skip


def test_a_carried_plan_gives_the_title_and_keeps_the_words_sent_with_it(home):
    prompt = "Implement the following plan:\n\n# Gift cards\n1. Redeem"
    assert read(ClaudeTranscript(home).user(prompt))[0].title == "Gift cards"
    prompt += "\n\nIf you need specific details from before exiting plan mode, read x"
    prompt += "\n\nUser feedback on this plan: be quick"
    session, said = read(ClaudeTranscript(home).user(prompt, origin={"kind": "auto-continuation"}))
    assert (session.title, said) == ("Gift cards", ["# Gift cards\n1. Redeem", "be quick"])


def test_a_queued_prompt_counts_once_and_only_if_a_turn_took_it_in(chat):
    notice = "<task-notification>done</task-notification>"
    queue(queue(queue(chat, "enqueue", notice), "enqueue", "only queued"), "remove").assistant("1")
    queue(queue(chat, "enqueue", "taken back"), "popAll", "taken back")
    queue(queue(chat, "enqueue", "next turn"), "dequeue").user("next turn")
    attach(queue(queue(chat, "enqueue", "attached"), "remove").tool("ok"), "attached")
    attach(queue(queue(chat, "enqueue", "late"), "remove").assistant("2"), "late")
    queue(queue(chat, "enqueue", "dropped"), "remove", "dropped", reason="cancelled")
    for number in range(300):
        queue(chat, "enqueue", f"from a script {number}")
    chat.user("after a restart")
    queue(queue(chat, "enqueue", [text("last words"), IMAGE]), "remove")
    assert [content for _, content in after_start(chat)] == [
        "only queued", "1", "next turn", "attached", "late", "2", "after a restart",
        "last words\n\n[Image]",
    ]  # fmt: skip


def test_a_pasted_image_leaves_one_marker(chat):
    chat.user([IMAGE]).user([IMAGE, text("this one"), IMAGE]).user([text("[Image #3]"), IMAGE])
    expected = ["[Image]", "this one\n\n[Image] [Image]", "[Image #3]"]
    assert after_start(chat) == [("user", each) for each in expected]


def test_notices_in_the_persons_name_are_not_prose_unless_marked_as_typed(chat):
    peer = "Another Claude session sent a message:\n<teammate-message>hi</teammate-message>\nNote."
    for notice in (peer, "Operation stopped by hook: busy", "Stop hook feedback:\n[lint] failed"):
        chat.user(notice)
    chat.user("Operation stopped by hooks again, why?").user(peer, origin={"kind": "human"})
    assert after_start(chat) == [("user", "Operation stopped by hooks again, why?"), ("user", peer)]


def test_a_summary_is_the_title_only_of_the_session_that_holds_its_leaf(home, chat):
    def summary(transcript, title, leaf):
        return transcript.append({"type": "summary", "summary": title, "leafUuid": leaf})

    leaf = chat.last
    assert read(summary(chat.assistant("Done"), "Another's", "elsewhere"))[0].title == "Start"
    assert read(summary(summary(chat, "Ours", leaf), "Another's", "gone"))[0].title == "Ours"
    earlier = summary(ClaudeTranscript(home), "Written first", "leaf").user("Hello")
    assert read(earlier)[0].title == "Hello"
    assert read(earlier.assistant("Hi", uuid="leaf"))[0].title == "Written first"


def in_subagent(chat, output, *beside, failed=False, **fields):
    """A subagent's record of a tool's result."""
    result = {"type": "tool_result", "tool_use_id": "s1", "content": output, "is_error": failed}
    time = chat.tick()
    record = {"type": "user", "uuid": f"at-{time}", "timestamp": time, "isSidechain": True}
    return record | {"sessionId": chat.id, "message": {"content": [result, *beside]}} | fields


def subagent_file(chat, *records):
    path = chat.path.with_suffix("") / "subagents/agent-a1.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(f"{json.dumps(record)}\n" for record in records)
    return path


def test_a_subagents_dialog_counts_once_wherever_it_is_recorded(chat):
    refusal = in_subagent(chat, f"{DENIED}not that folder", failed=True)
    chat.append(refusal).record("progress", data={"message": refusal}).assistant("Left it.")
    chat.record("progress", data={"message": in_subagent(chat, f"{DENIED}stop", failed=True)})
    expected = [("user", "not that folder"), ("assistant", "Left it."), ("user", "stop")]
    assert after_start(chat) == expected


@pytest.mark.slow
def test_words_typed_into_a_subagents_dialog_take_their_place_in_the_session(home, chat):
    def captured():
        assert not home.json("document")["warnings"]
        [session] = home.sessions()
        return [content for _, content in home.prose(session["session_id"])]

    subagent_file(chat, in_subagent(chat, "ok", text("an order from the parent")))
    chat.assistant("Sent.")
    assert captured() == ["Start", "Sent."]
    subagent_file(chat, in_subagent(chat, f"{DENIED}not that folder", failed=True))
    chat.assistant("Waiting.")
    decision = {"permissionDecision": {"source": "user_temporary"}}
    path = subagent_file(chat, in_subagent(chat, "ok", text("then tag it"), **decision))
    expected = ["Start", "Sent.", "not that folder", "Waiting.", "then tag it"]
    assert captured() == expected
    assert home.json("show", chat.id)["session"]["path"].endswith(f"{chat.id}.jsonl")
    path.unlink()
    chat.assistant("Tagged.")
    assert captured() == [*expected, "Tagged."]


@pytest.mark.parametrize("is_source_gone", [False, True])
def test_what_the_release_archived_is_read_again_on_every_device(
    tmp_path, released, is_source_gone
):
    laptop, desktop = Device(tmp_path / "laptop"), Device(tmp_path / "desktop")
    chat = ClaudeTranscript(laptop).user("Start").user("Operation stopped by hook: busy")
    call(chat, f"{SAID}use the trash", failed=True)
    subagent_file(chat, in_subagent(chat, f"{DENIED}not that folder", failed=True))
    chat.assistant("Moved.")
    laptop.cly("document", program=released)
    for each in (laptop, desktop):
        each.cly("remote", "add", "shelf", tmp_path / "shelf", program=released)
        each.cly("sync", program=released)
    desktop.do("document")
    desktop.sync()
    # The laptop goes on with the release, and meets the better reading only when it upgrades.
    chat.user("Thanks")
    laptop.cly("document", program=released)
    if is_source_gone:
        chat.path.unlink()
    laptop.sync()
    laptop.do("document")
    for each in (laptop, desktop):
        each.sync()
        assert len(each.sessions()) == 1
        said = [content for _, content in each.prose(chat.id)]
        assert said == ["Start", "use the trash", "not that folder", "Moved.", "Thanks"]
