"""Every test runs under a throwaway HOME, in this process and in those that it starts."""

import os
import signal
import uuid

import pytest

from cly.ingest.agents.catalog import CATALOG
from tests.rig.agents import Agents
from tests.rig.desk import Desk
from tests.rig.home import Home
from tests.rig.model import Model
from tests.rig.past import Past
from tests.rig.release import install_release
from tests.rig.s3 import S3Server
from tests.rig.tmux import Tmux

_STEERING = ("CLY_", "XDG_", "AWS_", "LOCHY_", "TMUX")
_STEERING += tuple(name for each in CATALOG.values() for name in (*each.prefixes, *each.variables))


@pytest.fixture(autouse=True)
def fault_log(tmp_path_factory, monkeypatch):
    """Fail the test if any cly that it started, however indirectly, failed with `internal`."""
    log = tmp_path_factory.getbasetemp() / f"faults-{uuid.uuid4().hex}.log"
    for name in list(os.environ):
        if name.startswith(_STEERING):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CLY_FAULT_LOG", str(log))
    yield log
    if log.exists():
        pytest.fail(f"cly failed with `internal`:\n{log.read_text()}", pytrace=False)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, fault_log):
    home = Home(tmp_path / "home")
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)
    return home


@pytest.fixture
def other_home(tmp_path):
    """A second machine."""
    return Home(tmp_path / "elsewhere")


@pytest.fixture
def model():
    with Model() as model:
        yield model


@pytest.fixture
def agents(home, model):
    with Agents(home, model) as agents:
        yield agents


@pytest.fixture
def other_agents(other_home, model):
    with Agents(other_home, model) as agents:
        yield agents


@pytest.fixture
def tmux(home):
    with Tmux(home) as tmux:
        yield tmux


@pytest.fixture(scope="session")
def s3_server():
    with S3Server() as server:
        yield server


@pytest.fixture
def s3(s3_server, home, monkeypatch):
    """A new bucket, which `home` and this process reach."""
    bucket = s3_server.new_bucket()
    bucket.connect(home)
    for name, value in bucket.env.items():
        monkeypatch.setenv(name, value)
    return bucket


@pytest.fixture
def desk(home):
    with Desk(home) as desk:
        yield desk


@pytest.fixture
def past(home):
    return Past(home)


@pytest.fixture(scope="session")
def released():
    """The last release's `cly`, for `home.cly(..., program=released)`."""
    return install_release()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Only a test that drives a real agent gets a second try: those have races of their own."""
    for item in items:
        fixtures = set(item.fixturenames)
        if fixtures & {"agents", "other_agents"} or item.get_closest_marker("real_agent"):
            item.add_marker(pytest.mark.slow)
            item.add_marker(pytest.mark.flaky(reruns=1))
        if "released" in fixtures:
            item.add_marker(pytest.mark.slow)


def pytest_configure():
    """Under nohup, every process that a test starts would be deaf to a hang-up."""
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
