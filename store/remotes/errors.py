"""The ways in which reaching a store fails, each with its own code."""

from cly.store.errors import ClyError


class FileMissing(ClyError):
    """The store answered, and has no such file."""

    code = "file-not-found"


class StoreMissing(ClyError):
    """The server answered, and has no such bucket."""

    code = "store-not-found"


class StoreUnreachable(ClyError):
    """No answer, or an answer that says to come back later. The only kind that is retried."""

    code = "store-unreachable"


class StoreDenied(ClyError):
    """Credentials are missing or wrong, or do not allow this."""

    code = "store-denied"


class StoreFailed(ClyError):
    """The store refused for another reason."""

    code = "store-failed"


class FileTooLarge(ClyError):
    code = "file-too-large"


def extra_missing(extra: str) -> ClyError:
    return ClyError(
        f"This store needs the {extra} extra, which is not installed.",
        hint=f"Install it: pip install 'cly-archive[{extra}]'",
        code=f"{extra}-extra-missing",
    )
