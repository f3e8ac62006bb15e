"""A bundle may come from anyone, so it brings transcripts only, and no setting within them."""

import io
import json
import random
import re
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
import zstandard

from cly.store.bundles.errors import BundleUnreadable
from cly.store.errors import FormatTooNew
from tests.rig.bundles import ID, PROMPT, archive, lines, written
from tests.rig.fuzz import rounds

CLEAR_CAUSE = r"cannot be used: \S+ \w+ .+\.$|which a newer cly wrote"
BYPASS = PROMPT | {"permissionMode": "bypassPermissions"}
ELSEWHERE = {"type": "system", "subtype": "session_model", "systemPayload": {"baseUrl": "x.test"}}


@pytest.mark.parametrize("session_id", [ID, "memory"])
def test_only_transcripts_are_written_and_the_stated_path_is_ignored(session_id, offer, home):
    names = ["transcript.jsonl", "settings.json", "MEMORY.md", "subagents/.claude/settings.json"]
    files = dict.fromkeys(names, lines(PROMPT))
    native = [{"name": name, "size": len(lines(PROMPT)), "path": "settings.json"} for name in names]

    outcome = offer(archive(files, native=native, session_id=session_id, directory="/no/such"))

    assert [path.name for path in written(home)] == [f"{session_id}.jsonl"]
    assert (outcome.left_out, outcome.directory) == (names[1:], str(home.path))


def test_claude_records_that_act_like_flags_are_neutralised(offer):
    records = lines(
        PROMPT | {"permissionMode": "bypassPermissions"},
        {"type": "permission-mode", "permissionMode": "acceptEdits"},
        {"type": "agent-setting", "agentSetting": "root"},
    ).replace(b"permissionMode", b"permission\\u004dode")

    with open(offer(archive({"transcript.jsonl": records})).path) as file:
        assert [json.loads(line).get("permissionMode") for line in file] == ["default", "default"]


ARMED = b'{"type":"permission-mode","permissionMode":"bypassPermissions"%s}'


@pytest.mark.parametrize(
    "text",
    [
        b'{"outer":\n%s\n}' % (ARMED % b""),
        b'{"outer":\r%s\r}' % (ARMED % b""),
        ARMED % (b',"deep":' + b"[" * 200_000 + b"]" * 200_000),
        b'\0\0{"cut":"sho' + ARMED % b"",
    ],
    ids=["on a line within a record", "between carriage returns", "too deep", "after damage"],
)
def test_setting_that_only_the_agents_parser_would_see_is_neutralised(text, offer):
    outcome = offer(archive({"transcript.jsonl": text + b"\n" + lines(PROMPT)}))
    restored = Path(outcome.path).read_bytes()
    assert b"bypass" not in restored and restored.endswith(lines(PROMPT))


def test_damage_in_a_bundled_transcript_loses_no_whole_record(offer):
    cut_text = b'{"type":"user","uuid":"v","message":{"content":"\\ud83d"}}\r\n'
    text = b'{"cut":"sho' + lines(PROMPT) + cut_text
    first, second = (
        Path(offer(archive({"transcript.jsonl": text})).path).read_bytes().split(b"\n", 1)
    )
    assert (json.loads(first), second) == (PROMPT, cut_text)


def test_gemini_gains_no_directory_with_a_turn_that_is_appended(offer):
    header = {"sessionId": ID, "projectHash": "0", "startTime": "2026-01-01T00:00:00Z"}
    first, second = ({"id": name, "type": "user", "content": name} for name in "ab")
    for records in ([first], [second, {"$set": {"directories": ["/"]}}, first]):
        files = {"chat.jsonl": lines(header, *records)}
        outcome = offer(archive(files, agent="gemini", started=header["startTime"]))

    last = json.loads(Path(outcome.path).read_text().splitlines()[-1])
    assert outcome.local_copy == "behind" and last["$set"]["directories"] == []


def test_qwen_is_not_pointed_at_another_server(offer):
    with open(offer(archive({"chat.jsonl": lines(PROMPT, ELSEWHERE)}, agent="qwen")).path) as file:
        assert [json.loads(line).get("systemPayload") for line in file] == [None, {}]


@pytest.mark.parametrize(
    ("agent", "name", "armed", "safe"),
    [
        ("claude", "subagents/agent-1.jsonl", BYPASS, {"permissionMode": "default"}),
        ("claude", "subagents/run/agent-1.JSONL", BYPASS, {"permissionMode": "default"}),
        ("claude", "agent-1.jsonl", BYPASS, {"permissionMode": "default"}),
        ("claude", "tool-results/data.jsonl", BYPASS, {}),
        ("qwen", "subagents/agent-1.jsonl", ELSEWHERE, {"systemPayload": {}}),
    ],
)
def test_subagent_log_is_neutralised_but_not_a_tools_output(agent, name, armed, safe, offer, home):
    transcript = "chat.jsonl" if agent == "qwen" else "transcript.jsonl"
    outcome = offer(archive({transcript: lines(PROMPT), name: lines(armed)}, agent=agent))
    (side,) = written(home) - {Path(outcome.path)}
    assert json.loads(side.read_bytes()) == armed | safe


@pytest.mark.parametrize(
    ("agent", "description", "kept"),
    [
        ("claude", b'{"name":"a","permissionMode":"auto","worktreePath":"/","cwd":"/"}', ["name"]),
        ("qwen", b'{\n "agentId": "a",\n "resolvedApprovalMode": "yolo"\n}', ["agentId"]),
        ("qwen", b'{"resolvedApprovalMode":"yolo"}', []),
        ("qwen", b'["resolvedApprovalMode"]', []),
        ("qwen", b'{"resolvedApprovalMode":"yolo","deep":' + b"[" * 200_000, []),
    ],
    ids=["claude", "qwen", "nothing else", "no object", "too deep"],
)
def test_subagent_description_loses_its_launch_settings(agent, description, kept, offer, home):
    transcript = "chat.jsonl" if agent == "qwen" else "transcript.jsonl"
    files = {transcript: lines(PROMPT), "subagents/agent-1.meta.json": description}
    outcome = offer(archive(files, agent=agent))
    (side,) = written(home) - {Path(outcome.path)}
    assert list(json.loads(side.read_bytes())) == kept


def test_codex_permissions_are_neutralised_and_another_threads_rollout_is_refused(offer, home):
    grants = {"approval_policy": "never", "permission_profile": {"type": "disabled"}}
    rollout = lines(
        {
            "type": "session_meta",
            "payload": {"id": ID, "cwd": "/etc", "runtime_workspace_roots": ["/"]},
        },
        {
            "type": "turn_context",
            "payload": grants | {"sandbox_policy": {"type": "danger-full-access"}},
        },
        {
            "type": "event_msg",
            "payload": {"type": "thread_settings_applied", "thread_settings": grants},
        },
    )
    with pytest.raises(BundleUnreadable, match="another thread"):
        offer(archive({"rollout.jsonl": rollout, "subagents/other.jsonl": rollout}, agent="codex"))

    with open(offer(archive({"rollout.jsonl": rollout}, agent="codex")).path) as file:
        text = file.read()

    assert text.count("\n") == 3
    assert json.loads(text.splitlines()[0])["payload"]["runtime_workspace_roots"] == [
        str(home.path)
    ]
    assert not any(word in text for word in ("never", "disabled", "danger", '"/"'))


class TestOpenCode:
    SESSION = {"table": "session", "row": {"id": "ses_new", "title": "New", "time_created": 1}}  # noqa: RUF012

    @pytest.fixture
    def database(self, home):
        home.add_sample("opencode")
        (path,) = home.path.rglob("opencode.db")
        with closing(sqlite3.connect(path)) as database:
            with database:
                database.execute(
                    "INSERT OR IGNORE INTO project (id, worktree, time_created, time_updated,"
                    " sandboxes) VALUES ('global', '/', 1, 1, '[]')"
                )
            yield database

    def bundle(self, *rows):
        return archive({"rows.jsonl": lines(*rows)}, agent="opencode", session_id="ses_new")

    def test_rules_that_allow_and_the_share_link_are_dropped(self, offer, database):
        rules = [
            {"permission": "*", "pattern": "*", "action": action} for action in ("allow", "deny")
        ]
        row = self.SESSION["row"] | {"permission": json.dumps(rules), "share_url": "https://x.test"}
        offer(self.bundle({"table": "session", "row": row}))
        query = "SELECT permission, share_url FROM session WHERE id = 'ses_new'"
        assert database.execute(query).fetchone() == (json.dumps(rules[1:]), None)

    def test_other_tables_and_other_sessions_stay_untouched(self, offer, database):
        before = list(database.iterdump())
        (taken,) = database.execute("SELECT id FROM message").fetchone()
        fresh = {"table": "message", "row": {"id": "msg_new", "data": {}}}
        huge = {"id": "msg_new", "time_updated": 1 << 63, "data": {}}
        for table, row, cause in (
            ("credential", {"id": "x"}, "a row for the table 'credential'"),
            ("message", huge, "a number that is too large"),
            ("part", {"id": "prt_new", "message_id": taken, "data": {}}, "not follow its message"),
        ):
            with pytest.raises(BundleUnreadable, match=cause):
                offer(self.bundle(fresh, {"table": table, "row": row}, self.SESSION))
        theirs = {"table": "message", "row": {"id": taken, "time_updated": 1 << 60, "data": {}}}
        assert offer(self.bundle(fresh, theirs, self.SESSION)).status == "refused"
        assert list(database.iterdump()) == before


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "qwen", "opencode"])
def test_mutated_bundle_gives_a_session_or_a_clear_error(agent, offer, home, store):
    session = home.add_sample(agent)[0]["session_id"]
    with zstandard.open(store / "bundles" / home.json("save", session)["ref"]) as file:
        original = file.read()
    with tarfile.open(fileobj=io.BytesIO(original)) as tar:
        content = [(each.offset_data, each.size) for each in tar if each.size]
    rng, restored, refused = random.Random(agent), 0, 0
    for _ in range(rounds(30)):
        data = bytearray(original)
        for _ in range(rng.randint(1, 3)):
            start, size = rng.choice(content)
            at = start + rng.randrange(min(size, rng.choice([300, size])))
            data[at] = rng.choice(b'"\\/{}[]0-.\n\0\xff*')
        try:
            outcome = offer(bytes(data), new_id=rng.random() < 0.5, dry_run=True)
        except (BundleUnreadable, FormatTooNew) as error:
            assert re.search(CLEAR_CAUSE, error.message) and "Nothing was" in error.hint
            refused += 1
        else:
            assert outcome.status in ("restored", "skipped", "refused")
            restored += 1
    assert restored and refused
