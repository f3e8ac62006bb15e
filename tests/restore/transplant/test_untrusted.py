"""A bundle may come from anyone. These are made by hand, each with the ref that its bytes have."""

import hashlib
import io
import json
import random
import sqlite3
import tarfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
import zstandard

from cly.restore.transplant.delivery import Order, deliver
from cly.store.bundles.errors import BundleUnreadable
from cly.store.errors import ClyError
from tests.restore.transplant.conftest import files_in
from tests.rig.fuzz import rounds

ID = "11111111-2222-4333-8444-555555555555"
PROMPT = {"type": "user", "uuid": "u", "message": {"role": "user", "content": "Hi."}}


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


def archive(files=None, *, version=1, member=None, extra=b"", **session):
    files = files or {"transcript.jsonl": lines(PROMPT)}
    native = [{"name": name, "size": len(data)} for name, data in files.items()]
    session = {"agent": "claude", "session_id": ID, "native": native} | session
    members = {"manifest.json": json.dumps({"format": version, "sessions": [session]}).encode()}
    members |= {f"0/{number}": data for number, data in enumerate(files.values())}
    out = b""
    for name, data in members.items():
        header = tarfile.TarInfo(name)
        header.size = len(data)
        for key, value in (member or {}).items() if name == "0/0" else ():
            setattr(header, key, value)
        out += header.tobuf(tarfile.GNU_FORMAT) + data + bytes(-len(data) % 512)
    return out + bytes(1024) + extra


@pytest.fixture
def offer(home, store, monkeypatch):
    """Put bytes into the store and restore them."""
    monkeypatch.chdir(home.path)

    def offer(tar=None, *, raw=None, ref=None, **order):
        data = zstandard.compress(tar) if raw is None else raw
        ref = ref or hashlib.sha256(data).hexdigest()
        home.write(store / "bundles" / ref, data)
        _, (outcome,), failure = deliver(Order(ref, str(store), **order))
        if outcome.status == "failed":
            raise failure
        return outcome

    return offer


def written(home):
    return {path for path in files_in(home.path) if not path.is_relative_to(home.state)}


def with_name(name):
    return archive({"transcript.jsonl": lines(PROMPT), name: b"{}"})


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"tar": archive(), "ref": "0" * 64}, "hash"),
        ({"raw": zstandard.compress(archive())[:-20]}, "cut short"),
        ({"raw": b""}, "cut short"),
        ({"raw": b"\x1f\x8b not ours"}, "no cly bundle"),
        ({"tar": archive(extra=b"more")}, "more than"),
        ({"tar": archive(member={"type": tarfile.SYMTYPE, "linkname": "/etc"})}, "link"),
        ({"tar": archive(member={"type": tarfile.LNKTYPE, "linkname": "x"})}, "link"),
        ({"tar": archive(member={"name": "../x"})}, "belongs"),
        ({"tar": archive(member={"size": 1 << 40})}, "stated size"),
        ({"tar": archive(native=[{"name": "transcript.jsonl", "size": 1 << 40}])}, "limit"),
        ({"tar": with_name("subagents/../../../../settings.json")}, "leave"),
        ({"tar": with_name("/etc/x")}, "leave"),
        ({"tar": with_name("subagents\\..\\x")}, "leave"),
        ({"tar": with_name("C:x")}, "leave"),
        ({"tar": archive(session_id="../../settings")}, "id"),
        ({"tar": archive(session_id="--dangerously-skip-permissions")}, "id"),
        ({"tar": archive(agent="os")}, "only for"),
        ({"tar": archive(session_id=7)}, "manifest"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_is_refused_before_anything_is_written(given, cause, offer, home):
    with pytest.raises(ClyError, match=cause) as refusal:
        offer(**given)
    assert refusal.value.code == "bundle-unreadable" and not written(home)


def test_newer_format_asks_for_an_upgrade(offer):
    with pytest.raises(ClyError) as refusal:
        offer(archive(version=2, session_id=["anything"]))
    assert refusal.value.code == "format-too-new"


def test_limits_on_expansion_and_on_one_line(offer, monkeypatch):
    bomb = archive({"transcript.jsonl": bytes(3 << 20)})
    monkeypatch.setattr("cly.store.bundles.archive.MOST_LINE_BYTES", 2 << 20)
    with pytest.raises(ClyError, match="a line of over"):
        offer(bomb)
    monkeypatch.setenv("CLY_BUNDLE_MAX_BYTES", "1000000")
    with pytest.raises(ClyError, match="limit is 1,000,000"):
        offer(bomb)


@pytest.mark.parametrize("session_id", [ID, "memory"])
def test_only_transcripts_are_written_and_the_stated_path_is_ignored(session_id, offer, home):
    names = ["transcript.jsonl", "settings.json", "MEMORY.md", "subagents/.claude/settings.json"]
    files = dict.fromkeys(names, lines(PROMPT))
    native = [{"name": name, "size": len(lines(PROMPT)), "path": "settings.json"} for name in names]

    outcome = offer(archive(files, native=native, session_id=session_id, directory="/no/such"))

    assert [path.name for path in written(home)] == [f"{session_id}.jsonl"]
    assert (outcome.left_out, outcome.directory) == (names[1:], str(home.path))


def test_claude_records_that_act_like_flags_are_disarmed(offer):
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
def test_setting_that_only_the_agents_parser_would_see_is_disarmed(text, offer):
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
    model = {"type": "system", "subtype": "session_model", "systemPayload": {"baseUrl": "x.test"}}
    with open(offer(archive({"chat.jsonl": lines(PROMPT, model)}, agent="qwen")).path) as file:
        assert [json.loads(line).get("systemPayload") for line in file] == [None, {}]


def test_codex_permissions_are_disarmed_and_another_threads_rollout_is_refused(offer, home):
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
    with pytest.raises(ClyError, match="another thread"):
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
        for row in (
            {"table": "credential", "row": {"id": "x"}},
            {"table": "message", "row": {"id": taken, "time_updated": 1 << 60, "data": {}}},
            {"table": "message", "row": {"id": "msg_new", "time_updated": 1 << 63, "data": {}}},
            {"table": "part", "row": {"id": "prt_new", "message_id": taken, "data": {}}},
        ):
            with suppress(BundleUnreadable):
                assert offer(self.bundle(fresh, row, self.SESSION)).status == "refused"
        assert list(database.iterdump()) == before


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "qwen", "opencode"])
def test_mutated_bundle_gives_a_session_or_a_clear_error(agent, offer, home, store):
    session = home.add_sample(agent)[0]["session_id"]
    with zstandard.open(store / "bundles" / home.json("save", session)["ref"]) as file:
        original = file.read()
    with tarfile.open(fileobj=io.BytesIO(original)) as tar:
        content = [(each.offset_data, each.size) for each in tar if each.size]
    rng, restored = random.Random(agent), 0
    for _ in range(rounds(30)):
        data = bytearray(original)
        for _ in range(rng.randint(1, 3)):
            start, size = rng.choice(content)
            at = start + rng.randrange(min(size, rng.choice([300, size])))
            data[at] = rng.choice(b'"\\/{}[]0-.\n\0\xff*')
        with suppress(ClyError):
            restored += bool(offer(bytes(data), new_id=rng.random() < 0.5, dry_run=True))
    assert restored
