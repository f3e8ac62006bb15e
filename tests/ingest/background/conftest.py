import pytest

from tests.rig.login import FakeSystemctl


@pytest.fixture(autouse=True)
def systemctl(home, monkeypatch):
    fake = FakeSystemctl(home)
    monkeypatch.setenv("PATH", home.env["PATH"])
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    return fake


@pytest.fixture(autouse=True)
def no_collector_is_left(home):
    yield
    from cly.ingest.background.service import worker

    worker().stop()
