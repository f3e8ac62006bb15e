import pytest

from tests.rig.stores import (  # noqa: F401
    Place,
    git_ssh_server,
    gitea_server,
    place,
    seaweedfs_server,
    sftp_server,
)
from tests.rig.teams import Team


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path, Place(str(tmp_path / "share"), tmp_path / "share"))
