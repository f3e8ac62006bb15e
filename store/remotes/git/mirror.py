"""Cache on this machine the newest commit of a host's branch of files."""

import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from cly.store.config.locations import state_home
from cly.store.errors import ClyError
from cly.store.remotes.git.host import FILES, MAIN, Host
from cly.store.remotes.git.program import Git, GitFailed, create_repository
from cly.store.remotes.settings import Remote
from cly.store.system.files import write_atomic
from cly.store.system.locks import locked

_DRAFT = "refs/heads/draft"
_MOST_PACKS = 50
_WAIT_SECONDS = 600


class Blob(NamedTuple):
    oid: str
    size: int
    mode: str = "100644"


def mirror_folder(remote: Remote) -> Path:
    return Path(state_home(), "git-mirrors", remote.id)


class Mirror:
    """This is a shallow local copy of a git remote.

    From a shallow repository git sends only new files, even across a dropped history.
    """

    def __init__(self, remote: Remote) -> None:
        self._folder = mirror_folder(remote)
        # The files are encrypted or compressed already.
        self.git = Git(self._folder, "core.compression=0", "pack.compression=0", "pack.window=0")
        self._listed: tuple[str | None, dict[str, Blob]] = None, {}
        self._untidy = self._folder / "cly-untidy"

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other processes out. A mirror that git cannot use is thrown away."""
        busy = ClyError("Another cly command is using that git remote.", code="library-busy")
        with locked(self._folder.with_suffix(".lock"), wait=_WAIT_SECONDS, busy=busy):
            if not (self._folder / "HEAD").exists():
                create_repository(self._folder)
            for name in ("shallow", MAIN, _DRAFT):  # Of a git that was killed.
                (self._folder / f"{name}.lock").unlink(missing_ok=True)
            try:
                yield
                self._tidy()
            except GitFailed as error:
                shutil.rmtree(self._folder, ignore_errors=True)
                error.hint = f"Run the command again. {error.hint}"
                raise

    @property
    def tip(self) -> str | None:
        ref = self._folder / MAIN
        return ref.read_text("latin-1").strip() if ref.exists() else None

    def blobs(self) -> Mapping[str, Blob]:
        """Return the files of the tip, by path."""
        if (tip := self.tip) != self._listed[0]:
            found = {}
            listing = self.git.output("ls-tree", "-r", "-l", "-z", tip) if tip else ""
            for line in listing.split("\0")[:-1]:
                facts, _, path = line.partition("\t")
                mode, kind, oid, size = facts.split()
                if kind == "blob" and not size.isdigit():
                    raise GitFailed(f"The copy in {self._folder} is damaged.")
                found[path] = Blob(oid, int(size) if kind == "blob" else 0, mode)
            self._listed = tip, found
        return self._listed[1]

    def follow(self, host: Host, tip: str | None) -> None:
        """Bring the mirror to the commit that the host has, or to a later one."""
        if tip != self.tip:
            before = self.blobs()
            self._adopt(tip and host.fetch(self.git, FILES, "--depth=1"), before)

    def add(self, source: bytes | IO[bytes], size: int) -> Blob:
        oid = self.git.output("hash-object", "-w", "--no-filters", "--stdin", source=source)
        return Blob(oid.strip(), size)

    def copy(self, blob: Blob, sink: IO[bytes]) -> None:
        self.git.output("cat-file", "blob", blob.oid, sink=sink)

    def publish(self, host: Host, blobs: Mapping[str, Blob], *, forget: bool) -> bool:
        """Make these the host's files, unless it has moved on. `forget` drops their history."""
        before, tip = self.blobs(), self.tip
        lines = [f"reset {_DRAFT}", f"commit {_DRAFT}", "mark :1"]
        lines += [f"committer cly <cly@localhost> {int(time.time())} +0000", "data 7", "Update"]
        lines += [f"from {tip}", "deleteall"] if tip and not forget else []
        lines += [f"M {blob.mode} {blob.oid} {_quoted(path)}" for path, blob in blobs.items()]
        source = "\n".join([*lines, "", "get-mark :1", ""]).encode(errors="surrogateescape")
        commit = self.git.output("fast-import", "--quiet", "--force", source=source).strip()
        (self._folder / _DRAFT).unlink(missing_ok=True)
        if not host.move(self.git, FILES, tip, commit):
            return False
        self._listed = commit, dict(blobs)
        self._adopt(commit, before)
        return True

    def _adopt(self, tip: str | None, before: Mapping[str, Blob]) -> None:
        for name in ("shallow", MAIN):
            if tip:
                write_atomic(self._folder / name, f"{tip}\n".encode(), durable=False)
            else:
                (self._folder / name).unlink(missing_ok=True)
        has_many = len(list(self._folder.glob("objects/pack/*.pack"))) > _MOST_PACKS
        if has_many or before.keys() - self.blobs().keys():
            self._untidy.touch()

    def _tidy(self) -> None:
        """Remove what was deleted on the host, which may be text that someone has erased."""
        if self._untidy.exists():
            self.git.output("repack", "-a", "-d", "-q", "-n", "--no-write-bitmap-index")
            self.git.output("prune", "--expire=now")
            self._untidy.unlink()


def _quoted(path: str) -> str:
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
