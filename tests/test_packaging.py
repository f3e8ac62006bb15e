"""What is shipped: the wheel's content, and clean installs outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from tests.rig.embedding import model_folder, use_model
from tests.rig.programs import ROOT, TOOLS, require, source_files, unavailable
from tests.rig.stores import sftp_server  # noqa: F401

SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
_CLASSIFIER = "Programming Language :: Python :: "
VERSIONS = [
    line.removeprefix(_CLASSIFIER)
    for line in SETTINGS["project"]["classifiers"]
    if line.startswith(f"{_CLASSIFIER}3.")
]
OLDEST, NEWEST = VERSIONS[0], VERSIONS[-1]
EXTRAS = {  # The module that each brings, and a URL that needs it.
    "s3": ("s3fs", "s3://bucket/cly"),
    "sftp": ("sshfs", "sftp://127.0.0.1:9/cly"),
    "gcs": ("gcsfs", "gs://bucket/cly"),
    "azure": ("adlfs", "az://container/cly"),
}

# Installers keep the developer's environment, which says where the package index is.
_OUTER_ENVIRONMENT = {**os.environ}
# Each Python process of an install under test starts with this, and can reach only loopback.
_LOOPBACK_ONLY = """
import os, sys
def refuse(event, arguments):
    host = "127.0.0.1"
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    if host not in ("127.0.0.1", "::1", "localhost", None):
        print(host, file=open(os.path.expanduser("~/outside-hosts"), "a"))
        raise PermissionError(f"{host} is not loopback")
sys.addaudithook(refuse)
"""
_IMPORT_EVERYTHING = """
import cly, importlib.util, pkgutil, sys
for module in pkgutil.walk_packages(cly.__path__, "cly."):
    if module.name != "cly.store.remotes.ssh_options":  # Only the sftp extra loads it.
        assert importlib.import_module(module.name).__file__.startswith(sys.prefix)
assert not any(map(importlib.util.find_spec, ["store", "ingest", "cli", "tests"]))
"""
# Loads the store's library and makes no request.
_OPEN_STORE = "import sys; from cly.store.remotes.storage import Storage; Storage.open(sys.argv[1])"


def call(*command, cwd=None):
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, env=_OUTER_ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def uv(*arguments):
    call(require("uv"), "--no-python-downloads", *arguments)


def python_of(version):
    if sys.version.startswith(f"{version}."):
        return sys.executable
    found = shutil.which("python", path=TOOLS / f"python{version}/bin")
    return found or unavailable(f"Python {version} is not in .tools; .ci/run shows how to get it")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The work tree as it is now, without what git ignores, as a repository of its own."""
    copy = tmp_path_factory.mktemp("repository")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, env=_OUTER_ENVIRONMENT).split(b"\0"):
        if (source := ROOT / os.fsdecode(name)).is_file():
            target = copy / source.relative_to(ROOT)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--no-verify", "-m", "All"]):
        call(*git, *words, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built from the source distribution, so that this is shown to be complete too."""
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, repository)
    [path] = folder.glob("*-py3-none-any.whl")
    return path


class Install:
    """A new environment, whose `cly` is the only one on the home's PATH."""

    def __init__(self, home, version, source):
        self.home, self._source, self._folder = home, source, home.path.with_name("environment")
        self.python = self._folder / "bin/python"
        uv("venv", "--python", python_of(version), self._folder)
        [self.site] = self._folder.glob("lib/*/site-packages")
        (self.site / "loopback_only.py").write_text(_LOOPBACK_ONLY)
        (self.site / "loopback_only.pth").write_text("import loopback_only\n")
        home.env["PATH"] = os.pathsep.join([str(self._folder / "bin"), os.defpath])

    def take(self, *extras):
        """Leave exactly cly and these extras installed."""
        name = f"cly-archive[{','.join(extras)}]" if extras else "cly-archive"
        uv("pip", "install", "--exact", "--python", self.python, f"{name} @ {self._source}")

    def execute(self, code, *arguments):
        done = self.home.run(self.python, "-c", code, *arguments)
        assert done.status == 0, done.err

    def cly(self, *arguments, env=None):
        done = self.home.run("cly", "--json", *arguments, env=env)
        assert done.err == ""
        return json.loads(done.out)

    def do(self, *arguments, **options):
        document = self.cly(*arguments, **options)
        assert document["ok"], document
        return document


def do_the_main_job(install):
    home = install.home
    expected = home.add_sample("claude") + home.add_sample("codex")
    assert len(install.do("document")["sessions"]) == len(expected)
    name = install.do("search", "connection", "pool")["hits"][0]["session_id"]
    session = install.do("show", name)["session"]
    assert "connection pool" in session["messages"][0]["content"]
    install.do("export", name, "--format", "html", "--output", "page.html")
    assert "connection pool" in (home / "page.html").read_text()
    ref = install.do("save", name)["ref"]
    assert install.do("restore", ref, "--new-id", "--into", home.path)["sessions"][0]["path"]
    assert_syncs(install, "folder", home / "remote", "--encrypt")
    install.do("verify")
    home.fsck()


def assert_syncs(install, name, url, *options):
    """An empty library gets every session back."""
    install.do("remote", "add", name, url, *options)
    install.do("sync", name)
    empty = {f"CLY_{part}_HOME": f"{install.home / name}/{part}" for part in ("LIBRARY", "STATE")}
    install.do("sync", name, "--pull", env=empty)
    ours, theirs = (install.do("list", "--all", "--no-refresh", env=e) for e in (None, empty))
    assert ours["sessions"] and ours == theirs


def assert_asks_for_extras(install, but=None):
    for extra, (module, url) in EXTRAS.items():
        assert (install.site / module).exists() == (extra == but)
        if extra != but:
            refusal = install.cly("list", "--remote", "--store", url)
            assert refusal["code"] == f"{extra}-extra-missing"
            assert f"[{extra}]" in refusal["hint"]


def test_every_folder_of_source_is_a_package():
    folders = {path.parent.relative_to(ROOT) for path in source_files() if path.suffix == ".py"}
    assert all((ROOT / folder / "__init__.py").exists() for folder in folders)


def test_the_supported_versions_are_the_tested_ones():
    assert SETTINGS["project"]["requires-python"] == f">={OLDEST}"
    assert f"for version in {OLDEST} {NEWEST};" in (ROOT / ".ci/run").read_text()
    assert set(SETTINGS["project"]["optional-dependencies"]) == {*EXTRAS, "meaning", "dev"}


@pytest.mark.slow
def test_works_without_the_packages_that_some_platforms_lack(home):
    lines = SETTINGS["project"]["dependencies"]
    for name in [line.partition(">")[0] for line in lines if ";" in line]:
        home.write(f"absent/{name}.py", "raise ImportError")
    home.env["PYTHONPATH"] = str(home / "absent")
    expected = home.add_sample("claude")
    assert len(home.json("document")["sessions"]) == len(expected)
    home.cly("remote", "add", "plain", home / "plain")
    home.cly("sync")
    home.fsck()
    refusal = home.json("remote", "add", "sealed", home / "sealed", "--encrypt", status=1)
    assert refusal["code"] == "encryption-unavailable"


@pytest.mark.slow
def test_wheel_holds_the_source_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
        assert any(name.endswith("/LICENSE") for name in archive.namelist())
    assert names == {f"cly/{path.relative_to(ROOT).as_posix()}" for path in source_files()}


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("version", [OLDEST, NEWEST])
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_clean_install(origin, version, home, wheel, repository, s3, sftp_server):  # noqa: F811
    source = wheel.as_uri() if origin == "wheel" else f"git+{repository.as_uri()}"
    install = Install(home, version, source)
    install.take()
    install.execute(_IMPORT_EVERYTHING)
    do_the_main_job(install)
    assert_asks_for_extras(install)
    sftp_server.connect(home)
    servers = {"s3": f"{s3.url}/cly", "sftp": sftp_server.url(home / "served")}
    for extra, (_, url) in EXTRAS.items():
        install.take(extra)
        assert_asks_for_extras(install, but=extra)
        install.do("search", "pool")
        if extra in servers:
            assert_syncs(install, extra, servers[extra])
        else:
            install.execute(_OPEN_STORE, url)
    use_model(home, model_folder())
    assert install.cly("embed")["code"] == "meaning-extra-missing"
    if version == OLDEST:  # onnxruntime has no wheel for the newest.
        install.take("meaning")
        assert install.do("embed")["added"]
    assert not (home / "outside-hosts").exists()
