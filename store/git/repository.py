"""Create the `.git` folder, and read and move its one branch, without a heavy import."""

import re
import shutil
import time
from pathlib import Path

from cly.store.errors import ClyError, LibraryBusy, LibraryDamaged
from cly.store.system.files import (
    create_private,
    make_private_folder,
    replace_file,
    sync_file,
    sync_folder,
    write_atomic,
)
from cly.store.system.held_files import when_free

BRANCH = "refs/heads/main"
# With these attributes, `git log -p` shows a conversation once, as Markdown.
DIFF_RULES = "sessions/**/native/** -diff\nsessions/**/prose/**/*.jsonl -diff\n"

_MARK = "[cly]"
_FILES = {
    "HEAD": f"ref: {BRANCH}\n",
    "config": "[core]\n\trepositoryformatversion = 0\n\tbare = true\n"
    f"[gc]\n\tauto = 0\n{_MARK}\n\tlibrary = true\n",
    "info/attributes": DIFF_RULES,
}
_UNBORN = "cly-unborn"
_UNFINISHED = "cly-unfinished-"
_STALE_LOCK_SECONDS = 2


def create(git_folder: Path) -> None:
    """Make an empty repository appear in one step. The caller holds the library's lock."""
    draft = git_folder.with_name(".cly-new.git")
    shutil.rmtree(draft, ignore_errors=True)
    for folder in ("objects/pack", "objects/info", "refs/heads", "refs/tags"):
        make_private_folder(draft / folder)
    for name, content in _FILES.items():
        write_atomic(draft / name, content.encode())
    replace_file(draft, git_folder)
    sync_folder(git_folder.parent)


def made_by_cly(git_folder: Path) -> bool:
    config = git_folder / "config"
    return config.is_file() and _MARK.encode() in config.read_bytes()


def mark_unborn(git_folder: Path) -> None:
    """Say that there never was a branch, so that a killed first writer is not taken for a loss."""
    write_atomic(git_folder / _UNBORN, b"")


def mark_unfinished(git_folder: Path, commit: str) -> None:
    """Say that the branch is yet to reach a commit, which a killed writer then has not lost."""
    (git_folder / f"{_UNFINISHED}{commit}").touch(0o600)


def mark_finished(git_folder: Path, commit: str) -> None:
    (git_folder / f"{_UNFINISHED}{commit}").unlink(missing_ok=True)


def unfinished_commits(git_folder: Path) -> set[str]:
    return {path.name.removeprefix(_UNFINISHED) for path in git_folder.glob(f"{_UNFINISHED}*")}


def read_head(git_folder: Path) -> str | None:
    """Return the branch's newest commit, or None only where there is no history.

    A lost branch is an error, because without it every object would look dead.
    """
    if head := _read_ref(git_folder):
        return head
    has_objects = any(git_folder.glob("objects/pack/*.pack")) or any(
        git_folder.glob("objects/??/*")
    )
    if not has_objects or (git_folder / _UNBORN).exists() or not made_by_cly(git_folder):
        return None
    if head := _read_ref(git_folder):  # The first commit was made while we looked.
        return head
    raise LibraryDamaged("The library's branch `main` is gone.")


def _read_ref(git_folder: Path) -> str | None:
    ref = git_folder / BRANCH
    try:
        head = when_free(ref.read_bytes).decode("latin-1").strip()
    except (FileNotFoundError, NotADirectoryError):
        _refuse_reftable(git_folder)
        try:
            packed = (git_folder / "packed-refs").read_text("latin-1")
        except (FileNotFoundError, NotADirectoryError):
            return None
        found = re.search(rf"^(\S+) {BRANCH}$", packed, re.MULTILINE)
        if not found:
            return None
        head = found[1]
    if not re.fullmatch("[0-9a-f]{40}", head):
        raise LibraryDamaged(f"{ref} does not hold a commit id.")
    return head


def _refuse_reftable(git_folder: Path) -> None:
    """Say how to go back from a ref format in which the branch would look lost."""
    if (git_folder / "reftable" / "tables.list").exists():
        raise ClyError(
            "Git keeps the library's branch in a reftable, which cly does not read.",
            hint=f"Nothing is lost. In {git_folder.parent}, "
            "run `git refs migrate --ref-format=files`.",
            code="library-reftable",
        )


def move_head(git_folder: Path, old: str | None, new: str) -> None:
    """Compare and swap, by git's own locking protocol. Only a transaction calls this."""
    ref = git_folder / BRANCH
    lock = ref.with_suffix(".lock")
    make_private_folder(ref.parent)
    # Git holds this lock for an instant; one that stays was left by a killed process.
    deadline = time.monotonic() + _STALE_LOCK_SECONDS
    while lock.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    lock.unlink(missing_ok=True)
    try:
        with create_private(lock) as file:
            if _read_ref(git_folder) != old:
                raise LibraryBusy("Something else moved the library's branch.", hint="Try again.")
            file.write(f"{new}\n".encode())
            file.flush()
            sync_file(file.fileno())
        if (unborn := git_folder / _UNBORN).exists():
            replace_file(lock, unborn)  # So the mark goes in the instant in which the branch comes.
            replace_file(unborn, ref)
        else:
            replace_file(lock, ref)
    except BaseException:
        lock.unlink(missing_ok=True)
        raise
    sync_folder(ref.parent)
