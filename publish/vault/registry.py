"""Choose the vault that a command line names."""

import re

from cly.publish.vault.folder import FolderVault
from cly.publish.vault.para_write import ParaWriteVault
from cly.publish.vault.vault import Vault
from cly.store.errors import UsageError


def open_vault(to: str | None, writer: str | None, root: str | None, seconds: float) -> Vault:
    """Return the vault that the options name, without starting a program or reaching a server."""
    if writer and root and to is None:
        return ParaWriteVault(writer, root, seconds)
    if not to or writer or root:
        raise UsageError(
            "Name one vault.",
            hint="Pass --to FOLDER or --to URL, or else both --para-write and --vault-root.",
        )
    if to.startswith("file://"):
        from urllib.parse import unquote

        return FolderVault(unquote(re.sub(r"^file://(localhost(?=/))?(/(?=\w:))?", "", to)))
    if re.match(r"[\w+.:-]{2,}://", to):
        from cly.publish.vault.url import UrlVault

        return UrlVault(to)
    return FolderVault(to)
