"""Give the many addresses of a repository one spelling."""

import re

from cly.store.model import Project

_URL = re.compile(r"(?P<scheme>[a-z][a-z0-9+.-]*)://(?P<rest>.*)", re.IGNORECASE)
_HOST_AND_PATH = re.compile(r"(?P<host>\[[^\]]*\]|[^:/]*)(?::\d+(?=/|$))?[:/]?(?P<path>.*)")


def is_local(address: str) -> bool:
    """Tell whether an address is a folder, as opposed to a place on a server."""
    return bool(re.match(r"file://|[/\\.~]|[A-Za-z]:[/\\]", address))


def normal_origin(address: str) -> str | None:
    """Return `host/owner/name` in lower case, or a folder's path. No credential is left in it."""
    address = address.strip()
    if is_local(address):
        return _without_suffix(address.removeprefix("file://").replace("\\", "/")) or None
    url = _URL.search(address)
    if not url and "::" in address.partition("[")[0]:
        return None  # This is a command line for a remote helper, and may hold anything.
    # A password may hold any letter, so all goes that stands before the last `@`.
    rest = re.split("[?#;]", (url["rest"] if url else address).rpartition("@")[2])[0]
    parts = _HOST_AND_PATH.match(rest)
    assert parts
    path = _without_suffix(parts["path"].lstrip("/"))
    return f"{parts['host']}/{path}".lower() if parts["host"] and path else None


def repository_name(origin: str) -> str:
    return origin.rpartition("/")[2]


def project_from_origin(origin: str | None) -> Project | None:
    """Return as much of a project as its normal origin tells."""
    return Project(repository_name(origin), origin=origin) if origin else None


def _without_suffix(path: str) -> str:
    return path.rstrip("/").removesuffix(".git").rstrip("/")
