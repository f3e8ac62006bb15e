"""Read the config file's [remotes.NAME] tables."""

import hashlib
import os

from cly.store.config.settings import Table, read_table


class Remote(Table, frozen=True, omit_defaults=True):
    url: str
    endpoint: str = ""  # for S3
    region: str = ""
    key: str = ""  # the file of age identities; set only where the remote is encrypted
    recipients: tuple[str, ...] = ()  # the public keys that everything is encrypted to
    bundles_only: bool = False  # a place for `cly save`, which is never synced
    allow_public: bool = False  # a git host gets plain text although anyone can read it there

    @property
    def is_encrypted(self) -> bool:
        return bool(self.key or self.recipients)

    @property
    def id(self) -> str:
        """Return the name of this machine's own notes about the place."""
        return hashlib.sha256(os.fsencode(f"{self.url} {self.endpoint}")).hexdigest()[:16]

    @property
    def outcome_name(self) -> str:
        return f"remote-{self.id}"


def configured_remotes() -> dict[str, Remote]:
    return read_table("remotes", dict[str, Remote])


def find_remote(name: str) -> Remote | None:
    return None if "/" in name or "\\" in name else configured_remotes().get(name)
