"""What a check has found."""

from typing import Literal

from msgspec import Struct


class Finding(Struct, frozen=True):
    check: str
    status: Literal["ok", "warning", "problem"]
    message: str
    fix: str = ""  # never empty for a warning or a problem
