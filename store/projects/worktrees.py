"""Read the worktrees and the current branch of the user's repository from its files."""

import os
from pathlib import Path
from typing import NamedTuple


class Checkout(NamedTuple):
    """This is one working tree of a repository."""

    top: Path
    git_folder: Path

    @property
    def common_folder(self) -> Path:
        """Return the git folder that all worktrees of the repository share."""
        return (self.git_folder / _first_line(self.git_folder / "commondir")).resolve()

    @property
    def main_top(self) -> Path:
        """Return the top of the main worktree, or of this one if there is no main one."""
        common = self.common_folder
        return common.parent if common.name == ".git" else self.top

    def place(self, path: str | Path) -> str:
        """Return the way from the top to `path`, with slashes. It is empty for the top itself."""
        return "/".join(Path(path).relative_to(self.top).parts)


def find_checkout(path: str | Path) -> Checkout | None:
    """Return the innermost checkout that holds `path`, which need not exist."""
    folder, below = os.fspath(path), None
    while folder != below:
        git = os.path.join(folder, ".git")
        if os.path.lexists(git):
            if os.path.isfile(git):
                git = os.path.join(folder, _first_line(Path(git)).removeprefix("gitdir: "))
            if os.path.isfile(os.path.join(git, "HEAD")):
                return Checkout(Path(folder), Path(git))
        folder, below = os.path.dirname(folder), folder
    return None


def worktrees(directory: Path) -> tuple[str, ...]:
    """Return every checkout of the repository that holds `directory`, its own first."""
    checkout = find_checkout(directory)
    if not checkout:
        return ()
    tops = [checkout.top, checkout.main_top]
    for link in checkout.common_folder.glob("worktrees/*/gitdir"):
        if target := _first_line(link):
            tops.append((link.parent / target).parent)
    return tuple(dict.fromkeys(os.path.realpath(each) for each in tops))


def current_branch(directory: Path) -> str | None:
    checkout = find_checkout(directory)
    head = _first_line(checkout.git_folder / "HEAD") if checkout else ""
    if checkout and head == "ref: refs/heads/.invalid":  # The true one is in a reftable.
        from cly.store.projects.git import GitFailed, git

        try:
            head = f"ref: {os.fsdecode(git(checkout.top, 'symbolic-ref', 'HEAD')).strip()}"
        except GitFailed:
            return None
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref: refs/heads/") else None


def _first_line(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).partition("\n")[0].strip()
    except OSError:
        return ""
