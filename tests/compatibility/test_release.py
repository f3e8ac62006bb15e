"""What was written against the last release works with this checkout.

The release is installed beside the checkout, and is itself the source of what is expected.
"""

import json
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import psutil
import pytest

from cly.cli.table import RESERVED
from cly.store.caches import catalog
from tests.rig.desk import Desk
from tests.rig.devices import Device
from tests.rig.home import CLY
from tests.rig.login import FakeSystemctl, login_command, run_login
from tests.rig.processes import is_alive
from tests.rig.programs import ROOT
from tests.rig.release import RELEASE
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript
from tests.rig.waiting import wait_until

pytestmark = pytest.mark.slow

LAYERS = ("store", "ingest", "restore", "publish", "cli")
ONE, TWO = (f"{digit * 8}-0000-4000-8000-000000000000" for digit in "12")
# In this order, each finds what the earlier ones left. `~` is the machine's home.
SCRIPT = """
document
document status
document sources
document import ~/import.json
list --all
show 1111
show 1111 --at HEAD
search pool
search pool --tools
log
log 1111
diff 1111
stats
stats --by model
export 1111 --output ~/one.md
document catch-up
document publish --to ~/vault
document inbox --into ~/memory
document startup status
profile set work --kind codex
profile show work
profile list
profile remove work
install --dry-run
ps --all
snapshot status
snapshot list
snapshot auto status
save 1111 --store ~/bundles
list --all --store ~/bundles
reindex --store ~/bundles
restore 1111 --into ~/vault --dry-run
remote add origin ~/remote
remote list
sync
verify
verify --remote origin
gc
redact
erase 2222 --dry-run
erase 2222 --yes
remote remove origin
!show nothing
!show 1111 --at ffffff
!list --no-such-option
!list --since never
!no-such-command
!profile show nothing
!remote remove nothing
!document import ~/missing.json
!snapshot restore nothing
!restore 0123456789ab --store ~/bundles
!erase 1111
"""


@pytest.fixture
def python(released):
    return Path(released).with_name("python")


def released_page(name):
    command = ["git", "show", f"{RELEASE}:docs/{name}"]
    return subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout.decode()


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", page, re.DOTALL)[1]


def output_of(home, *command, **options):
    done = home.run(*command, **options)
    assert done.status == 0, done.err
    return done.out


def test_commands_and_flags_remain(home, python):
    script = Path(__file__).with_name("describe_commands.py")
    old, new = (
        json.loads(output_of(home, each, "-P", script)) for each in (python, sys.executable)
    )
    assert old["groups"].items() <= new["groups"].items()
    assert {name.split()[0] for name in old["commands"]} == RESERVED
    for name, was in old["commands"].items():
        now = new["commands"][name]
        assert {key for key in now if now[key]["required"]} <= {
            k for k in was if was[k]["required"]
        }
        for key, facts in was.items():
            assert key in now, f"cly {name} {key}"
            assert now[key]["is_flag"] == facts["is_flag"], f"cly {name} {key}"
            assert now[key]["repeats"] >= facts["repeats"], f"cly {name} {key}"
            assert {*facts["choices"]} <= {*(now[key]["choices"] or facts["choices"])}


def shapes(value, path=""):
    """Return the path and type of each value in a JSON document. A null fits any type."""
    kind = "number" if type(value) in (int, float) else type(value).__name__
    found = {path} | ({f"{path}: {kind}"} if value is not None else set())
    if isinstance(value, dict):
        found.update(*(shapes(each, f"{path}.{key}") for key, each in value.items()))
    if isinstance(value, list):
        found.update(*(shapes(each, f"{path}[]") for each in value))
    return found


def hold_conversations(home):
    project = home / "code/api"
    project.mkdir(parents=True)
    ClaudeTranscript(home, ONE, project).turn("Why is the pool slow?", "A lock.").tool("pool: ok")
    CodexTranscript(home, TWO, project).turn("Fix the pool", "Done.")
    messages = [{"role": "user", "content": "Imported."}]
    home.write("import.json", json.dumps({"agent": "x", "session_id": "i", "messages": messages}))
    (home / "vault").mkdir()
    FakeSystemctl(home)


def test_json_keys_statuses_and_error_codes_remain(tmp_path, released):
    old, new = (Device(tmp_path / name) for name in ("old", "new"))
    for home in (old, new):
        hold_conversations(home)
    for line in SCRIPT.strip().splitlines():
        results = []
        for home, program in ((old, released), (new, CLY)):
            words = shlex.split(line.lstrip("!").replace("~", str(home.path)))
            done = home.cly("--json", *words, program=program, status=None)
            results.append((done.status, json.loads(done.out)))
        (was_status, was), (status, now) = results
        assert was["ok"] != line.startswith("!"), (line, was)
        envelope = ("schema", "ok", "command", "code")
        assert [status, *map(now.get, envelope)] == [was_status, *map(was.get, envelope)], line
        assert not shapes(was) - shapes(now), line


def test_every_documented_error_code_is_still_raised():
    def codes(page):
        cells = re.findall(r"^\| (`.*?) \| [\d–][^|]{0,8}\|", page, re.MULTILINE)
        return set(re.findall(r"`([a-z-]+)`", " ".join(cells)))

    old = codes(released_page("scripting.md"))
    assert {"usage", "format-too-new", "session-not-found"} <= old
    sources = (path for top in LAYERS for path in (ROOT / top).rglob("*.py"))
    source = "".join(path.read_text() for path in sources)
    spelled = {re.sub("^.+(?=-extra-missing)", "{extra}", code) for code in old}
    assert not {code for code in spelled if f'"{code}"' not in source}
    assert not old - codes((ROOT / "docs/scripting.md").read_text())


def test_the_documented_python_runs(tmp_path, python):
    """The release's own examples: the API, and a reader that is installed as a plug-in."""
    readers, printed = released_page("readers.md"), []
    for name, program in (("old", python), ("new", sys.executable)):
        home = Device(tmp_path / name)
        ClaudeTranscript(home, ONE).turn("Is the connection pool slow?", "Yes.")
        home.write(".notebot/chats/n1.jsonl", block(readers, "json"))
        home.write("site/cly_notebot.py", block(readers, "python"))
        home.write("site/notebot-1.dist-info/METADATA", "Name: notebot\nVersion: 1\n")
        entry = "[cly.readers]\nnotebot = cly_notebot:NotebotReader\n"
        home.write("site/notebot-1.dist-info/entry_points.txt", entry)
        home.env["PYTHONPATH"] = str(home / "site")
        script = block(released_page("architecture.md"), "python") + _REST_OF_THE_API
        printed.append(output_of(home, program, home.write("example.py", script)))
    assert "Is the connection pool slow?" in printed[0]
    assert "['Hello', 'Hi.']" in printed[0]
    assert printed[1] == printed[0]


_REST_OF_THE_API = """
    from cly.cli.main import main
    from cly.ingest import database, layout, parsing, reader
    from cly.store.errors import ClyError

    database.listing, database.snapshot, database.json_lines, reader.Reader, reader.Parser
    parsing.BaseParser.hold, parsing.BaseParser.extend, parsing.BaseParser.document
    print([each.status for each in capture(library, Request()).sessions])
    entry = Library(library.root).find("notebot:n1")
    print(entry.name, entry.revision, [message.content for message in library.messages(entry)])
    print([(m.id, m.role, m.time, m.quarantine) for m in library.messages(entry)])
    print(b"".join(library.native(entry, entry.session.native[0].name)))
    try:
        library.find("nothing")
    except ClyError as error:
        print(error.code, bool(error.message), bool(error.hint))
"""


def upgrade_in_place(home, released):
    """Point the release's files at this checkout, as if it were installed over the release."""
    old, new = str(Path(released).resolve().parent), str(Path(CLY).parent)
    files = [home / ".claude/settings.json", *home.path.glob(".config/systemd/user/*.service")]
    for path in files:
        text = path.read_text().replace(str(Path(released).parent), old)
        if old in text:
            path.write_text(text.replace(old, new))
            yield path.name


def test_the_releases_hooks_record_a_run_and_can_be_uninstalled(home, released):
    session = ClaudeTranscript(home, ONE, home / "code/api").turn("Hello", "Hi.")
    settings = home.write(".claude/settings.json", '{"model": "opus"}\n')
    with Desk(home) as desk:
        home.cly("install", "--agent", "claude", program=released)
        assert list(upgrade_in_place(home, released)) == ["settings.json"]
        (group,) = json.loads(settings.read_text())["hooks"]["SessionStart"]
        event = {"hook_event_name": "SessionStart", "session_id": ONE, "source": "startup"}
        event |= {"cwd": str(home / "code/api"), "transcript_path": str(session.path)}
        hook = (group["hooks"][0]["command"], json.dumps(event))
        call = "import subprocess; subprocess.run({!r}, shell=True, text=True, input={!r})"
        desk.spawn(home / "bin/claude", env={"PREPARE": call.format(*hook)}, terminal=True)
        assert [run["session_id"] for run in home.json("ps")["sessions"]] == [ONE]
    home.cly("install", "--agent", "claude")
    assert settings.read_text().count("hook claude") == 2, "one for the start, one for the end"
    home.cly("uninstall")
    assert json.loads(settings.read_text()) == {"model": "opus"}


def test_the_releases_login_files_start_this_version(home, released):
    FakeSystemctl(home)
    home.env["CLY_LAUNCHER"] = "true {cmd}"
    ClaudeTranscript(home, ONE).turn("Hello", "Hi.")
    try:
        home.cly("install", "--login", "--agent", "claude", program=released)
        home.cly("document", "startup", "enable", program=released)
        home.cly("snapshot", "auto", "enable", program=released)
        units = {name for name in upgrade_in_place(home, released) if name.endswith(".service")}
        assert units == {f"cly-{name}.service" for name in ("recover", "collector", "snapshot")}
        folder = home / ".config/systemd/user"
        for command, variables in [login_command(folder / unit) for unit in sorted(units)]:
            done = home.run(*command, env=variables)
            assert done.status == 0, (command, done.err)
        assert [path.name for path in folder.glob("*.service")] == ["cly-service.service"]
        wait_until(home.sessions, "the collector to capture")
        assert home.json("document", "startup", "status")["enabled"]
        home.cly("document", "startup", "disable")
        home.cly("uninstall")
    finally:
        home.cly("document", "stop", status=None)
        home.cly("snapshot", "auto", "disable", status=None)
    assert not list(home.path.glob(".config/systemd/user/*.service"))


def test_the_releases_running_services_become_one_without_a_gap(home, released):
    FakeSystemctl(home)
    transcript = ClaudeTranscript(home, ONE).turn("Hello", "Hi.")
    (home / ".claude").rename(home / "store")
    store = {"CLAUDE_CONFIG_DIR": str(home / "store")}
    try:
        for line in (
            f"remote add origin {home / 'remote'}",
            "document start --interval 1 --sync",
            "document startup enable --interval 600",
            "snapshot auto enable --interval 300 --no-restore-on-login",
        ):
            home.cly(*line.split(), program=released, env=store)
        old = psutil.Process(home.json("document", "status")["collector"]["pid"])
        checkpoints = psutil.Process(home.json("snapshot", "auto")["worker"]["pid"])
        assert home.json("document", "startup")["enabled"]

        home.cly("install", "--login", "--agent", "codex")  # Any switch will do, in any shell.

        new = home.json("document", "status")["collector"]
        assert not is_alive(old)
        assert not is_alive(checkpoints)
        assert home.json("snapshot", "auto")["worker"]["pid"] == new["pid"]
        stopped = (home.state / "workers/collector.log").read_text().splitlines()[-1].split()
        assert stopped[1] == "Stopped."
        assert new["started"] <= stopped[0]
        saved = tomllib.loads((home / ".config/cly/config.toml").read_text())["service"]
        assert saved == {"collect": True, "interval": 600, "sync": True, "offer_recovery": True} | {
            "checkpoint": True,
            "checkpoint_interval": 300,
            "restore_on_login": False,
        }
        transcript.path = home / "store" / transcript.path.relative_to(home / ".claude")
        transcript.user("Later")
        wait_until(lambda: home.sessions() and len(home.prose(ONE)) == 3, "the next capture")
        [unit] = home.path.glob(".config/systemd/user/*.service")
        assert store.items() <= login_command(unit)[1].items()
        home.cly("document", "stop")
        assert run_login(home, unit).status == 0
        assert home.json("document", "status")["collector"]["interval"] == 600
    finally:
        home.cly("document", "stop", status=None)
        home.cly("snapshot", "auto", "disable", status=None)


def test_what_the_release_left_on_a_machine_is_taken_over(home, released):
    """With its caches, config file and receipts, which the frozen fixtures only partly hold."""
    home = Device(home.path)
    hold_conversations(home)
    for line in (
        "document",
        "search pool --tools",
        "profile set work --kind codex --flags=--search",
        f"document publish --to {home / 'vault'}",
        f"document inbox --into {home / 'memory'}",
        f"remote add origin {home / 'remote'} --encrypt",
        "sync",
    ):
        home.cly(*shlex.split(line), program=released)
    home.talk("Something new")
    assert home.prompts() == {"Why is the pool slow?", "Fix the pool", "Something new"}
    assert home.do("search", "pool", "--tools")["hits"]
    assert "--search" in json.dumps(home.do("profile", "show", "work"))
    assert home.do("document", "status")["pending"]["publications"] == 1
    assert len(home.do("document", "inbox", "--into", home / "memory")["entries"]) == 1
    home.sync()
    home.do("verify")
    home.do("verify", "--remote", "origin")
    assert (home.library / ".cache/catalog-1.sqlite").exists()
    home.do("gc")
    assert [path.name for path in home.library.glob(".cache/catalog-*.sqlite")] == [catalog.FILE]
