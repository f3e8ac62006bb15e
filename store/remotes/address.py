"""A store's URL, and the spelling of it that is safe to print and to keep."""

import os
import re
from urllib.parse import unquote

from cly.store.errors import UsageError

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")
_SCP_STYLE = re.compile(r"[\w.-]+@[\w.-]+:")
# A user name alone is no secret, except to a web server, where it is often a token.
_USER_IS_SECRET = ("http", "https", "s3", "s3a")


class Address:
    """`str` of it holds no credential; `full` may."""

    def __init__(self, text: str) -> None:
        text = text.strip()
        found = _SCHEME.match(text)
        if not text or "\0" in text or (not found and "://" in text):
            raise UsageError("A store is a folder or a URL such as s3://bucket/prefix.")
        if not found and _SCP_STYLE.match(text):
            raise UsageError("Write an SSH address as sftp://USER@HOST/PATH.")
        self.scheme = found[1].lower() if found else "file"
        rest = text[found.end() :] if found else text
        self._secrets: list[str] = []
        self.is_relative = False
        if self.scheme == "file":
            path = re.sub(r"^localhost(?=/)|^/(?=[A-Za-z]:)", "", unquote(rest)) if found else rest
            self.is_relative = not os.path.isabs(os.path.expanduser(path))
            self.full = self._shown = os.path.abspath(os.path.expanduser(path))
        else:
            self.full = f"{self.scheme}://{rest}".rstrip("/")
            self._shown = f"{self.scheme}://{self._without_secrets(rest)}".rstrip("/")

    def __str__(self) -> str:
        return self._shown

    @property
    def has_credentials(self) -> bool:
        return bool(self._secrets)

    def scrub(self, text: str) -> str:
        """A library's error message may repeat the URL."""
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
