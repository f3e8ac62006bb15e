"""Read the user's commits: what they changed, who last changed a line, and a file's names."""

import codecs
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from cly.store.projects.git import GitFailed, git, git_output
from cly.store.projects.worktrees import Checkout
from cly.store.system.times import format_time

# Each of these overrides a setting that would change the output, or start a program.
_LOG = (
    *("log", "--no-color", "--no-ext-diff", "--no-textconv", "--no-prefix", "--no-notes"),
    *("--ignore-submodules", "--root", "--find-renames", "--encoding=UTF-8"),
)
_LATEST_SECOND = 253_402_300_000
_BLAME_HEADER = re.compile(r"([0-9a-f]{40,64}) \d+ (\d+) (\d+)")


class FileDiff(Struct):
    """This holds the lines that a commit adds to one file and removes from it, run by run."""

    paths: list[str] = []  # its name before the commit and after it
    added: list[list[str]] = []
    removed: list[list[str]] = []


class Commit(Struct):
    """This is one of the user's commits.

    Each time names the end of the second that git recorded.
    """

    sha: str
    authored: str = ""  # A rebase or an amendment keeps this time.
    committed: str = ""
    subject: str = ""
    files: list[FileDiff] = []


def is_range(revision: str) -> bool:
    return bool(re.search(r"\.\.|\^[-@]", revision)) and not revision.startswith(":/")


def is_revision(top: Path, revision: str) -> bool:
    try:
        git(top, "rev-list", "-1", "--end-of-options", revision, "--")
    except GitFailed:
        return False
    return True


def is_cut_off(checkout: Checkout, sha: str) -> bool:
    """Tell whether a shallow clone lacks a commit's parents, so that it seems to add every line."""
    try:
        edge = (checkout.common_folder / "shallow").read_text("latin-1").split()
    except OSError:
        return False
    text = git(checkout.top, "cat-file", "commit", sha) if sha in edge else b""
    return b"\nparent " in text.partition(b"\n\n")[0]


def read_commits(top: Path, revision: str) -> Iterator[Commit]:
    """Yield one commit, or those of a range. A single merge counts as all that it brings in."""
    walk = ["--no-merges"] if is_range(revision) else ["-1", "-m", "--first-parent"]
    form = ["--format=%x00%H %at %ct %s", "--patch", "--unified=0", "--inter-hunk-context=0"]
    commit, is_header = None, False
    with git_output(top, *_LOG, *walk, *form, "--end-of-options", revision, "--") as output:
        for raw in output:
            line = raw.decode(errors="replace").removesuffix("\n")
            if line.startswith("\0"):
                yield from [commit] if commit else []
                sha, authored, committed, subject = line[1:].split(" ", 3)
                commit = Commit(sha, _time(authored), _time(committed), subject)
            elif commit and line.startswith("diff "):
                commit.files.append(FileDiff())
                is_header = True
            elif commit and commit.files:
                file = commit.files[-1]
                if line.startswith("@@"):
                    is_header = False
                    file.added.append([])
                    file.removed.append([])
                elif is_header and line.startswith(("--- ", "+++ ")):
                    file.paths += [_unquoted(line[4:])] if line[4:] != "/dev/null" else []
                elif not is_header and line.startswith(("+", "-")):
                    side = file.added if line[0] == "+" else file.removed
                    side[-1].append(line[1:].removeprefix("\ufeff"))
    yield from [commit] if commit else []


def committed_file(top: Path, place: str) -> tuple[str, bytes] | None:
    """Return the file's name and content at HEAD, also after a `git mv` that is not committed."""
    head = git(top, "rev-list", "-1", "--ignore-missing", "HEAD", "--").decode().strip()
    if head and not git(top, "ls-tree", head, "--", place):
        options = ["--cached", "--find-renames", "--diff-filter=R", "--name-status", "-z"]
        fields = os.fsdecode(git(top, "diff-index", "--ignore-submodules", *options, head))
        names = fields.split("\0")
        place = dict(zip(names[2::3], names[1::3], strict=False)).get(place, "")
    return (place, git(top, "cat-file", "blob", f"{head}:{place}")) if head and place else None


def last_changes(top: Path, place: str) -> tuple[dict[int, Commit], set[str]]:
    """Return the commit of each line at HEAD, counted from 0, and the file's names in them."""
    options = ["--incremental", "--no-textconv", "--no-ignore-revs-file"]
    commits: dict[str, Commit] = {}
    lines, names, commit = {}, set(), Commit("")
    for line in (
        git(top, "blame", *options, "HEAD", "--", place).decode(errors="replace").split("\n")
    ):
        key, _, value = line.partition(" ")
        if header := _BLAME_HEADER.fullmatch(line):
            commit = commits.setdefault(header[1], Commit(header[1]))
            first = int(header[2]) - 1
            lines.update(dict.fromkeys(range(first, first + int(header[3])), commit))
        elif key == "author-time":
            commit.authored = _time(value)
        elif key == "committer-time":
            commit.committed = _time(value)
        elif key == "filename":
            names.add(_unquoted(value))
    return lines, names


def former_names(top: Path, place: str) -> dict[str, str]:
    """Return each name that a file had, with the time of the commit that took it away."""
    form = ["--follow", "--diff-filter=RC", "--name-status", "-z", "--format=%x00%ct"]
    try:
        output = git(top, *_LOG, *form, "HEAD", "--", place).decode(errors="replace")
    except GitFailed:
        return {}  # There is no commit yet.
    names: dict[str, str] = {}
    for seconds, how, old in re.findall(r"\0(\d+)\0\n([RC])\d+\0([^\0]+)\0[^\0]+", output):
        if how == "C":
            break  # The original of a copy is another file.
        names.setdefault(old, _time(seconds))
    return names


def _time(seconds: str) -> str:
    whole = min(int(seconds), _LATEST_SECOND) if seconds.isdecimal() else 0
    return format_time(datetime.fromtimestamp(whole + 0.999, UTC))


def _unquoted(path: str) -> str:
    """Read a path that git may have written as a C string, or have ended with a tab."""
    path = path.removesuffix("\t")
    if not path.startswith('"'):
        return path
    escaped = codecs.decode(path[1:-1].encode(), "unicode_escape")
    return escaped.encode("latin-1").decode(errors="replace")
