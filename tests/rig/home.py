"""A throwaway machine: its own HOME and environment, and the installed `cly` command."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.rig.programs import require

CLY = shutil.which("cly", path=Path(sys.executable).parent)
SAMPLES = Path(__file__).parents[1] / "samples"
WINDOWS_FOLDERS = {"USERPROFILE": "", "APPDATA": "AppData/Roaming", "LOCALAPPDATA": "AppData/Local"}
_OUTER_PYTHONPATH = os.environ.get("PYTHONPATH", "")  # .ci/run puts tests/rig/no_fork there.


@dataclass
class Result:
    status: int
    out: str
    err: str


class Home:
    def __init__(self, path):
        path.mkdir(parents=True, exist_ok=True)
        self.path = path.resolve()
        self.library = self.path / ".local/share/cly/library"
        self.state = self.path / ".local/state/cly"
        self.env = {
            "HOME": str(self.path),
            "PATH": os.pathsep.join([str(Path(CLY).parent), os.defpath]),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "PYTHONPATH": _OUTER_PYTHONPATH,
            "CLY_FAULT_LOG": os.environ.get("CLY_FAULT_LOG", ""),
            "TMUX_TMPDIR": str(self.path),
            "CLY_NATIVE_DISCOVERY": "0",
            "CLY_UPKEEP": "0",  # No process outlives the command that a test ran.
            "GIT_CONFIG_NOSYSTEM": "1",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        if os.name == "nt":  # Windows ignores HOME, and its programs need the system's variables.
            self.env |= {name: os.environ[name] for name in ("SYSTEMROOT", "COMSPEC", "TEMP")}
            self.env |= {name: str(self / folder) for name, folder in WINDOWS_FOLDERS.items()}

    def __truediv__(self, relative):
        return self.path / relative

    def write(self, relative, content):
        path = self.path / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def provide(self, *programs):
        """Put these programs, and nothing that lies beside them, first on this home's PATH."""
        folder = self.path.with_name(f"{self.path.name}-programs")
        folder.mkdir(exist_ok=True)
        for name in programs:
            if not (folder / name).exists():
                (folder / name).symlink_to(require(name))
        if str(folder) not in self.env["PATH"].split(os.pathsep):
            self.env["PATH"] = os.pathsep.join([str(folder), self.env["PATH"]])

    def configure(self, toml):
        return self.write(".config/cly/config.toml", toml)

    def add_sample(self, name):
        """Copy in a store from tests/samples, and return what it is expected to hold."""
        shutil.copytree(SAMPLES / name / "home", self.path, dirs_exist_ok=True)
        return json.loads((SAMPLES / name / "expected.json").read_bytes())["sessions"]

    def run(self, *command, cwd=None, env=None, stdin=b"", timeout=240):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=cwd or self.path,
            env=self.env | (env or {}),
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            timeout=timeout,
        )
        out, err = (data.decode(errors="replace") for data in (done.stdout, done.stderr))
        # On a full disk, the fault log cannot be written.
        assert "This is a fault in cly" not in out + err, out + err
        return Result(done.returncode, out, err)

    def cly(self, *arguments, status=0, program=CLY, **options):
        """Run cly and check its exit status; `status=None` accepts any."""
        result = self.run(program, *arguments, **options)
        assert "Traceback" not in result.err, result.err
        assert status in (None, result.status), f"exit {result.status}\n{result.out}{result.err}"
        return result

    def json(self, *arguments, **options):
        result = self.cly("--json", *arguments, **options)
        document = json.loads(result.out)
        assert document["ok"] == (result.status == 0), document
        return document

    def sessions(self):
        return self.json("list", "--all", "--no-refresh")["sessions"]

    def prose(self, name, *options):
        session = self.json("show", name, "--no-refresh", *options)["session"]
        return [(message["role"], message["content"]) for message in session["messages"]]

    def git(self, *arguments):
        """Run real git in the library."""
        result = self.run("git", *arguments, cwd=self.library)
        assert result.status == 0, result.err
        return result.out.strip()

    def fsck(self):
        self.git("fsck", "--strict", "--full")

    def stored_text(self):
        """Every git object, reachable or not, and every file of the library."""
        files = (path for path in self.library.rglob("*") if path.is_file())
        on_disk = "".join(path.read_bytes().decode(errors="replace") for path in files)
        return self.git("cat-file", "--batch-all-objects", "--batch") + on_disk
