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

    def rolled_back(self, *, is_error: bool) -> None:
        """Say that the remote has lost what this machine saw there. The sync goes on.

        It is an error where a git host went back to an older state, since nobody asked for that.
        An erasure or a compaction only warns, since its own work succeeds.
        """
        code = "remote-rolled-back"
        if not is_error:
            message = f"{self.url} was emptied or rolled back. Nothing here is lost."
            self.warn(code, message, "A push fills it again.")
        elif all(problem.code != code for problem in self.problems):
            message = f"{self.url} was rolled back to an older state. Nothing here is lost."
            hint = "A sync fills it again. Sync your other machines too, and check who can push."
            self.problems.append(Problem(code, message, hint))
