"""Windows' own CPython and wheels under Wine, with cly in a virtual environment."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import PureWindowsPath

from cly.store.system.locks import locked
from tests.rig.home import WINDOWS_FOLDERS, Home
from tests.rig.programs import LAYERS, ROOT, TOOLS, require, unavailable

BASE = TOOLS / "windows-python"
_OUTER_ENVIRONMENT = dict(os.environ)  # It says how to reach the package index.
# The `cly.exe` that pip would write, made by the pip that Python carries.
_MAKE_ENVIRONMENT = """
import ensurepip, pathlib, sys, venv
venv.create(sys.argv[1], system_site_packages=True)
sys.path += map(str, pathlib.Path(ensurepip.__file__).parent.glob("_bundled/pip-*.whl"))
from pip._vendor.distlib.scripts import ScriptMaker
maker = ScriptMaker(None, sys.argv[1] + "/Scripts")
maker.executable, maker.variants = sys.argv[1] + "\\\\Scripts\\\\python.exe", {""}
maker.make("cly = cly.cli.main:main")
"""
# Wine chooses the user's folders itself. The other lines make up for calls that Microsoft
# documents and Wine 8 lacks: VariantToString, PssCaptureSnapshot and WTSSessionInfo, in that order.
_STARTUP = """
import os, sys
os.environ.update({places})
os.environ.pop("HOME", None)
sys.modules["_wmi"] = None
os.getppid = lambda: __import__("psutil").Process().ppid()
if os.path.isdir(os.path.join(sys.prefix, "Lib/site-packages/cly")):
    from cly.store.system import windows_process
    windows_process.logon_time = lambda pid: 1
"""


def on_windows(path):
    """Return the name that Wine gives to an absolute path of this machine."""
    return str(PureWindowsPath("Z:", path))


def install_wheels():
    """Give Windows' Python the wheels that pyproject.toml asks for."""
    if not (BASE / "python.exe").exists():
        unavailable("Windows' Python is not in .tools; .ci/run shows how to get it")
    project, stamp = ROOT / "pyproject.toml", BASE / "installed"
    digest = hashlib.sha256(project.read_bytes()).hexdigest()
    with locked(TOOLS / "windows.lock", wait=600, busy=TimeoutError(BASE)):
        if not stamp.exists() or stamp.read_text() != digest:
            command = [require("uv"), "pip", "install", "-q", "--python", sys.executable]
            command += ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", "3.12"]
            command += ["--only-binary", ":all:", "--target", BASE / "Lib/site-packages"]
            subprocess.run([*command, "-r", project], env=_OUTER_ENVIRONMENT, check=True)
            stamp.write_text(digest)


class Wine:
    """A throwaway installation of Wine. Its programs see only each other, and end with it."""

    def __init__(self, folder):
        self.program, self._server = require("wine"), require("wineserver")
        self._prefix, self._venv = folder / "prefix", folder / "venv"
        self.python, self.cly = (self._venv / f"Scripts/{name}.exe" for name in ("python", "cly"))
        self._home = Home(folder / "home")
        folders = [self._venv / "Scripts", BASE, BASE / "Library/bin"]
        self.env = {
            "WINEPREFIX": str(self._prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",  # Nothing is downloaded.
            "WINEPATH": ";".join(map(on_windows, folders)),
        }

    def __enter__(self):
        install_wheels()
        self._prefix.mkdir()
        try:
            self._call(self._server, "--persistent=300")
            self._call(self.program, "winecfg", "-v", "win10")
            python = [self.program, BASE / "python.exe", "-c"]
            made = self._home.run(*python, _MAKE_ENVIRONMENT, on_windows(self._venv), env=self.env)
            assert made.status == 0, made.err
            package = self._venv / "Lib/site-packages/cly"
            package.mkdir()
            for layer in LAYERS:
                (package / layer).symlink_to(ROOT / layer)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for option in ("--kill", "--wait"):
            subprocess.run([self._server, option], env=self._home.env | self.env)
        shutil.rmtree(self._prefix)  # It takes 700 MB.

    def has_library(self, name):
        return (self._prefix / "drive_c/windows/system32" / name).exists()

    def _call(self, *command):
        """Log to a file: Wine's services start with the first program, and would keep a pipe."""
        log = self._home / "log"
        with log.open("wb") as out:
            streams = {"stdin": subprocess.PIPE, "stdout": out, "stderr": out}
            done = subprocess.run(command, env=self._home.env | self.env, timeout=240, **streams)
        assert done.returncode == 0, log.read_text(errors="replace")


class WindowsHome(Home):
    """A home whose `cly` is Windows'. Git and the test itself look at it from outside."""

    def __init__(self, path, wine):
        super().__init__(path)
        self.wine = wine
        self.env |= wine.env | {"CLY_FAULT_LOG": on_windows(self.env["CLY_FAULT_LOG"])}
        places = {name: on_windows(self / folder) for name, folder in WINDOWS_FOLDERS.items()}
        site = self.write(".startup/sitecustomize.py", _STARTUP.format(places=places)).parent
        self.env["PYTHONPATH"] = on_windows(site)

    def command(self, *words):
        named = (on_windows(word) if isinstance(word, os.PathLike) else word for word in words)
        return [self.wine.program, *named]

    def cly(self, *arguments, **options):
        program, *words = self.command(self.wine.cly, *arguments)
        return super().cly(*words, program=program, **options)

    def start(self, *words):
        """Start a Windows program with pipes to talk through."""
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(self.command(*words), env=self.env, cwd=self.path, **pipes)
