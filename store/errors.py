"""Define the error type that every layer raises: a stable code, the cause and the next step."""

import errno


def is_disk_full(error: BaseException) -> bool:
    """Return whether a file or an SQLite database could not be written for lack of space."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")


class ClyError(Exception):
    """This is a failure that the user can act on.

    Programs branch on `code`, never on the message.
    """

    code = "failed"
    exit_status = 1

    def __init__(self, message: str, *, hint: str = "", code: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        if code:
            self.code = code

    def __reduce__(self) -> tuple[object, ...]:
        """Survive the way back from a worker process, whatever a subclass's arguments are."""
        return Exception.__new__, (type(self), self.message), self.__dict__


class UsageError(ClyError):
    """The command line asks for something that makes no sense."""

    code = "usage"
    exit_status = 2


class NothingSelected(ClyError):
    """There is nothing to restore, or the user chose nothing."""

    code = "nothing-selected"
    exit_status = 3


class ConfigInvalid(ClyError):
    code = "config-invalid"


class ExtraMissing(ClyError):
    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the {extra} extra, which is not installed.",
            hint=f'In your clone of cly, run `pipx install --force ".[{extra}]"`, or `pip install '
            f'".[{extra}]"` if you installed it with pip.',
            code=f"{extra}-extra-missing",
        )


class SessionNotFound(ClyError):
    code = "session-not-found"


class SessionAmbiguous(ClyError):
    code = "session-ambiguous"

    def __init__(self, name: str, fitting: list[str]) -> None:
        shown = ", ".join(fitting[:5]) + ", …" * (len(fitting) > 5)
        hint = "Give more of the id, or write it as AGENT:ID."
        super().__init__(f"{name!r} fits {len(fitting)} sessions: {shown}.", hint=hint)


class LibraryBusy(ClyError):
    code = "library-busy"


class LibraryDamaged(ClyError):
    code = "library-damaged"

    def __init__(self, message: str) -> None:
        super().__init__(message, hint="Run `cly verify --repair`.")


class MalformedState(LibraryDamaged):
    """These objects are intact but no session. A faulty device can leave such a state for good."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.hint = "If you named a commit, choose another. Otherwise run `cly verify --repair`."


class FormatTooNew(ClyError):
    code = "format-too-new"

    def __init__(self, what: str, version: int) -> None:
        super().__init__(
            f"{what} has format {version}, which a newer cly wrote.",
            hint="Upgrade cly. Nothing was changed.",
        )
