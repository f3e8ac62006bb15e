import pytest

from tests.rig.para_write import ParaWrite
from tests.rig.stores import place, seaweedfs_server, sftp_server  # noqa: F401


@pytest.fixture
def writer(home):
    return ParaWrite(home)
