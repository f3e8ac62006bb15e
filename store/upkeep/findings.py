"""Define what a check found wrong, and which sessions that touches."""

from typing import Literal

import msgspec

from cly.store.sync.report import Problem

Kind = Literal["pack", "object", "branch", "stray", "dropped", "tree", "cache", "remote"]


class Finding(msgspec.Struct, frozen=True):
    kind: Kind
    detail: str
    sessions: tuple[str, ...] = ()


class Verdict(msgspec.Struct):
    objects: int = 0
    commits: int = 0
    sessions: int = 0
    problems: list[Finding] = []

    @property
    def damaged_sessions(self) -> list[str]:
        return sorted({name for finding in self.problems for name in finding.sessions})


class Repaired(msgspec.Struct):
    before: Verdict
    after: Verdict
    actions: list[str] = []
    warnings: list[Problem] = []
