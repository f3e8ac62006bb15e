"""The user's own repository: its worktrees and its current branch, read from its files."""

import os
from pathlib import Path


def worktrees(directory: Path) -> tuple[str, ...]:
    """Every checkout of the repository that holds `directory`; none outside a repository."""
    found = _checkout(directory)
    if not found:
        return ()
    top, git_folder = found
    common = git_folder / _first_line(git_folder / "commondir")
    tops = [top]
    if common.resolve().name == ".git":
        tops.append(common.resolve().parent)
    for link in common.glob("worktrees/*/gitdir"):
        if target := _first_line(link):
            tops.append((link.parent / target).parent)
    return tuple(dict.fromkeys(os.path.realpath(each) for each in tops))


def current_branch(directory: Path) -> str | None:
    found = _checkout(directory)
    head = _first_line(found[1] / "HEAD") if found else ""
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref: refs/heads/") else None


def _checkout(directory: Path) -> tuple[Path, Path] | None:
    for folder in (directory, *directory.parents):
        git = folder / ".git"
        if os.path.isfile(git):
            git = folder / _first_line(git).removeprefix("gitdir: ")
        if os.path.isfile(git / "HEAD"):
            return folder, git
    return None


def _first_line(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).partition("\n")[0].strip()
    except OSError:
        return ""
