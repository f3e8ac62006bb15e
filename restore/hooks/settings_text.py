"""Find, add and remove cly's two hooks within the bytes of a settings file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cly.restore.hooks import jsonc
from cly.restore.hooks.jsonc import Malformed, Node
from cly.store.system.encoding import text_encoding

EVENTS = ("SessionStart", "SessionEnd")

# The whole command and nothing more, so that a user's own script that calls cly stays theirs.
_OURS = re.compile(
    r"""(?: (?:[^\s'";&|]*[/\\])?cly(?:\.exe)?
          | '(?:[^']|'"'"')*[/\\]cly(?:\.exe)?'
          | "[^"]*[/\\]cly(?:\.exe)?"
          | (?:[^\s'";&|]+|'(?:[^']|'"'"')*')\ -P\ -m\ cly\.cli\.main
        )\ hook\ [a-z0-9-]+""",
    re.VERBOSE,
)


class _Found(NamedTuple):
    event: Node  # the list of groups
    group: Node
    hooks: Node
    hook: Node
    command: Node


class SettingsText(NamedTuple):
    """Settings are decoded without loss: a byte-order mark and bytes that are no text come back."""

    body: str
    mark: str
    codec: str

    @classmethod
    def of(cls, data: bytes) -> "SettingsText":
        codec = text_encoding(data)
        try:
            text = data.decode(codec, _errors(codec))
        except UnicodeDecodeError as error:
            good = data[: error.start].decode(codec, "replace")
            raise Malformed(good, len(good), f"not valid {codec.upper()}") from None
        body = text.removeprefix("\ufeff")
        return cls(body, text[: len(text) - len(body)], codec)

    def holding(self, body: str) -> bytes:
        return (self.mark + body).encode(self.codec, _errors(self.codec))


def setting(data: bytes, *keys: str) -> object:
    """Return the value under these nested keys, or None."""
    node: Node | None = root_of(SettingsText.of(data).body)
    for key in keys:
        node = node.get(key) if node else None
    return node.value() if node else None


def installed(data: bytes) -> dict[str, str]:
    """Return cly's command for each event that has one."""
    found = _ours(root_of(SettingsText.of(data).body))
    return {str(each.event.key): str(each.command.scalar) for each in found}


def positions(data: bytes) -> list[tuple[str, int, int]]:
    """Return each of cly's hooks as its event, its group's index and its index there."""
    return [
        (str(each.event.key), each.event.items.index(each.group), each.hooks.items.index(each.hook))
        for each in _ours(root_of(SettingsText.of(data).body))
    ]


def with_hooks(data: bytes, command: str) -> bytes:
    """Add the hooks, or bring them up to date. Raises Malformed."""
    text = SettingsText.of(data)
    body = text.body
    if jsonc.is_blank(body):
        newline = jsonc.newline_of(body)
        body += f"{newline if body.strip() else ''}{{}}{newline}"
    for event in EVENTS:
        body = _with_hook(body, event, command)
    return text.holding(body)


def without_hooks(data: bytes, original: bytes = b"") -> bytes:
    """Remove the hooks, and whatever is empty without them and was not in the original."""
    text = SettingsText.of(data)
    commands = set(installed(data).values())
    if any(with_hooks(original, each) == data for each in commands) and not installed(original):
        return original
    had = setting(original, "hooks")
    body = text.body
    while found := next(_ours(root := root_of(body)), None):
        table = root.get("hooks")
        assert table
        if len(found.hooks.items) > 1:
            body = jsonc.remove(body, found.hooks, found.hook)
        elif len(found.event.items) > 1 or (isinstance(had, dict) and found.event.key in had):
            body = jsonc.remove(body, found.event, found.group)
        elif len(table.items) > 1 or had is not None:
            body = jsonc.remove(body, table, found.event)
        else:
            body = jsonc.remove(body, root, table)
    return text.holding(body)


def _with_hook(body: str, event: str, command: str) -> str:
    root = root_of(body)
    if ours := [found for found in _ours(root) if found.event.key == event]:
        for found in reversed(ours):
            if found.command.scalar != command:
                body = jsonc.replace(body, found.command, command)
        return body
    # Last, because Codex remembers its trust in a hook by the hook's position.
    group = {"hooks": [{"type": "command", "command": command}]}
    if not (table := root.get("hooks")):
        return jsonc.append(body, root, "hooks", {event: [group]})
    if table.kind != "{":
        raise Malformed(body, table.start, '"hooks" must be an object')
    if not (groups := table.get(event)):
        return jsonc.append(body, table, event, [group])
    if groups.kind != "[":
        raise Malformed(body, groups.start, f'"{event}" must be a list')
    return jsonc.append(body, groups, None, group)


def _ours(root: Node) -> Iterator[_Found]:
    table = root.get("hooks")
    events = filter(None, (table.get(name) for name in EVENTS)) if table else ()
    for event in (each for each in events if each.kind == "["):
        for group in event.items:
            hooks = group.get("hooks")
            for hook in hooks.items if hooks else ():
                command = hook.get("command")
                if hooks and command and _OURS.fullmatch(str(command.scalar)):
                    yield _Found(event, group, hooks, hook, command)


def root_of(body: str) -> Node:
    root = jsonc.parse("{}" if jsonc.is_blank(body) else body)
    if root.kind != "{":
        raise Malformed(body, root.start, "the settings must be an object")
    return root


def _errors(codec: str) -> str:
    return "surrogateescape" if codec == "utf-8" else "surrogatepass"
