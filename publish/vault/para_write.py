"""Write notes through the user's `para-write` program, and read the vault from its mount."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from cly.publish.program import Ended, run_program
from cly.publish.vault.folder import FolderVault
from cly.publish.vault.vault import NameKind, NoteChanged, NotVerified, Staged, Vault
from cly.store.errors import ClyError

_AGAIN = "Mend the writer or its connection, then run the command again."


class WriterTimeout(ClyError):
    code = "writer-timeout"


class WriterFailed(ClyError):
    code = "writer-failed"


class ParaWriteVault(Vault):
    is_direct = False

    def __init__(self, program: str, root: str, seconds: float) -> None:
        self._command = _command(program)
        self._mount = FolderVault(root)
        self._seconds = seconds
        self._check_can_fail = False
        if not self._mount.root.is_dir():
            raise ClyError(
                f"The vault {self._mount.root} does not exist.",
                hint="Mount it, or correct --vault-root.",
                code="vault-unavailable",
            )

    def listing(self, folder: str) -> Mapping[str, NameKind]:
        return self._mount.listing(folder)

    def read(self, path: str) -> bytes | None:
        return self._mount.read(path)

    def prepare(self, draft: Staged, path: str) -> bytes:
        if not self._prepares:
            return draft.data
        with tempfile.TemporaryDirectory(dir=draft.file.parent) as folder:
            output = Path(folder, "prepared.md")
            ended = self._run(draft, "--prepare", draft.file, path, output)
            data = output.read_bytes() if output.is_file() else b""
        if ended.status or not data.strip():
            cause = ended.complaint() if ended.status else "it gave no note"
            raise WriterFailed(f"The writer could not prepare {path}: {cause}.", hint=_AGAIN)
        return data

    def upload(self, note: Staged, path: str, replacing: bytes | None) -> None:
        if self.read(path) != replacing:
            raise NoteChanged(path)
        ended = self._run(note, note.file, path)
        if ended.status:
            raise WriterFailed(f"The writer failed on {path}: {ended.complaint()}.", hint=_AGAIN)

    def check(self, note: Staged, path: str) -> None:
        ended = self._run(note, "--check", path, note.file)
        if ended.status:
            raise NotVerified(path, f"the writer's check said: {ended.complaint()}")
        if not self._check_can_fail and self.read(path) != note.data:
            self._distrust_check(note, path)

    def _distrust_check(self, note: Staged, path: str) -> None:
        """Test the writer's check on bytes that it never got.

        This is needed when the mount does not bear the writer out: it lags, or the check passes
        anything.
        """
        with tempfile.TemporaryDirectory(dir=note.file.parent) as folder:
            decoy = Staged(note.data + os.urandom(8).hex().encode(), Path(folder, note.file.name))
            decoy.file.write_bytes(decoy.data)
            if not self._run(decoy, "--check", path, decoy.file).status:
                raise NotVerified(path, "the writer's --check also passes bytes that it never got")
        self._check_can_fail = True

    @cached_property
    def _prepares(self) -> bool:
        ended = self._run(None, "--capabilities")
        return not ended.status and "prepare-v1" in ended.out

    def _run(self, source: Staged | None, *arguments: str | Path) -> Ended:
        try:
            ended = run_program([*self._command, *map(str, arguments)], seconds=self._seconds)
        except OSError as error:
            raise WriterFailed(
                f"The writer {self._command[-1]} cannot be started: {error.strerror}.",
                hint="Check its first line and its permissions.",
            ) from None
        if ended.status is None:
            raise WriterTimeout(
                f"The writer did not end within {self._seconds:g} seconds, and was stopped.",
                hint="Check its connection, or raise --timeout.",
            )
        if source and not (source.file.is_file() and source.file.read_bytes() == source.data):
            raise WriterFailed(
                "The writer changed the staged file.",
                hint="It must upload SOURCE as it is, or make its changes in --prepare.",
            )
        return ended


def _command(program: str) -> list[str]:
    path = os.path.expanduser(program)
    found = path if os.path.isfile(path) else shutil.which(path)
    if not found:
        raise ClyError(
            f"There is no writer at {program}.",
            hint="Correct --para-write, or use the built-in writer with --to.",
            code="writer-missing",
        )
    runs_itself = found.lower().endswith(".exe") if os.name == "nt" else os.access(found, os.X_OK)
    return [*([] if runs_itself else [_bash()]), os.path.abspath(found)]


def _bash() -> str:
    """Return the bash that runs a writer script.

    Git for Windows' wrapper comes first, since it sets up the tools' paths. The PATH may have no
    bash, or WSL's.
    """
    above_git = Path(shutil.which("git") or "").parents[1:3]
    wrappers = (folder / "bin/bash.exe" for folder in above_git)
    return str(next(filter(Path.is_file, wrappers), shutil.which("bash") or "bash"))
