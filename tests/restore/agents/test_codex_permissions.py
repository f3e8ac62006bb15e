import random
import shlex

import pytest

from cly.restore.agents.client import Place
from cly.restore.agents.flags import recorded
from cly.restore.agents.registry import client_for
from tests.rig.fuzz import rounds
from tests.rig.transcripts import CodexTranscript

ROUNDS = rounds(300)
BEFORE, AFTER = "2026-01-01T00:00:00.000Z", "2027-01-01T00:00:00.000Z"  # launches
FULL = {"approval_policy": "never", "permission_profile": {"type": "disabled"}}
BYPASS = "--dangerously-bypass-approvals-and-sandbox"
NETWORK = "-c sandbox_workspace_write.network_access"


def managed(*entries, network="restricted"):
    def path(name):
        special = {"type": "special", "value": {"kind": name}}
        return {"type": "path", "path": name} if name.startswith("/") else special

    listed = [{"path": path(name), "access": how} for name, how in [("root", "read"), *entries]]
    files = {"type": "restricted", "entries": listed}
    profile = {"type": "managed", "file_system": files, "network": network}
    return {"approval_policy": "on-request", "permission_profile": profile}


WORKSPACE = [("/code/api", "write"), ("slash_tmp", "write"), ("tmpdir", "write")]


def current(history, flags, launched):
    client = client_for("codex")
    options = client.parse(shlex.split(flags)).options
    words, omitted = recorded(
        client.current_options(options, str(history.path), launched, Place("/code/api", ""))
    )
    return " ".join(words + [f"omitted:{name}" for name in omitted])


@pytest.mark.parametrize(
    ("flags", "context", "launched", "expected"),
    [
        ("-m x -s read-only", FULL, BEFORE, f"-m x {BYPASS}"),
        ("--yolo", FULL, BEFORE, "--yolo"),
        ("--yolo", managed(), BEFORE, "--sandbox read-only --ask-for-approval on-request"),
        ("-s read-only", FULL, AFTER, "-s read-only"),
        ("-c sandbox_mode=read-only", FULL, AFTER, "-c sandbox_mode=read-only"),
        ("-m x", FULL, AFTER, f"-m x {BYPASS}"),
        (
            "-s workspace-write --add-dir ../db --add-dir /gone -a on-request",
            managed(*WORKSPACE, ("/code/db", "write"), ("/new", "write"), network="enabled"),
            BEFORE,
            f"-s workspace-write --add-dir ../db -a on-request --add-dir /new {NETWORK}=true",
        ),
        (
            f"{NETWORK}=true",
            {
                "approval_policy": "untrusted",
                "sandbox_policy": {"type": "workspace-write", "writable_roots": ["/x"]},
            },
            BEFORE,
            '--sandbox workspace-write -c approval_policy="untrusted" '
            f"--add-dir /x {NETWORK}=false",
        ),
        ("-m x", managed(("/secret", "deny")), BEFORE, "-m x"),
        ("--yolo", managed(("/secret", "deny")), BEFORE, "--yolo omitted:permission_profile"),
    ],
)
def test_the_last_turn_decides(home, flags, context, launched, expected):
    history = CodexTranscript(home).record("turn_context", **managed(*WORKSPACE))
    history.record("turn_context", cwd="/code/api", **context)
    history.user('"turn_context" ' * 200_000).append(b'{"type":"turn_context","pay')
    assert current(history, flags, launched) == expected


def test_a_damaged_context_never_grants_more(home):
    generator, history = random.Random(3), CodexTranscript(home)
    whole = history.record("turn_context", **managed(*WORKSPACE)).path.read_bytes()
    for _ in range(ROUNDS):
        start = generator.randrange(len(whole))
        history.path.write_bytes(whole[:start] + whole[start + generator.randrange(40) :])
        assert "danger" not in current(history, "-m x", BEFORE)
