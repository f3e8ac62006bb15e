"""Tell which project a folder belongs to."""

import os
import re
import time
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from cly.store.config.locations import home
from cly.store.model import Project, Session
from cly.store.projects.known_clones import Clone, known_clones, remember_clone
from cly.store.projects.origins import is_local, normal_origin, repository_name
from cly.store.projects.worktrees import Checkout, find_checkout
from cly.store.system.encoding import decode_text
from cly.store.system.text import well_formed

_REMOTE = re.compile(
    r'(?im)^\s*\[remote "([^"]*)"\](?:(?!^\s*\[)[\s\S])*?^\s*url\s*=\s*"?([^"\r\n]*)'
)
_MOST_LOCAL_ORIGINS = 3
_LONG_WALK_SECONDS = 0.5  # A capture must not repeat the walk through a very long history.
_USUAL_BRANCHES = {"main", "master", "trunk", "dev", "develop", "HEAD"}
# The usual branches keep an orphan branch, such as a site's pages, in the same project.
_TIPS = ("HEAD", "refs/heads/main", "refs/heads/master", "refs/remotes/origin/HEAD")


def project_at(directory: str, *, remember: bool = False) -> Project | None:
    """Return the project of the checkout that holds `directory`.

    With `remember`, this machine keeps the checkout as a place to resume that project's sessions.
    """
    real = os.path.realpath(directory)
    checkout = find_checkout(real)
    if not checkout:
        return None
    try:
        status = checkout.common_folder.stat()
    except OSError:
        return None
    project, clone = _identify(checkout, (status.st_ino, status.st_mtime_ns))
    if remember:
        remember_clone(str(checkout.main_top), _with_tip(checkout, clone))
    return replace(project, place=well_formed(checkout.place(real)))


def project_of(directory: str | None, branches: tuple[str, ...]) -> Project | None:
    """Return the project that a session's directory tells on this machine, if it tells any."""
    if not directory or "\0" in directory or not os.path.isabs(directory):
        return None
    if os.path.isdir(directory):
        return project_at(directory)
    # A removed folder may have been a repository of its own, or on another machine. The one around
    # it counts only if the session was on a branch that this one has.
    checkout = find_checkout(directory) if branches else None
    if not checkout or checkout.top == Path(home()):
        return None
    project = project_at(directory)
    worktree = project and re.match(r"(.*/)?\.?worktrees/[^/]+/?", project.place)
    if project and worktree:
        return replace(project, place=project.place[worktree.end() :])
    return project if _has_branch(checkout, branches) else None


def project_of_removed_worktree(
    directory: str | None, branches: tuple[str, ...], tops: Callable[[], Iterable[str]]
) -> Project | None:
    """Return the project of a session whose worktree was removed before cly saw it.

    That takes one checkout among `tops` that has the session's own branch, and whose name is in
    the worktree's path, as in `api-fix` or `worktrees/api/fix`.
    """
    branches = tuple(set(branches) - _USUAL_BRANCHES)
    if not branches or not directory or os.path.isdir(directory):
        return None
    found = set()
    for top in tops():
        name = re.escape(os.path.basename(top))
        is_named = re.search(rf"[/\\]{name}(?![^\W_])", directory)
        checkout = find_checkout(top) if is_named and os.path.isdir(top) else None
        if checkout and _has_branch(checkout, branches):
            found.add(project_at(str(checkout.main_top)))
    return found.pop() if len(found) == 1 else None


def top_of(session: Session) -> str | None:
    """Return the top of the checkout that the session ran in, as its machine spelled it."""
    directory, place = session.directory, session.project.place if session.project else ""
    if directory and place and directory.replace("\\", "/").endswith(f"/{place}"):
        return directory[: -len(place) - 1] or "/"
    return directory


@lru_cache(256)
def _identify(checkout: Checkout, stamp: object, depth: int = 0) -> tuple[Project, Clone]:
    """Return a checkout's project. Every commit and new remote changes its folder's `stamp`."""
    address, clone = _address(checkout), _history(checkout)
    source = find_checkout(address) if is_local(address) and depth < _MOST_LOCAL_ORIGINS else None
    if source and Path(address) in (source.top, source.git_folder):
        # A clone of a checkout on this disk comes from wherever that one came from.
        project, _ = _identify(source, stamp, depth + 1)
        return replace(project, root=clone.root or project.root), clone
    origin = normal_origin(well_formed(address))
    name = repository_name(origin) if origin else well_formed(_folder_name(checkout))
    return Project(name, clone.root, origin), clone


def _folder_name(checkout: Checkout) -> str:
    """Name a repository after its main worktree, or a bare one after its own folder."""
    common = checkout.common_folder
    return common.parent.name if common.name.startswith(".") else common.name.removesuffix(".git")


def _address(checkout: Checkout) -> str:
    """Return the URL of the remote `origin`, or else of the first remote."""
    try:
        config = decode_text((checkout.common_folder / "config").read_bytes(), errors="replace")
    except OSError:
        return ""
    remotes: dict[str, str] = dict(_REMOTE.findall(config))
    address = (remotes.get("origin") or next(iter(remotes.values()), "")).strip()
    if not is_local(address):
        return address
    return os.path.normpath(checkout.main_top / os.path.expanduser(address.removeprefix("file://")))


def _history(checkout: Checkout) -> Clone:
    """Find the root commit. In a known clone, only the commits since it became known are read."""
    if _is_shallow(checkout):
        return Clone()
    from cly.store.projects.git import GitFailed, git

    known = known_clones().get(str(checkout.main_top)) or Clone()
    walk = ["rev-list", "--first-parent", "--max-parents=0", "--ignore-missing", *_TIPS]
    started = time.monotonic()
    try:
        if known.tip and not git(checkout.top, *walk, f"^{known.tip}", "--"):
            return known
        roots = git(checkout.top, *walk, "--").split()
        clone = Clone(roots[-1].decode() if roots else None)
        if time.monotonic() - started > _LONG_WALK_SECONDS:
            remember_clone(str(checkout.main_top), clone := _with_tip(checkout, clone))
    except GitFailed:
        return Clone()
    return clone


def _with_tip(checkout: Checkout, clone: Clone) -> Clone:
    from cly.store.projects.git import git

    if clone.tip or not clone.root:
        return clone
    newest = git(checkout.top, "rev-list", "-1", "--ignore-missing", *_TIPS, "--")
    return replace(clone, tip=newest.decode().strip())


def _is_shallow(checkout: Checkout) -> bool:
    return (checkout.common_folder / "shallow").exists()


def _has_branch(checkout: Checkout, branches: tuple[str, ...]) -> bool:
    common = checkout.common_folder
    try:
        packed = (common / "packed-refs").read_text(errors="replace")
    except OSError:
        packed = ""
    refs = [f"refs/heads/{branch}" for branch in branches]
    return any(os.path.isfile(common / ref) or f" {ref}\n" in packed for ref in refs)
