"""Turn the permissions that a Codex session's last turn recorded back into flags."""

import json
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from cly.restore.agents.client import Place
from cly.restore.agents.codex.overrides import by_key, override
from cly.restore.agents.flags import Option, Role
from cly.store.system.log_ends import lines_from_end
from cly.store.system.times import stored_time

_BYPASS = "--dangerously-bypass-approvals-and-sandbox"
_PRESETS = (_BYPASS, "--full-auto", "--approve-for-me")
_POLICY_FLAGS = (*_PRESETS, "--sandbox", "--ask-for-approval")
_POLICY_KEYS = ("approval", "sandbox_", "default_permissions")
_FULL_ACCESS = "danger-full-access"
_BLOCK = 1 << 20


class _Special(msgspec.Struct):
    kind: str = ""


class _Path(msgspec.Struct):
    path: str | None = None
    value: _Special | None = None


class _Entry(msgspec.Struct):
    path: _Path
    access: str


class _Files(msgspec.Struct):
    type: str
    entries: list[_Entry] = []


class _Profile(msgspec.Struct):
    type: str
    file_system: _Files | None = None
    network: object = None


class _Sandbox(msgspec.Struct):
    type: str = ""
    mode: str = ""  # the oldest name of `type`
    writable_roots: list[str] = []
    network_access: object = False
    exclude_slash_tmp: bool = False
    exclude_tmpdir_env_var: bool = False


class _Context(msgspec.Struct):
    cwd: str = ""
    approval_policy: object = None
    approvals_reviewer: str | None = None
    permission_profile: _Profile | None = None
    sandbox_policy: _Sandbox | None = None


class _Record(msgspec.Struct):
    type: str
    payload: _Context
    timestamp: object = None


class _Turn(NamedTuple):
    time: str
    context: _Context


def refreshed(options: Sequence[Option], history: str, since: str, place: Place) -> list[Option]:
    """Return the options with the last turn's policy.

    One before `since` yields to a chosen policy.
    """
    turn = _last_turn(history)
    is_earlier = turn is not None and turn.time < since
    chosen = [option for option in options if _is_policy(option)]
    if not turn or (is_earlier and (chosen or any(o.name == "--profile" for o in options))):
        return list(options)
    policy = _policy(turn.context, place)
    if policy is None:
        # A custom profile comes back from the config file, unless a flag would override it.
        is_contradicted = any(option.name in (*_PRESETS, "--sandbox") for option in chosen)
        return [*options, *([Option("permission_profile", Role.UNKNOWN)] * is_contradicted)]
    kept = []
    for option in options:
        same = [new for new in policy if _meaning(new, place) == _meaning(option, place)]
        is_stale = _is_policy(option) or (option.name == "--add-dir" and not is_earlier)
        if same or not is_stale:
            kept.append(option)  # As the user spelled it.
        policy = [new for new in policy if new not in same]
    return kept + policy


def _is_policy(option: Option) -> bool:
    return option.name in _POLICY_FLAGS or override(option)[0].startswith(_POLICY_KEYS)


def _meaning(option: Option, place: Place) -> object:
    if option.name == "--add-dir":
        return os.path.realpath(os.path.join(place.directory, option.value))
    return override(option) if option.name == "--config" else (option.name, option.values)


def _policy(context: _Context, place: Place) -> list[Option] | None:
    """Return the options that express a turn's policy, or None where no flags can."""
    profile, approval = context.permission_profile, context.approval_policy
    sandbox = _as_sandbox(profile) if profile else context.sandbox_policy
    mode = sandbox and (sandbox.type or sandbox.mode)
    if not sandbox or not isinstance(approval, str):
        return None
    if (mode, approval) == (_FULL_ACCESS, "never"):
        return [Option(_BYPASS, Role.BYPASS)]
    has_network = sandbox.network_access in (True, "enabled")
    if mode not in (_FULL_ACCESS, "workspace-write") and (mode != "read-only" or has_network):
        return None
    options = [Option("--sandbox", Role.REPLAY, (str(mode),))]
    if approval in ("on-request", "never"):
        options.append(Option("--ask-for-approval", Role.REPLAY, (approval,)))
    else:  # The flag no longer takes the older policies.
        options.append(_setting("approval_policy", approval))
    if context.approvals_reviewer not in (None, "user"):
        options.append(_setting("approvals_reviewer", context.approvals_reviewer))
    if mode == "workspace-write":
        options += _workspace(sandbox, {context.cwd, place.directory}, has_network)
    return options


def _workspace(sandbox: _Sandbox, own: set[str], has_network: bool) -> Iterator[Option]:
    for root in sandbox.writable_roots:
        if root not in own:
            yield Option("--add-dir", Role.DIRECTORY, (root,))
    yield _setting("sandbox_workspace_write.network_access", has_network)
    for name in ("exclude_slash_tmp", "exclude_tmpdir_env_var"):
        if getattr(sandbox, name):
            yield _setting(f"sandbox_workspace_write.{name}", True)


def _as_sandbox(profile: _Profile) -> _Sandbox | None:
    """Return the older kind of policy that means the same, if there is one."""
    if profile.type == "disabled":
        return _Sandbox(_FULL_ACCESS)
    entries = profile.file_system.entries if profile.file_system else []
    places = [(e.path.value.kind if e.path.value else e.path.path, e.access) for e in entries]
    if ("root", "read") not in places or any(e.access not in ("read", "write") for e in entries):
        return None
    writable = [entry.path for entry in entries if entry.access == "write"]
    return _Sandbox(
        "workspace-write" if writable else "read-only",
        writable_roots=[path.path for path in writable if path.path],
        network_access=profile.network,
        exclude_slash_tmp=("slash_tmp", "write") not in places,
        exclude_tmpdir_env_var=("tmpdir", "write") not in places,
    )


def _setting(key: str, value: object) -> Option:
    return by_key(Option("--config", Role.REPLAY, (f"{key}={json.dumps(value)}",), "-c"))


def _last_turn(history: str) -> _Turn | None:
    for line in lines_from_end(history, _BLOCK):
        if b'"turn_context"' in line:
            try:
                record = msgspec.json.decode(line, type=_Record)
            except (msgspec.MsgspecError, ValueError, RecursionError):
                continue
            if record.type == "turn_context":
                return _Turn(stored_time(record.timestamp) or "", record.payload)
    return None
