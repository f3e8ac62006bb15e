"""Define what one sync with one remote did, or would do."""

import msgspec

from cly.store.erasure.held import Held
from cly.store.errors import ClyError


class Problem(msgspec.Struct, frozen=True):
    code: str
    error: str
    hint: str = ""

    @classmethod
    def of(cls, error: ClyError) -> "Problem":
        return cls(error.code, error.message, error.hint)


class SyncReport(msgspec.Struct):
    remote: str
    url: str
    pulled: int = 0  # sessions; a dry run cannot know
    pushed: int = 0
    merged_devices: list[str] = []
    received_bytes: int = 0
    sent_bytes: int = 0
    deleted_packs: int = 0
    diverged: list[str] = []
    erased: list[Held] = []  # or redacted, by another device
    restored: list[str] = []  # erased once, and brought back by another device
    warnings: list[Problem] = []
    problems: list[Problem] = []

    def warn(self, code: str, message: str, hint: str = "") -> None:
        if Problem(code, message, hint) not in self.warnings:
            self.warnings.append(Problem(code, message, hint))
