"""What a shell command evidently did: the files that it wrote, and the commits that it made."""

import posixpath
import re
from collections.abc import Iterator
from enum import IntEnum
from itertools import dropwhile

_LONGEST_COMMAND = 100_000
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$", re.MULTILINE)
_MAY_WRITE = re.compile(r">(?!&| ?/dev/)|\b(?:sed|tee|apply_patch)\b")
_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?[ \t]*['"\\]?(\w+)""")
_TOKEN = re.compile(r"""#.*|\d?>>?[&|]?|&>>?|<+|[;&|()\n]|(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;&|()<>'"\\])+""", re.ASCII)  # noqa: E501 # fmt: skip
_COMPARISON = re.compile(r"\[\[ .{0,200}? \]\]|\(\([^()\n]{0,200}\)\)")  # where > is no redirection
_BEFORE_PROGRAM = re.compile(r"\w+=.*|if|then|else|do|\{|!|sudo|env|command|time", re.DOTALL)
_QUOTING = re.compile(r"""'([^']*)'|"([^"]*)"|\\(.)""")
_GIT = r"\bgit(?:\s+-[Cc]\s+(?:\"[^\"]*\"|'[^']*'|[^\s\"'])+|\s+--[\w=-]+){0,8}\s+"
_COMMITS = re.compile(_GIT + r"(?:commit|cherry-pick|revert|rebase|merge)(?![\w-])")
_NAMES_HEAD = re.compile(_GIT + r"(?:log|show|rev-parse)\b")
_ANNOUNCED = re.compile(r"^(?:Output: )?\[[^\]\n]{1,300} ([0-9a-f]{7,64})\] ", re.MULTILINE)
_LISTED = re.compile(r"^(?:Output: |commit )?([0-9a-f]{7,64})(?:\s|$)", re.MULTILINE)


class Committing(IntEnum):
    NO = 0
    YES = 1
    THEN_NAMES_HEAD = 2  # such as `git commit -q && git log -1`


def committing(command: str) -> Committing:
    found = _COMMITS.search(command) if "git" in command else None
    if not found:
        return Committing.NO
    is_named = found[0].endswith("commit") and _NAMES_HEAD.search(command, found.end())
    return Committing.THEN_NAMES_HEAD if is_named else Committing.YES


def commits_in(output: str, how: int, *, failed: bool) -> list[str]:
    """Git announces a commit as `[branch 1a2b3c4] subject`, unless it was told to be quiet."""
    announced: list[str] = _ANNOUNCED.findall(output) if how else []
    is_quiet = not announced and not failed and " to commit" not in output
    listed = is_quiet and how == Committing.THEN_NAMES_HEAD and _LISTED.search(output)
    return [listed[1]] if listed else announced


def has_run(output: str) -> bool:
    """Whether a command that failed got as far as an exit status, unlike one that was refused."""
    return bool(re.search(r"(?i)exit(?:ed with)? code:? -?\d", f"{output[:300]} {output[-300:]}"))


def patched_files(patch: str) -> list[str]:
    return _PATCHED.findall(patch)


def written_files(command: str) -> Iterator[str]:
    """The targets of `>`, `tee`, `sed -i` and `apply_patch`, relative to where it started."""
    if not _MAY_WRITE.search(command):
        return
    script = _without_documents(command)[:_LONGEST_COMMAND].replace("\\\n", " ")
    folders = [""]  # A subshell's `cd` ends with it.
    for words, targets, end in _simple_commands(_COMPARISON.sub(":", script)):
        program, *arguments = [*dropwhile(_BEFORE_PROGRAM.fullmatch, words)] or [""]
        if program == "cd":
            folders[-1] = _below(folders[-1], arguments[-1] if arguments else "~")
        elif program == "tee":
            targets += [word for word in arguments if not word.startswith("-")]
        elif program == "sed":
            targets += _edited_in_place(arguments)
        elif program == "apply_patch":
            targets += patched_files(command)
        for target in filter(None, targets):
            path = _below(folders[-1], target)
            if not path.startswith("/dev/") and not re.search(r"[$`*]", path):
                yield path
        if end == "(":
            folders.append(folders[-1])
        elif end == ")" and len(folders) > 1:
            folders.pop()


def _below(folder: str, name: str) -> str:
    name = "$OLDPWD" if name == "-" else name
    return name if f"{name}/".startswith("~/") else posixpath.join(folder, name)


def _without_documents(command: str) -> str:
    kept, end = [], None
    for line in command.split("\n"):
        if end is None:
            kept.append(line)
            end = opened[1] if (opened := _HERE_DOCUMENT.search(line)) else None
        elif line.strip() == end:
            end = None
    return "\n".join(kept)


def _simple_commands(script: str) -> Iterator[tuple[list[str], list[str], str]]:
    """Each command's words, the files that its output is sent to, and the sign that ends it."""
    words: list[str] = []
    targets: list[str] = []
    operator = ""
    for token in _TOKEN.findall(script + "\n"):
        if token in (";", "&", "|", "(", ")", "\n"):
            yield words, targets, token
            words, targets, operator = [], [], ""
        elif re.fullmatch(r"[\d&]?[<>]+[&|]?", token):
            operator = token
        elif not token.startswith("#"):
            text = _QUOTING.sub(lambda found: found[1] or found[2] or found[3] or "", token)
            if not operator:
                words.append(text)
            elif operator.endswith((">", "|")):
                targets.append(text)
            operator = ""


def _edited_in_place(arguments: list[str]) -> list[str]:
    if not any(re.match(r"-[Enrsz]*i|--in-place", word) for word in arguments):
        return []
    scripts = {at + 1 for at, word in enumerate(arguments) if word in ("-e", "-f")}
    plain = [w for at, w in enumerate(arguments) if w and w[0] != "-" and at not in scripts]
    return plain if scripts else plain[1:]
