"""Define what an import did."""

from typing import Literal

from msgspec import Struct

Status = Literal["new", "updated", "unchanged", "excluded", "erased", "empty"]


class Outcome(Struct, frozen=True):
    agent: str
    session_id: str
    status: Status
    message_count: int


class Problem(Struct, frozen=True):
    file: str
    line: int | None
    code: str
    error: str

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''}: {self.error}"


class PassedOver(Struct, frozen=True):
    file: str


class Report(Struct):
    dry_run: bool = False
    sessions: list[Outcome] = []
    problems: list[Problem] = []
    passed_over: list[str] = []  # files of an export that hold no conversations
    imported: int = 0  # sessions that are new or updated
    redactions: dict[str, int] = {}
    quarantined: int = 0
    commit: str | None = None


class Refusal(Exception):
    """This says why a file, or one conversation in it, cannot be imported."""

    def __init__(
        self, cause: str, *, code: str = "import-invalid", line: int | None = None
    ) -> None:
        super().__init__(cause)
        self.code = code
        self.line = line


def too_large(what: str, limit: int) -> Refusal:
    cause = f"{what} is larger than {limit // 10**6:,} MB; split it"
    return Refusal(cause, code="import-too-large")
