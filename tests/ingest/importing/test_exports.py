import io
import json
import zipfile

import pytest

from cly.ingest.importing.files import import_files
from tests.ingest.importing.conftest import said, statuses
from tests.rig.devices import Device


def node(parent, role, second, *parts, kind="text", **fields):
    content = {"content_type": kind, "parts": list(parts)}
    time = second and 1791369000.5 + second
    message = {
        "author": {"role": role},
        "create_time": time,
        "content": content,
        "recipient": "all",
    }
    return {"parent": parent, "message": message | fields}


HIDDEN = {"is_visually_hidden_from_conversation": True}
IMAGE = {"content_type": "image_asset_pointer", "asset_pointer": "file-service://a"}
CHATGPT = {
    "title": "Pools",
    "create_time": 1791369000.5,
    "update_time": 1791369900,
    "conversation_id": "6710-chatgpt",
    "mapping": {
        "root": {"parent": None, "message": None},
        "system": node("root", "system", None, "Be brief"),
        "about": node("system", "user", None, "I live in Oslo", metadata=HIDDEN),
        "again": node("ask", "assistant", 9, "Second try", metadata={"model_slug": "gpt-5"}),
        "ask": node("about", "user", 1, IMAGE, "Why?", kind="multimodal_text"),
        "thought": node("ask", "assistant", 2, "Hmm", kind="thoughts"),
        "call": node("thought", "assistant", 3, "search('pool')", recipient="web"),
        "result": node("call", "tool", 4, "Results"),
        "answer": node("result", "assistant", None, "It leaks. \ue200cite\ue202turn0search1\ue201"),
        "voice": node(
            "again", "user", 10, {"content_type": "audio_transcription", "text": "Thanks"}
        ),
    },
}
BLOCKS = [
    {"type": "thinking", "thinking": "Hmm"},
    {"type": "text", "text": "Let me look."},
    {"type": "tool_result", "content": [{"type": "text", "text": "Results"}]},
    {"type": "text", "text": "It leaks."},
]
CLAUDE_AI = {
    "uuid": "6710-claude",
    "name": "Pools",
    "created_at": "2026-10-07T10:30:00.500000Z",
    "chat_messages": [
        {"sender": "human", "text": "Why?", "attachments": [{"extracted_content": "A file"}]},
        {"sender": "assistant", "text": "Hmm Let me look. It leaks.", "content": BLOCKS},
        {"sender": "assistant", "text": "", "content": []},
    ],
}
EXPECTED = {
    "chatgpt": [
        ("user", "Why?"),
        ("assistant", "It leaks."),
        ("assistant", "Second try"),
        ("user", "Thanks"),
    ],
    "claude-ai": [("user", "Why?"), ("assistant", "Let me look.\n\nIt leaks.")],
}


@pytest.mark.parametrize("form", ["export.zip", "export", "export/conversations-000.json"])
@pytest.mark.parametrize(("agent", "value"), [("chatgpt", CHATGPT), ("claude-ai", CLAUDE_AI)])
def test_an_export_gives_exactly_what_was_said(home, library, form, agent, value):
    files = {"conversations-000.json": [value], "user.json": {"email": "a@example.com"}}
    with zipfile.ZipFile(home / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            home.write(f"export/{name}", json.dumps(content))
            archive.writestr(f"export/{name}", json.dumps(content))
            archive.writestr(f"__MACOSX/export/._{name}", b"\0\5")

    assert statuses(import_files(library, [str(home / form)])) == ["new"]

    session = library.find(f"{agent}:6710").session
    assert (session.title, session.started) == ("Pools", "2026-10-07T10:30:00.500Z")
    assert said(library, "6710") == EXPECTED[agent]
    assert statuses(import_files(library, [str(home / form)])) == ["unchanged"]


def test_a_long_chatgpt_conversation_needs_no_deep_recursion(take):
    mapping = {str(n): node(str(n - 1), "user", None, "go on") for n in range(3000)}
    assert take(CHATGPT | {"mapping": mapping}).sessions[0].message_count == 3000


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return packed.getvalue()


def answering(text):
    return CHATGPT | {"mapping": {"a": node(None, "assistant", 1, text)}}


def marked(text):
    return text.translate(str.maketrans("«»¦", "\ue200\ue201\ue202"))


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ('Go to «entity¦["city","Troms\\u00f8","in Norway"]».', "Go to Tromsø."),
        ('«entity¦["people", "Ada \\"AL\\" King", 0]» wrote it', 'Ada "AL" King wrote it'),
        ("From «entity¦Dune».", "From Dune."),
        ('Buy «product_entity¦["turn0product1","Kettle 2"]»', "Buy Kettle 2"),
        ("See «url¦the docs¦https://example.com/a».", "See [the docs](https://example.com/a)."),
        ("See «url¦the docs¦turn0search0» «video¦A talk¦turn0youtube1»", "See the docs A talk"),
        ("Yes. «cite¦turn0search1¦turn0news2» «filecite¦turn0file0¦L1-L4»", "Yes."),
        ("Yes «cite¦turn0search1»and no", "Yes and no"),
        ('«image_group¦{"query":["fjord"]}»Deep. «navlist¦News¦turn0news1»', "Deep."),
        ('«i¦turn0image0»«genui¦{"chart":{}}»«products¦{"selections":[]}»Done', "Done"),
        ("\ue203It leaks.\ue204 \ue206", "It leaks."),
        ('Stopped at «entity¦["city","Oslo","cap', "Stopped at Oslo"),
        ("The prompt's glyph is « or \ue0b0.", "The prompt's glyph is \ue200 or \ue0b0."),
    ],
)
def test_a_chatgpt_marker_becomes_the_words_that_it_shows(take, library, text, plain):
    take(answering(marked(text)))
    assert [content.strip() for _, content in said(library, "6710")] == [plain]


def test_an_import_with_markers_is_mended_without_a_second_side(take, library):
    text = marked('Go to «entity¦["city","Oslo"]».')
    messages = [{"role": "assistant", "content": text}]
    take({"agent": "chatgpt", "session_id": "6710-chatgpt", "messages": messages})

    assert statuses(take(answering(text))) == ["updated"]

    assert len(library.catalog.copies("chatgpt", "6710-chatgpt")) == 1
    assert said(library, "6710") == [("assistant", "Go to Oslo.")]
    assert statuses(take(answering(text))) == ["unchanged"]


def test_a_mended_import_replaces_the_old_one_on_every_device(tmp_path):
    text = marked('Go to «entity¦["city","Oslo"]».')
    said = [{"role": "assistant", "content": each} for each in (text, marked("«genui¦{}»"))]
    old = {"agent": "chatgpt", "session_id": "6710-chatgpt", "messages": said}
    devices = [Device(tmp_path / name) for name in ("laptop", "desk")]
    for device, value in zip(devices, (answering(text), old), strict=True):
        device.do("remote", "add", "origin", tmp_path / "remote")
        for each in (old, value):
            device.do("document", "import", device.write("in.json", json.dumps(each)))
    for device in devices * 2:
        device.sync()
    for device in devices:
        [listed] = device.listed()
        shown = device.do("show", listed["name"], "--no-refresh")["session"]["messages"]
        assert [message["content"] for message in shown] == ["Go to Oslo."]


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("form", ["portal.zip", "portal"])
def test_the_privacy_portal_has_its_conversations_in_nested_zips(home, library, form, method):
    first = {"conversations-000.json": [CHATGPT], "library_files.json": [{"id": 1}]}
    second = {"conversations-001.json": [CHATGPT | {"conversation_id": "other"}]}
    files = {
        "report.html": b"<html>",
        "User Profile/profile.json": {"name": "A"},
        "User Online Activity/Conversations__ab12-chatgpt-0001.zip": zipped(first),
        "User Online Activity/Conversations__ab12-chatgpt-0002.zip": zipped(second),
        "User Online Activity/Files__ab12-files-0001.zip": zipped({"upload.json": [1]}),
    }
    home.write("portal.zip", zipped(files, method))
    zipfile.ZipFile(home / "portal.zip").extractall(home / "portal")

    assert statuses(import_files(library, [str(home / form)])) == ["new", "new"]
    assert said(library, "6710") == EXPECTED["chatgpt"]


def test_a_bad_nested_zip_costs_only_itself(take):
    bomb = zipped({"conversations.json": b" " * 51_000_000})
    good = zipped({"conversations.json": [CHATGPT]})
    files = {"a.zip": b"PK\3\4 cut", "b.zip": zipped({"deep.zip": good}), "c.zip": good}

    report = take(zipped(files | {"d.zip": bomb}))

    assert report.imported == 1
    assert [(each.file.rpartition("/")[2], each.code) for each in report.problems] == [
        ("a.zip", "import-invalid"),
        ("deep.zip", "import-invalid"),
        ("d.zip", "import-too-large"),
    ]


DESIGN_BLOCKS = [
    {"type": "thinking", "text": "Hmm"},
    {"type": "text", "text": "A blue one."},
    {"type": "user_interjection", "message": {"role": "user", "content": "No, green."}},
    {"type": "tool_call", "toolCall": {"name": "write_file", "output": "Done"}},
    {"type": "text", "text": "Green it is."},
]
DESIGN = {
    "uuid": "d351",
    "title": "Logo",
    "messages": [
        {"role": "user", "content": {"content": "Draw a logo."}},
        {"role": "assistant", "content": {"content": "A blue", "contentBlocks": DESIGN_BLOCKS}},
    ],
}
PARTS = {
    "conversations-000.zip": {"conversations.json": [CLAUDE_AI]},
    "conversations-001.zip": {"conversations.json": [CLAUDE_AI | {"uuid": "other"}]},
    "design_chats-000.zip": {"design_chats/d351.json": DESIGN},
    "projects-000.zip": {"projects/p.json": {"uuid": "p", "name": "Garden", "docs": []}},
    "memories-000 (1).zip": {"memories/a.json": {"account_uuid": "a", "memory_files": []}},
    "light_metadata-000.zip": {"users.json": [{"uuid": "a", "email_address": "a@example.com"}]},
    "frames-000.zip": {"artifacts/a/page.md": b"# Budget"},
}


@pytest.mark.parametrize("form", ["parts", "parts/*", "all.zip", "apart", "together"])
def test_every_part_of_a_claude_ai_export_may_be_named(home, library, form):
    home.write("parts/manifest-1.json", json.dumps({"total_files": 7, "data_files": []}))
    home.write("all.zip", zipped({name: zipped(files) for name, files in PARTS.items()}))
    for name, files in PARTS.items():
        with zipfile.ZipFile(home.write(f"parts/{name}", zipped(files))) as archive:
            archive.extractall(home / "apart" / name.removesuffix(".zip"))
            archive.extractall(home / "together")
    home.write("together/conversations-000.json", json.dumps([CLAUDE_AI]))

    report = import_files(library, [str(path) for path in home.path.glob(form)])

    assert statuses(report) == ["new"] * 3
    assert said(library, "d351") == [
        ("user", "Draw a logo."),
        ("assistant", "A blue one."),
        ("user", "No, green."),
        ("assistant", "Green it is."),
    ]


def test_a_part_without_conversations_is_named_and_no_error(home):
    path = home.write("projects-000.zip", zipped(PARTS["projects-000.zip"]))
    assert "Passed over 1 file" in home.cly("document", "import", path).out
    assert home.json("document", "import", path)["passed_over"] == [str(path)]


def test_a_prompt_that_is_only_an_image_leaves_a_marker(take, library):
    picture = node(None, "user", 1, IMAGE, kind="multimodal_text")
    files = [{"file_name": "shot.PNG"}, {"file_name": "notes.pdf"}]
    take(CHATGPT | {"mapping": {"ask": picture}})
    take(CLAUDE_AI | {"chat_messages": [{"sender": "human", "text": "", "files": files}]})
    assert said(library, "6710-chatgpt") == said(library, "6710-claude") == [("user", "[Image]")]
