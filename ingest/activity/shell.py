"""Work out which files a shell command evidently wrote, and which commits it made."""

import posixpath
import re
from collections.abc import Iterator
from enum import IntEnum
from itertools import dropwhile
from typing import NamedTuple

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


class _Command(NamedTuple):
    program: str
    arguments: list[str]
    targets: list[str]  # the files that its output is sent to
    document: str  # the here-document that it reads
    appends: bool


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
    """Return the commits that a command's output shows it to have made.

    Git announces a commit as `[branch 1a2b3c4] subject`, unless it was told to be quiet.
    """
    announced: list[str] = _ANNOUNCED.findall(output) if how else []
    is_quiet = not announced and not failed and " to commit" not in output
    listed = is_quiet and how == Committing.THEN_NAMES_HEAD and _LISTED.search(output)
    return [listed[1]] if listed else announced


def has_run(output: str) -> bool:
    """Tell whether a command that failed got as far as an exit status, unlike a refused one."""
    return bool(re.search(r"(?i)exit(?:ed with)? code:? -?\d", f"{output[:300]} {output[-300:]}"))


def patched_files(patch: str) -> list[str]:
    return _PATCHED.findall(patch)


def written_files(command: str) -> Iterator[str]:
    """Yield the targets of `>`, `tee`, `sed -i` and `apply_patch`, relative to where it started."""
    return (path for path, _ in _writes(command))


def written_texts(command: str) -> Iterator[tuple[str, str, bool]]:
    """Yield each file that gets a here-document, or the words of `echo` or `printf`.

    With its path come the text, and whether that is the whole file.
    """
    for path, (program, arguments, _, document, appends) in _writes(command):
        words = " ".join(dropwhile(re.compile(r"-[neE]+|%[sb](\\n)?").fullmatch, arguments))
        if program in ("cat", "tee") and document:
            yield path, document, not appends and "-a" not in arguments
        elif program in ("echo", "printf"):
            yield path, words.replace("\\n", "\n").replace("\\t", "\t"), not appends


def _writes(command: str) -> Iterator[tuple[str, _Command]]:
    if not _MAY_WRITE.search(command):
        return
    script, documents = _split_off_documents(command)
    script = _COMPARISON.sub(":", script[:_LONGEST_COMMAND].replace("\\\n", " "))
    folders = [""]  # A subshell's `cd` ends with it.
    for simple, end in _simple_commands(script, documents):
        program, arguments, targets, _, _ = simple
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
                yield path, simple
        if end == "(":
            folders.append(folders[-1])
        elif end == ")" and len(folders) > 1:
            folders.pop()


def _below(folder: str, name: str) -> str:
    name = "$OLDPWD" if name == "-" else name
    return name if f"{name}/".startswith("~/") else posixpath.join(folder, name)


def _split_off_documents(command: str) -> tuple[str, dict[str, list[str]]]:
    """Return the script with a name of its own for each here-document, and their lines by name."""
    kept, documents, end = [], dict[str, list[str]](), None
    for line in command.split("\n"):
        if end is None and (opened := _HERE_DOCUMENT.search(line)):
            name, end = f"document{len(documents)}", opened[1]
            lines = documents[name] = []
            kept.append(line[: opened.start(1)] + name + line[opened.end(1) :])
        elif end is None:
            kept.append(line)
        elif line.strip() == end:
            end = None
        else:
            lines.append(line)
    return "\n".join(kept), documents


def _simple_commands(
    script: str, documents: dict[str, list[str]]
) -> Iterator[tuple[_Command, str]]:
    """Yield each command, with the sign that ends it."""
    words: list[str] = []
    targets: list[str] = []
    operator, document, appends = "", "", False
    for token in _TOKEN.findall(script + "\n"):
        if token in (";", "&", "|", "(", ")", "\n"):
            program, *arguments = [*dropwhile(_BEFORE_PROGRAM.fullmatch, words)] or [""]
            yield _Command(program, arguments, targets, document, appends), token
            words, targets, operator, appends = [], [], "", False
            document = document if token == "|" else ""
        elif re.fullmatch(r"[\d&]?[<>]+[&|]?", token):
            operator = token
        elif not token.startswith("#"):
            text = _QUOTING.sub(lambda found: found[1] or found[2] or found[3] or "", token)
            if not operator:
                words.append(text)
            elif operator.endswith((">", "|")):
                targets.append(text)
                appends = operator.endswith(">>")
            elif operator == "<<":
                document = "\n".join(documents.get(text.lstrip("-"), ()))
            operator = ""


def _edited_in_place(arguments: list[str]) -> list[str]:
    if not any(re.match(r"-[Enrsz]*i|--in-place", word) for word in arguments):
        return []
    scripts = {at + 1 for at, word in enumerate(arguments) if word in ("-e", "-f")}
    plain = [w for at, w in enumerate(arguments) if w and w[0] != "-" and at not in scripts]
    return plain if scripts else plain[1:]
