"""Fixtures for every kind of store. Import the ones you need into a conftest.py."""

import pytest

from tests.rig.clouds import Azurite, GoogleEmulator, use_environment
from tests.rig.git_hosts import BareRepository, Gitea, GitOverSsh
from tests.rig.seaweedfs import SeaweedServer
from tests.rig.sftp import SftpServer

slow = pytest.mark.slow
KINDS = ["folder", *(pytest.param(kind, marks=slow) for kind in ("moto", "seaweedfs", "sftp"))]
GIT_KINDS = ["git", *(pytest.param(kind, marks=slow) for kind in ("git-ssh", "gitea"))]
EVERY_KIND = [*KINDS, "git", *(pytest.param(kind, marks=slow) for kind in ("gcs", "azure"))]


class Place:
    """An empty store: its `url`, and its files as the server has them."""

    def __init__(self, url, folder=None, bucket=None, server=None):
        self.url, self.folder, self.bucket, self._server = url, folder, bucket, server or bucket

    def connect(self, home):
        if self._server:
            self._server.connect(home)

    def files(self):
        if self.bucket:
            return {key.partition("/")[2]: self.bucket.read(key) for key in self.bucket.keys()}  # noqa: SIM118
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        return {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture(scope="session")
def seaweedfs_server(tmp_path_factory):
    with SeaweedServer(tmp_path_factory.mktemp("seaweedfs")) as server:
        yield server


@pytest.fixture(scope="session")
def sftp_server(tmp_path_factory):
    with SftpServer(tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture(scope="session")
def gcs_server(tmp_path_factory):
    with GoogleEmulator(tmp_path_factory.mktemp("gcs")) as server:
        yield server


@pytest.fixture(scope="session")
def azure_server(tmp_path_factory):
    with Azurite(tmp_path_factory.mktemp("azurite")) as server:
        yield server


@pytest.fixture(scope="session")
def git_ssh_server(tmp_path_factory):
    with GitOverSsh(tmp_path_factory.mktemp("git-sshd")) as server:
        yield server


@pytest.fixture(scope="session")
def gitea_server(tmp_path_factory):
    with Gitea(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture(params=KINDS)
def place(request, tmp_path, home, monkeypatch):
    """Reached by `home` and by this process. Narrow it with `parametrize(..., indirect=True)`."""
    folder = tmp_path / "store"
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    if request.param == "folder":
        place = Place(str(folder), folder)
    elif request.param == "git":
        place = BareRepository(tmp_path / "store.git")
    elif request.param in ("git-ssh", "gitea"):
        server = request.getfixturevalue(f"{request.param.replace('-', '_')}_server")
        place = server.new_repository()
        use_environment(monkeypatch, place.env)
    elif request.param == "sftp":
        server = request.getfixturevalue("sftp_server")
        place = Place(server.url(folder), folder, server=server)
    else:
        name = "s3_server" if request.param == "moto" else f"{request.param}_server"
        bucket = request.getfixturevalue(name).new_bucket()
        place = Place(f"{bucket.url}/store", bucket=bucket)
        use_environment(monkeypatch, bucket.env)
    place.connect(home)
    return place
