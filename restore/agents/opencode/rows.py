"""Define a row on its way into OpenCode's database."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

Value = str | bytes | float | None


class Row(NamedTuple):
    table: str
    values: dict[str, Value]


def times_of(values: dict[str, Value]) -> dict[str, Value]:
    """Return a row's times. One from the older JSON files has them only in `data`."""
    times = json_object(values.get("data")).get("time") if "time_created" not in values else None
    created = times.get("created") if isinstance(times, dict) else None
    created = values.get("time_created", created if type(created) is int else 0)
    return {"time_created": created, "time_updated": values.get("time_updated", created)}


def json_object(text: Value) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(str(text)), dict):
            return value
    return {}
