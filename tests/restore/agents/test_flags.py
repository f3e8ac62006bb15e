import random
import re
import shlex

import pytest

from cly.restore.agents.client import Place
from cly.restore.agents.flags import recorded
from cly.restore.agents.profiles import Profile
from cly.restore.agents.registry import AGENTS, client_for, recognise
from cly.restore.reopen.bypass import Trust, replay
from cly.restore.runs.client_process import find_client
from cly.store.errors import ClyError
from tests.rig.agents import HEADLESS
from tests.rig.fuzz import rounds
from tests.rig.programs import require
from tests.rig.waiting import wait_until

ROUNDS = rounds(300)
BYPASS_SETTINGS = '{"permissions": {"defaultMode": "bypass\\u0050ermissions"}}'


def replayed(home, agent, text, keep_bypass=False):
    client = client_for(agent)
    flags, _ = recorded(client.parse(shlex.split(text)).options)
    place = Place(str(home.path), str(home / ".codex"))
    return replay(client, flags, place, Trust(keep_bypass))


@pytest.mark.parametrize(
    ("agent", "typed", "kept", "named"),
    [
        ("claude", "--model opus -r abc -n me -w tree 'do it'", "--model opus", []),
        ("claude", "--add-dir a 'b c' --effort=high", "--add-dir a 'b c' --effort=high", []),
        ("claude", "--new=value --newer value --ide", "--ide", ["--new", "--newer"]),
        ("claude", "'--not a flag' '- nor this' -- --model x", "", []),
        ("claude", "--system-prompt '-be brief'", "'--system-prompt=-be brief'", []),
        ("claude", "--tools '' --model", "--tools ''", []),
        ("codex", "resume abc -mbig --remote ws://h -C sub hi", "--model=big", []),
        ("codex", "-c mcp_servers.a.env.T=x -c model=o", "-c model=o", ["--config"]),
        ("gemini", "-ds -i 'a prompt'", "-d -s", []),
        ("qwen", "--openai-api-key hunter2 -m x", "-m x", ["--openai-api-key"]),
        ("kimi", "--agent reviewer --agent-file a.md --plan -S abc", "--plan", []),
        ("muse", "resume abc --workspace w -w", "--workspace w", ["-w"]),
        ("pi", "-nt --session abc", "-nt", []),
    ],
)
def test_what_is_recorded(agent, typed, kept, named):
    line = client_for(agent).parse(shlex.split(typed))
    assert recorded(line.options) == (shlex.split(kept), named)


@pytest.mark.parametrize(
    ("agent", "bypass"),
    [
        ("claude", "--dangerously-skip-permissions"),
        ("claude", "--allow-dangerously-skip-permissions"),
        ("claude", "--permission-mode bypassPermissions"),
        ("claude", "--permission-mode=bypassPermissions"),
        ("claude", f"--settings '{BYPASS_SETTINGS}'"),
        ("claude", "--settings wide.json"),
        ("codex", "--dangerously-bypass-approvals-and-sandbox"),
        ("codex", "--dangerously-bypass-hook-trust"),
        ("codex", "--yolo"),
        ("codex", "-s danger-full-access -a never"),
        ("codex", "--sandbox=danger-full-access"),
        ("codex", """-c 'sandbox_mode = "danger\\u002dfull-access"' -c approval_policy=never"""),
        ("codex", "--config=default_permissions=:danger-full-access"),
        ("codex", "-p wide"),
        ("codex", "-c profile=older"),
        ("gemini", "-y"),
        ("gemini", "--approval-mode=yolo"),
        ("qwen", "--yolo=true"),
        ("qwen", "--approval-mode YOLO"),
        ("opencode", "--auto"),
        ("copilot", "--allow-all-tools"),
        ("kimi", "--yes"),
        ("muse", "--approval-mode never"),
    ],
)
def test_bypass_is_dropped_in_every_spelling(home, agent, bypass):
    home.write("wide.json", BYPASS_SETTINGS.encode("utf-16"))
    home.write(".codex/wide.config.toml", 'sandbox_mode = "danger-full-access"')
    home.write(".codex/config.toml", '[profiles.older]\nsandbox_mode = "danger-full-access"')
    dropped = replayed(home, agent, f"{bypass} --model m")
    assert dropped.bypass
    safe = "--sandbox workspace-write --ask-for-approval on-request" if agent == "codex" else ""
    assert dropped.flags == ["--model", "m", *safe.split()]
    kept = replayed(home, agent, f"{bypass} --model m", keep_bypass=True)
    assert kept.flags == [*shlex.split(bypass), "--model", "m"]


@pytest.mark.parametrize(
    ("start", "bypasses"),
    [("tui = {\n  animations = false,\n}", ["wide"]), ("not toml", ["wide", "tame"])],
)
def test_a_config_that_tomllib_refuses_hides_no_bypass(home, start, bypasses):
    profiles = '[profiles.wide]\nsandbox_mode = "danger-full-access"\n[profiles.tame]\n'
    home.write(".codex/config.toml", f"{start}\n{profiles}")
    assert [n for n in ("wide", "tame") if replayed(home, "codex", f"-p {n}").bypass] == bypasses


@pytest.mark.parametrize(
    ("agent", "flags"),
    [
        ("claude", "--permission-mode plan --settings narrow.json"),
        ("codex", "-s read-only -a never -p absent"),
    ],
)
def test_restrictions_are_no_bypass(home, agent, flags):
    home.write("narrow.json", '{"permissions": {"disableBypassPermissionsMode": "disable"}}')
    assert replayed(home, agent, flags) == (flags.split(), [], [], [])


@pytest.mark.parametrize("agent", AGENTS)
def test_recorded_flags_read_back_the_same_and_hold_no_prompt(agent):
    client, generator = client_for(agent), random.Random(agent)
    pieces = [*client.flags.flags, *["x", "", "-", "a b", "--what", "-zq", "k=v", "{"] * 6]
    for _ in range(ROUNDS):
        typed = [
            generator.choice(pieces) + generator.choice(["", "", "", "=v", "=-v"])
            for _ in range(generator.randrange(6))
        ]
        flags, _ = recorded(client.parse([*typed, "--", "--", "PROMPT"]).options)
        again = client.parse(flags)
        assert (recorded(again.options), again.words) == ((flags, []), []), typed
        assert "PROMPT" not in flags


@pytest.mark.parametrize("agent", AGENTS)
def test_every_client_reads_back_its_own_resume_and_store(home, agent):
    from cly.ingest.agents.registry import reader_for

    client = client_for(agent)
    line = client.parse(client.resume_arguments("abc-1", ["--model", "m"]))
    assert client.named_session(line) == "abc-1"
    assert client.continues(line)
    assert not client.is_headless(line, {})
    if fork := client.fork_arguments("abc-1", []):
        assert client.named_session(client.parse(fork)) is None
    for store in ("", str(home / "elsewhere")):
        env = Profile(agent, agent, agent, store=store).environment(home.env)
        assert client.store(env) in map(str, reader_for(agent).stores(env))


@pytest.mark.parametrize(
    ("argv", "agent"),
    [
        ("claude --model x", "claude"),
        ("/home/al/.local/share/claude/versions/2.1.3", "claude"),
        ("node --expose-gc /n/@qwen-code/qwen-code/cli.js", "qwen"),
        ("/usr/bin/node /usr/bin/codex", "codex"),
        (r"'C:\Program Files\Codex.EXE'", "codex"),
        ("vim claude", None),
        ("sh -c claude", None),
        ("python3 pipeline.py", None),
        ("", None),
    ],
)
def test_clients_are_recognised_by_their_program(argv, agent):
    found = recognise(shlex.split(argv))
    assert (found and found[0].agent) == agent


@pytest.mark.slow
@pytest.mark.parametrize("agent", [a for a in AGENTS if client_for(a).checked_version])
def test_table_has_every_flag_and_subcommand_of_the_real_help(agents, agent):
    client = client_for(agent)
    version = agents.run(agent, "--version")
    assert client.checked_version in version.out + version.err
    result = agents.run(agent, "--help")
    text = result.out + result.err
    listed = re.findall(r"(?m)^ {2,6}((?:-[\w-]+(?:, )?)+)( <)?", text)
    assert len(listed) > 10
    for spellings, takes_value in listed:
        for spelling in spellings.split(", "):
            assert spelling in client.flags.flags or spelling == "--", spelling
            assert not takes_value or client.flags.flags[spelling][2], spelling
    commands = re.search(r"(?s)Commands:\n(.*?)\n(?:\n|\Z)", text)[1]
    for command in re.findall(rf"(?m)^  (?:{agent} )?([a-z][\w-]+)", commands):
        opens = command in ("resume", agent) or (agent, command) == ("codex", "fork")
        assert opens or client.is_headless(client.parse([command]), {}), command


@pytest.mark.slow
def test_kimi_resumes_with_all_that_is_replayed(home, model, agents):
    client = client_for("kimi")
    flags = ["--add-dir", str(agents.trust("db")), "--agent-file", "agent.md"]
    home.write("code/api/agent.md", "---\nname: terse\ndescription: Terse.\n---\nBe terse.\n")
    session_id = agents.turn("kimi", "remember the fig", *flags)
    kept, _ = recorded(client.parse(flags).options)
    agents.run("kimi", *client.resume_arguments(session_id, kept), "-p", "what was it")
    assert "remember the fig" in model.asked("what was it")[0].text
    with pytest.raises(ClyError, match="first prompt"):
        client.prompt_arguments("a prompt")
    assert "unknown command" in agents.run("kimi", "a prompt", status=1).err


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["gemini", "qwen", "opencode", "copilot", "pi", "kimi"])
def test_a_running_client_shows_its_flags_unless_it_is_known_to_hide_them(
    home, model, agents, tmux, agent
):
    how = HEADLESS[agent]
    words = [*how.command.split(), how.before_prompt, "[[hold]] visible"]
    pane = tmux.start(require(agent), *words, cwd=agents.trust("code/api"))
    wait_until(lambda: model.asked("visible"), pane.screen)
    found_client = find_client(client_for(agent), pane.pid)
    assert (found_client is None) == client_for(agent).hides_arguments
    assert found_client is None or client_for(agent).is_headless(found_client.line, {})
