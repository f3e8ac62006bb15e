"""What a check has found."""

from typing import Literal

from msgspec import Struct

Status = Literal["ok", "warning", "problem"]


class Finding(Struct, frozen=True):
    check: str
    status: Status
    message: str
    fix: str = ""  # never empty for a warning or a problem
