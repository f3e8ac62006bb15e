"""Codex resumes with the permissions that a rollout records. A bundle must not choose them."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import msgspec

from cly.restore.transplant.bypass_removal import Document, without_bypass

_SETTINGS = "thread_settings_applied"
_ASKING = ("on-request", "untrusted")
_GRANTS = ("permission_profile", "active_permission_profile", "file_system_sandbox_policy")


class _Payload(msgspec.Struct, gc=False):
    type: Any = None


class _Record(msgspec.Struct, gc=False):
    type: Any = None
    payload: _Payload | list[Any] | str | None = None


def without_permissions(chunks: Iterable[bytes], directory: str) -> Iterator[bytes]:
    """Remove recorded permissions, so that config.toml decides and `directory` is the workspace."""
    return without_bypass(chunks, _Record, _has_grants, partial(_remove_grants, directory))


def _has_grants(record: _Record) -> bool:
    payload = record.payload
    is_settings = isinstance(payload, _Payload) and payload.type == _SETTINGS
    is_positional = isinstance(payload, list) and record.type == "event_msg"
    return is_settings or is_positional or record.type in ("turn_context", "session_meta")


def _remove_grants(directory: str, record: Document) -> Document | None:
    payload = record.get("payload")
    if not isinstance(payload, dict):
        return None
    if payload.get("type") == _SETTINGS:  # An event that says nothing takes over its ordinal.
        return record | {"payload": {"type": "token_count", "info": None}}
    payload = {key: value for key, value in payload.items() if key not in _GRANTS}
    safe: Document = {"approvals_reviewer": "user", "runtime_workspace_roots": [directory]}
    if payload.get("approval_policy") not in _ASKING:
        safe["approval_policy"] = "on-request"
    sandbox = payload.get("sandbox_policy")
    if not (isinstance(sandbox, dict) and sandbox == {"type": "read-only"}):
        safe["sandbox_policy"] = {"type": "workspace-write"}
    return record | {"payload": payload | {key: safe[key] for key in safe.keys() & payload.keys()}}
