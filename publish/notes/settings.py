"""Read and save the config file's [notes] table: the vault, and how its notes are named."""

import os

import msgspec
from msgspec.structs import replace

from cly.publish.notes.naming import SESSIONS_FOLDER
from cly.store.config.file import editing_config
from cly.store.config.locations import absolute
from cly.store.config.settings import Table, read_table
from cly.store.errors import UsageError
from cly.store.remotes.address import Address


class NotesSettings(Table, frozen=True, omit_defaults=True):
    to: str | None = None
    para_write: str | None = None
    vault_root: str | None = None
    folder: str = SESSIONS_FOLDER
    name: str = ""


def chosen_settings(
    to: str | None,
    writer: str | None,
    root: str | None,
    folder: str | None = None,
    name: str | None = None,
) -> NotesSettings:
    """Return the remembered settings, with what a command line gives in their place."""
    settings = read_table("notes", NotesSettings)
    if (to, writer, root) != (None, None, None):
        settings = replace(settings, to=to, para_write=writer, vault_root=root)
    folder, name = folder or settings.folder, settings.name if name is None else name
    return replace(settings, folder=folder.rstrip("/"), name=name.removesuffix(".md"))


def save_settings(settings: NotesSettings) -> None:
    """Remember the settings, with paths that mean the same in every directory."""
    to, writer, root = settings.to, settings.para_write, settings.vault_root
    if to and "://" in to and Address(to).has_credentials:
        message = "The vault's URL holds a password or a token, and cly stores none."
        raise UsageError(message, hint="Leave it out of the URL.", code="url-has-credentials")
    settings = replace(
        settings,
        to=absolute(to) if to and "://" not in to else to,
        para_write=absolute(writer) if writer and os.path.dirname(writer) else writer,
        vault_root=root and absolute(root),
    )
    with editing_config() as document:
        document["notes"] = msgspec.to_builtins(settings)
