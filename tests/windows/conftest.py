import pytest

from tests.rig.wine import WindowsHome, Wine


@pytest.fixture(scope="session")
def wine(tmp_path_factory):
    with Wine(tmp_path_factory.mktemp("wine")) as wine:
        yield wine


@pytest.fixture
def windows(tmp_path, wine, fault_log):
    return WindowsHome(tmp_path / "Zoë Smith", wine)
