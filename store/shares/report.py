"""Define what one sync with one share did, or would do."""

import msgspec

from cly.store.sync.report import Problem


class HeldBack(msgspec.Struct, frozen=True):
    """This session of the project is not shared, because it tells of something that is not."""

    session: str
    cause: str


class ShareReport(msgspec.Struct):
    share: str
    url: str
    pushed: int = 0  # sessions, as are the next three
    withdrawn: int = 0
    pulled: int = 0
    removed: int = 0  # from this machine, because their owners withdrew them
    sent_bytes: int = 0
    received_bytes: int = 0
    new_members: dict[str, str] = {}  # with the fingerprint of each one's key
    held_back: list[HeldBack] = []  # since the last sync
    warnings: list[Problem] = []
    problems: list[Problem] = []

    def warn(self, code: str, message: str, hint: str = "") -> None:
        self.warnings = list(dict.fromkeys([*self.warnings, Problem(code, message, hint)]))

    def fail(self, code: str, message: str, hint: str = "") -> None:
        self.problems = list(dict.fromkeys([*self.problems, Problem(code, message, hint)]))
