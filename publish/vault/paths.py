"""Decide where in a vault a note may go, judged alike for file systems that ignore letter case."""

import re
import unicodedata
from collections.abc import Iterator, Mapping

from cly.ingest.agents.catalog import CATALOG
from cly.publish.vault.vault import NameKind, Vault
from cly.store.errors import ClyError
from cly.store.tree.layout import WINDOWS_DEVICE

_FORBIDDEN = re.compile(r'[<>:"\\|?*]')
# Agents obey these files, so a note of such a name would carry a transcript's orders to them.
_INSTRUCTIONS = {"skill.md"} | {
    name.lower().replace(".md", f"{variant}.md")
    for agent in CATALOG.values()
    for name in agent.instructions
    for variant in ("", ".local", ".override")
}
_LONGEST_NAME = 255
_LONGEST_PATH = 1024


class DestinationRefused(ClyError):
    code = "destination-refused"

    def __init__(self, path: str, reason: str) -> None:
        super().__init__(
            f"The destination {path[:200]!r} is refused: {reason}.",
            hint="Choose another path, or move what is in the way. Nothing was written there.",
        )


def folded(name: str) -> str:
    """Return a spelling that is equal for names which some file system takes for the same."""
    return unicodedata.normalize("NFKC", name).casefold()


def check_spelling(path: str) -> None:
    """Refuse all but the plain relative path of an ordinary Markdown note."""
    if reason := next(_objections(path), None):
        raise DestinationRefused(path, reason)


def _objections(path: str) -> Iterator[str]:
    names = folded(path).split("/")
    if path.startswith(("/", "\\", "~")) or ".." in names or path[1:2] == ":":
        yield "it is outside the vault"
    if _FORBIDDEN.search(path) or any(_is_unseen(letter) for letter in path):
        yield "it has a character that a file name may not have"
    if any(name.startswith(".") for name in names):
        yield "it is hidden"
    if path.startswith("-") or any(
        not name or name != name.strip() or name.endswith(".") or WINDOWS_DEVICE.fullmatch(name)
        for name in names
    ):
        yield "a part of it is not a portable name"
    sizes = [len(name.encode(errors="replace")) for name in path.split("/")]
    if max(sizes) > _LONGEST_NAME or sum(sizes) + len(sizes) > _LONGEST_PATH:
        yield "it is too long"
    if not path.lower().endswith(".md"):
        yield "it is not a Markdown note"
    if names[-1].startswith("readme."):
        yield "it is a README"
    if names[-1] in _INSTRUCTIONS:
        yield "agents read such a file as instructions"


def _is_unseen(letter: str) -> bool:
    return unicodedata.category(letter) in ("Cc", "Cf", "Cs", "Zl", "Zp")


class VaultListing:
    """This says what is in a vault, with each folder listed once."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._listings: dict[str, Mapping[str, NameKind]] = {}
        self._spellings: dict[str, dict[str, str]] = {}

    def files(self, folder: str) -> Iterator[str]:
        """Yield the files at any depth, apart from hidden ones and those behind links."""
        for name, kind in self._listing(folder).items():
            if name.startswith("."):
                continue
            if kind == "folder":
                yield from self.files(f"{folder}/{name}")
            else:
                yield f"{folder}/{name}"

    def exists(self, path: str) -> bool:
        """Tell whether a note is there. Refuse a path through a link, or in another letter case."""
        folder, names = "", path.split("/")
        for depth, name in enumerate(names, 1):
            listing, reached = self._listing(folder), "/".join(names[:depth])
            if name not in listing:
                if other := self._spellings[folder].get(folded(name)):
                    raise DestinationRefused(path, f"the vault already has {other!r} there")
                return False
            wanted = "file" if depth == len(names) else "folder"
            if listing[name] != wanted:
                found = (
                    "a link or a special file" if listing[name] == "other" else f"not a {wanted}"
                )
                raise DestinationRefused(path, f"{reached!r} is {found}")
            folder = reached
        return True

    def _listing(self, folder: str) -> Mapping[str, NameKind]:
        if folder not in self._listings:
            listing = self._listings[folder] = self._vault.listing(folder)
            self._spellings[folder] = {folded(name): name for name in listing}
        return self._listings[folder]
