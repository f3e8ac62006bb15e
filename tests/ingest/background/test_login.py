import json
import plistlib
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from cly.ingest.background.login import registry
from cly.ingest.background.login.service import Launch
from cly.ingest.background.login.systemd import Systemd
from cly.ingest.background.login.xdg_autostart import XdgAutostart
from cly.store.errors import ClyError
from cly.store.system import files
from tests.rig.login import login_command
from tests.rig.programs import find
from tests.rig.waiting import wait_until

AWKWARD = "a b 100% $HOME `x` \\ é ' ;"
JOB = registry.LoginJob("trial", "cly trial", ("document", "start", AWKWARD))


@pytest.fixture(params=registry.SERVICES, ids=lambda service: service.name)
def service(request, systemctl, monkeypatch):
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform=sys.platform))  # The disk is real.
    monkeypatch.setattr(registry.sys, "platform", request.param.platform)
    if request.param.name == "xdg-autostart":
        systemctl.refuse("all")
    return request.param


def test_every_service_turns_on_and_off_repeatably(service, home, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", "~/second-account")
    monkeypatch.setenv("CLY_PASSPHRASE", "never written")
    planned = registry.enable(JOB, dry_run=True)
    assert not registry.status("trial").enabled

    assert registry.enable(JOB) == registry.enable(JOB) == registry.status("trial") == planned
    path = Path(planned.path)
    assert planned.service == service.name
    assert path.is_relative_to(home.path)
    assert str(home / "second-account") in path.read_text()
    assert "never written" not in path.read_text()

    assert registry.disable("trial", dry_run=True) == registry.disable("trial") == [str(path)]
    assert registry.disable("trial") == []
    assert not registry.status("trial").enabled
    assert not list(home.path.rglob("cly*trial*"))


def test_arguments_arrive_intact(service, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", f"/{AWKWARD}")
    path = Path(registry.enable(JOB).path)
    launch = registry.read(JOB.name)
    assert launch.command[-3:] == JOB.arguments
    assert launch.environment["CODEX_HOME"] == f"/{AWKWARD}"
    if service.name == "launchd":
        agent = plistlib.loads(path.read_bytes())
        assert agent["RunAtLoad"]
        assert agent["ProgramArguments"][-3:] == list(JOB.arguments)
    elif service.name == "windows-startup":
        assert path.read_bytes().endswith(f'"start" "{AWKWARD.replace("%", "%%")}"\r\n'.encode())
    else:
        assert login_command(path)[0][-3:] == list(JOB.arguments)


def test_a_job_with_windows_moves_to_autostart_on_a_desktop(home, monkeypatch, systemctl):
    job = registry.LoginJob("trial", "cly trial", ("recover",), graphical=True)
    unit = Path(registry.enable(job).path)
    assert "--user enable cly-trial.service" in systemctl.calls()
    monkeypatch.setenv("DISPLAY", ":99")

    entry = Path(registry.enable(job).path)

    assert (entry.name, unit.exists()) == ("cly-trial.desktop", False)
    entry.write_text(entry.read_text() + "Hidden=true\n")
    assert not registry.status("trial").enabled


def test_a_refusal_by_systemd_is_reported_and_leaves_no_unit(systemctl):
    systemctl.refuse("enable")
    with pytest.raises(ClyError, match="Failed to connect to bus"):
        registry.enable(JOB)
    assert registry.status("trial") == registry.LoginStatus(False)


def test_a_line_break_cannot_add_to_a_service_file(monkeypatch):
    monkeypatch.setenv("CODEX_HOME", "/a\nExecStartPre=/bin/false")
    with pytest.raises(ClyError, match="control character"):
        registry.enable(JOB)


def recorder(home):
    script = "import json,os,sys; json.dump([sys.argv[1], os.environ['WHERE']], open('seen', 'w'))"
    word = AWKWARD + '"'
    return Launch("trial", "trial", (sys.executable, "-c", script, word), {"WHERE": word}), word


@pytest.mark.skipif(not find("gio"), reason="GLib's gio is not installed")
def test_glib_runs_the_autostart_entry_as_written(home):
    launch, word = recorder(home)
    entry = home.write("trial.desktop", XdgAutostart().render(launch))
    assert home.run(find("gio"), "launch", entry).status == 0
    seen = wait_until(lambda: (home / "seen").exists() and (home / "seen").read_text(), "the run")
    assert json.loads(seen) == [word, word]


@pytest.mark.skipif(not find("systemd-analyze"), reason="systemd-analyze is not installed")
def test_systemd_parses_the_unit_without_complaint(home):
    unit = home.write("cly-trial.service", Systemd().render(recorder(home)[0]))
    runtime = {"XDG_RUNTIME_DIR": str(home.path)}
    result = home.run(find("systemd-analyze"), "--user", "verify", unit, env=runtime)
    assert "cly-trial" not in result.err
    if result.status:
        pytest.skip(f"systemd-analyze cannot work here: {result.err}")
