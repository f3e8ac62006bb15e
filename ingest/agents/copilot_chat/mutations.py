"""Replay the log in which VS Code records each change to a chat."""

from typing import Any

from msgspec import Struct

from cly.ingest.activity.values import dig, word
from cly.ingest.prose import dictionaries

_WHOLE, _SET, _PUSH, _DELETE = range(4)
# A request's other fields hold attached files and whole prompts, and are most of its size.
_KEPT = {"requestId", "timestamp", "message", "response", "modelId", "confirmation"}
_KEPT |= {"isSystemInitiated", "variableData", "responseTimestamp"}

Request = dict[str, Any]


class Mutation(Struct, gc=False):
    kind: int
    k: list[str | int] = []  # the path to what changes
    v: Any = None
    i: int | None = None  # the length to which a push first cuts its list


class Chat:
    """This is a chat's state so far.

    It also keeps each request that an edit or an undo took out.
    """

    def __init__(self) -> None:
        self.fields: dict[str, Any] = {}
        self.requests: dict[object, Request] = {}  # by id, in the order first written

    def apply(self, change: Mutation) -> bool:
        """Make the change, and return whether it fitted the chat."""
        path = change.k
        if change.kind == _WHOLE and isinstance(change.v, dict):
            self.fields = change.v
        elif path[:1] == ["requests"] and len(path) > 2 and path[2] not in _KEPT:
            return True
        elif change.kind not in (_SET, _PUSH, _DELETE) or not self._change(change):
            return False
        if change.kind == _WHOLE or (path[0] == "requests" and len(path) <= 2):
            is_one = change.kind == _SET and len(path) == 2
            listed = dig(self.fields, "requests") if change.kind == _WHOLE else change.v
            for request in dictionaries([listed] if is_one else listed):
                self._keep(request)
        return True

    def _change(self, change: Mutation) -> bool:
        holder: Any = self.fields
        try:
            for key in change.k[:-1]:
                holder = holder[key]
            last = change.k[-1]
            if change.kind != _PUSH:
                holder[last] = change.v
            else:
                items = holder.get(last) or []
                del items[len(items) if change.i is None else change.i :]
                items.extend(change.v or ())
                holder[last] = items
        except (LookupError, TypeError, AttributeError):
            return False
        return True

    def _keep(self, request: Request) -> None:
        for key in request.keys() - _KEPT:
            del request[key]
        for variable in dictionaries(dig(request, "variableData", "variables")):
            variable.pop("value", None)
        self.requests[word(request, "requestId") or len(self.requests)] = request
