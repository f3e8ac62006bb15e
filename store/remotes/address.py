"""Parse a store's URL, and spell it in a way that is safe to print and to keep."""

import os
import re
from urllib.parse import unquote

from cly.store.config.locations import absolute
from cly.store.errors import UsageError

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")
_GIT = "git+"
_SCP_STYLE = re.compile(r"(\w[\w.-]*@)?(\w[\w.-]+|(?<=@)\w|\[[\w:.%-]+\]):")
# A user name alone is no secret, except to a web server, where it is often a token.
_USER_IS_SECRET = ("http", "https", "s3", "s3a")


class Address:
    """This is a remote's address. `str` of it holds no credential; `full` may.

    A git repository is `git+URL` or `USER@HOST:PATH`. `recognised` finds the other spellings.
    """

    def __init__(self, text: str) -> None:
        text = text.strip()
        inner = text[len(_GIT) :] if text.lower().startswith(_GIT) else ""
        is_marked = bool(_SCHEME.match(inner) or _SCP_STYLE.match(inner))
        text = inner if is_marked else text
        found = _SCHEME.match(text)
        if not text or "\0" in text or (not found and "://" in text):
            raise UsageError("A store is a folder or a URL such as s3://bucket/prefix.")
        scp = None if found else _SCP_STYLE.match(text)
        self.is_git = is_marked or bool(scp and scp[1])
        self.scheme = found[1].lower() if found else "ssh" if self.is_git else "file"
        rest = text[found.end() :] if found else text
        self._secrets: list[str] = []
        self.is_relative, self.folder = False, ""
        if self.scheme == "file":
            path = (
                re.sub(r"^localhost(?=/)|^/(?=[A-Za-z]:)", "", _unescaped(rest)) if found else rest
            )
            self.is_relative = not os.path.isabs(os.path.expanduser(path))
            self.folder = self.git_url = absolute(path)
            self.full = self._shown = _git_folder_url(self.folder) if self.is_git else self.folder
        elif found:
            self.git_url = f"{self.scheme}://{rest}".rstrip("/")
            self.full = _GIT * self.is_git + self.git_url
            shown = f"{self.scheme}://{self._without_secrets(rest)}".rstrip("/")
            self._shown = _GIT * self.is_git + shown
        else:
            self.git_url = text
            self.full = self._shown = text if scp and scp[1] else _GIT + text

    @classmethod
    def recognised(cls, text: str) -> "Address":
        """Parse what a user typed, taking it for a git repository where it looks like one.

        The config file holds `full`, so no later look changes what a remote means.
        """
        address, text = cls(text), text.strip()
        if address.is_git:
            return address
        if address.folder and _is_bare_repository(address.folder):
            return cls(_git_folder_url(address.folder))
        is_url = address.scheme in ("ssh", "http", "https", "git")
        is_scp = address.is_relative and _SCP_STYLE.match(text) and not os.path.isdir(text)
        is_named_so = text.rstrip("/").endswith(".git")
        return cls(_GIT + text) if is_named_so and (is_url or is_scp) else address

    def __str__(self) -> str:
        return self._shown

    @property
    def has_credentials(self) -> bool:
        return bool(self._secrets)

    def scrub(self, text: str) -> str:
        """Hide the credentials in a library's error message, which may repeat the URL."""
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, "***").replace(unquote(secret), "***")
        return text

    def _without_secrets(self, rest: str) -> str:
        # A password may hold a slash or a question mark that nobody escaped.
        if login := re.match(r"([^/:@]*):(?!\d*/)(.*)@|([^/:@]+)@", rest):
            user, rest = login[1] or login[3] or "", rest[login.end() :]
            hidden = [login[2], user if self.scheme in _USER_IS_SECRET else ""]
            self._secrets += filter(None, hidden)
            if user and user not in self._secrets:
                rest = f"{user}@{rest}"
        rest, _, query = rest.partition("?")
        self._secrets += filter(None, [query])
        return rest


def _unescaped(path: str) -> str:
    return unquote(path, errors="surrogateescape")


def _git_folder_url(folder: str) -> str:
    return f"{_GIT}file://{folder.replace('%', '%25')}"


def _is_bare_repository(folder: str) -> bool:
    return all(os.path.exists(os.path.join(folder, name)) for name in ("HEAD", "objects", "refs"))
