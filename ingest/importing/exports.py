"""Tell the conversations of a data export from the rest of the account's data."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json|conversations.*\.zip", re.IGNORECASE)
_DESIGN_CHATS = re.compile(r"design_chats(-\d+.*)?", re.IGNORECASE)
_BESIDE_CONVERSATIONS = {
    "chat.html",
    "export_manifest.json",
    "message_feedback.json",
    "projects.json",
    "user.json",
    "users.json",
}
# OpenAI's privacy portal puts ChatGPT's own export, as zips, into a folder of this name.
_PORTAL_FOLDER = "user online activity"
_PORTAL_PART = re.compile(r"conversations_.*chatgpt.*", re.IGNORECASE)
# A browser adds " (1)" to the name of a second download.
_PART_WITHOUT_CONVERSATIONS = re.compile(
    r"((projects|memories|light_metadata|feedback|frames)-\d{3}|files_.*-files-\d+)"
    r"( ?\(\d+\))?(\.zip)?",
    re.IGNORECASE,
)
# One key of each of claude.ai's other records: project, memory, user, logins and manifest.
_ACCOUNT_KEYS = {"prompt_template", "docs", "account_uuid", "conversations_memory"}
_ACCOUNT_KEYS |= {"email_address", "login_events", "data_files"}


def is_part_without_conversations(name: str) -> bool:
    """Return whether a zip or folder of this name is a part of an export that holds none."""
    return bool(_PART_WITHOUT_CONVERSATIONS.fullmatch(name))


def is_account_record(value: object) -> bool:
    """Return whether a JSON value is one that claude.ai exports beside the conversations."""
    if not isinstance(value, dict) or {"messages", "chat_messages", "mapping"} & value.keys():
        return False
    return not _ACCOUNT_KEYS.isdisjoint(value)


def without_account_files(container: str, names: Sequence[str]) -> list[str]:
    """Return the names in a folder or zip, less those files of an export that are no chats."""
    paths = {name: PurePosixPath(container, name) for name in names}
    exports = {path.parent for path in paths.values() if _CONVERSATIONS.fullmatch(path.name)}
    exports &= {path.parent for path in paths.values() if path.name in _BESIDE_CONVERSATIONS}
    for folder in {folder for path in paths.values() for folder in path.parents}:
        if folder.name.lower() == _PORTAL_FOLDER:
            exports.add(folder.parent)
        elif _PORTAL_PART.fullmatch(folder.name) or is_part_without_conversations(folder.name):
            exports.add(folder)
    return [
        name
        for name, path in paths.items()
        if _CONVERSATIONS.fullmatch(path.name)
        or any(map(_DESIGN_CHATS.fullmatch, path.parts[-2:]))
        or exports.isdisjoint(path.parents)
    ]
