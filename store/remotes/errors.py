"""Define the ways in which reaching a store fails, each with its own code."""

from importlib import import_module
from types import ModuleType

from cly.store.errors import ClyError, ExtraMissing


class FileMissing(ClyError):
    """The store answered, and has no such file."""

    code = "file-not-found"


class StoreMissing(ClyError):
    """The server answered, and has no such bucket."""

    code = "store-not-found"


class StoreUnreachable(ClyError):
    """The store gave no answer, or said to come back later. Only this kind of error is retried."""

    code = "store-unreachable"


class StoreDenied(ClyError):
    """Credentials are missing or wrong, or do not allow this."""

    code = "store-denied"


class StoreFailed(ClyError):
    """The store refused for another reason."""

    code = "store-failed"


class DiskFailed(ClyError):
    """A folder's file system gave an error."""

    code = "io-error"


class FileTooLarge(ClyError):
    code = "file-too-large"


def import_extra(extra: str, module: str) -> ModuleType:
    """Import a module that one of the extras installs, or say how to get it."""
    try:
        return import_module(module)
    except ImportError:
        raise ExtraMissing("This store", extra) from None


def kind_of_status(status: int) -> type[ClyError]:
    if status in (408, 429) or (status >= 500 and status != 501):
        return StoreUnreachable
    return {401: StoreDenied, 403: StoreDenied, 404: FileMissing}.get(status, StoreFailed)


def guess_kind(error: Exception) -> type[ClyError]:
    """Classify any network library's error by its type, its name and its HTTP status."""
    name = type(error).__name__
    if isinstance(error, FileNotFoundError):
        return FileMissing
    if isinstance(error, PermissionError) or "Auth" in name or "Credential" in name:
        return StoreDenied
    fields = (field for field in ("status_code", "status", "code") if hasattr(error, field))
    status = getattr(error, next(fields, ""), None)
    if isinstance(status, int) and status >= 400:
        return kind_of_status(status)
    if "Forbidden" in str(error):  # gcsfs says so in a plain OSError.
        return StoreDenied
    is_network = any(word in name for word in ("Connect", "Timeout", "Service", "Payload"))
    return StoreUnreachable if is_network or isinstance(error, OSError | EOFError) else StoreFailed
