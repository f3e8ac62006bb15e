"""Declare once the arguments that several commands or tools take."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TypeVar

T = TypeVar("T")


def spread(function: Callable[..., T]) -> Callable[..., T]:
    """Replace each argument that is a NamedTuple with that tuple's fields, for callers.

    Command lines and MCP schemas are made from signatures, and have to be flat.
    """
    signature = inspect.signature(function)
    types = {name: each.annotation for name, each in signature.parameters.items()}
    groups = {name: kind for name, kind in types.items() if hasattr(kind, "_fields")}
    flat = []
    for name, parameter in signature.parameters.items():
        if group := groups.get(name):
            flat += [
                parameter.replace(name=field, default=group._field_defaults[field], annotation=kind)
                for field, kind in group.__annotations__.items()
            ]
        else:
            flat.append(parameter)

    @wraps(function)
    def call(**arguments: object) -> T:
        for name, group in groups.items():
            given = {field: arguments.pop(field) for field in group._fields if field in arguments}
            arguments[name] = group(**given)
        return function(**arguments)

    flat = [each.replace(kind=each.KEYWORD_ONLY) for each in flat]
    call.__signature__ = signature.replace(parameters=flat)  # type: ignore[attr-defined]
    call.__annotations__ = {each.name: each.annotation for each in flat}
    return call
