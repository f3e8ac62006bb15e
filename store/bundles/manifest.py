"""Define what a bundle says about its content, and check the limits that it must keep."""

import os
import re

import msgspec

from cly.store.bundles.errors import BundleOverLimit, BundleUnreadable
from cly.store.errors import ConfigInvalid
from cly.store.model import Session
from cly.store.system.json_files import decode_versioned
from cly.store.tree.layout import WINDOWS_DEVICE

FORMAT = 1
MOST_MANIFEST_BYTES = 32 << 20
MOST_FILES = 100_000
MOST_LINE_BYTES = 256 << 20
_MOST_BYTES = 64 << 30
_MOST_NAME_LETTERS = 1024
_FORBIDDEN = re.compile(r'[\x00-\x1f\x7f\\:*?"<>|]')


class Manifest(msgspec.Struct, frozen=True, omit_defaults=True):
    format: int
    sessions: tuple[Session, ...]
    # Part of the hashed bytes, so that a save for other readers gets a ref of its own.
    recipients: tuple[str, ...] = ()

    def members(self) -> list[tuple[str, int]]:
        """Return the name and size of each file that follows the manifest, in order."""
        return [
            (f"{number}/{index}", file.size)
            for number, session in enumerate(self.sessions)
            for index, file in enumerate(session.native)
        ]


def most_bytes() -> int:
    """Return the number of bytes to which a bundle may expand."""
    given = os.environ.get("CLY_BUNDLE_MAX_BYTES", "").strip()
    if given and not re.fullmatch(r"[0-9]{1,19}", given):
        raise ConfigInvalid(f"CLY_BUNDLE_MAX_BYTES is {given!r}.", hint="Give a number of bytes.")
    return int(given) if given else _MOST_BYTES


def encode_manifest(manifest: Manifest) -> bytes:
    return msgspec.json.encode(manifest, order="deterministic") + b"\n"


def decode_manifest(data: bytes) -> Manifest:
    try:
        manifest = decode_versioned(data, Manifest, FORMAT, "The bundle")
    except (ValueError, RecursionError) as error:
        raise BundleUnreadable(f"its manifest is not valid ({error})") from None
    if cause := objection(manifest):
        raise BundleUnreadable(cause)
    if cause := excess(manifest):
        raise BundleOverLimit(cause)
    return manifest


def objection(manifest: Manifest) -> str:
    """Return why no reader may accept this manifest, or "" if there is no reason."""
    sessions = manifest.sessions
    sizes = [size for _, size in manifest.members()]
    if manifest.format < 1 or not sessions or min(sizes, default=-1) < 0:
        return "it describes no valid session"
    if len({(session.agent, session.session_id) for session in sessions}) < len(sessions):
        return "it holds one session twice"
    if len(sizes) > MOST_FILES:
        return f"it has {len(sizes):,} files, and the limit is {MOST_FILES:,}"
    for session in sessions:
        if session.owner is not None:  # Only a verified part of a share says who that is.
            return "it claims an owner for a session"
        names = [file.name for file in session.native]
        if len(set(names)) < len(names):
            return "it has two files of one name"
        if unsafe := [name for name in names if not stays_inside(name)]:
            return f"the name {unsafe[0][:200]!r} could leave the agent's store"
    return ""


def excess(manifest: Manifest) -> str:
    """Return why the bundle is too large for this machine, or "" if it is not."""
    size, most = sum(size for _, size in manifest.members()), most_bytes()
    cause = f"it expands to {size:,} bytes, and the limit is {most:,} (CLY_BUNDLE_MAX_BYTES)"
    return cause if size > most else ""


def stays_inside(name: str) -> bool:
    """Tell whether a name is a relative path that means the same, and stays below, everywhere."""
    return (
        len(name) <= _MOST_NAME_LETTERS
        and not _FORBIDDEN.search(name)
        and all(
            part and part[-1] not in ". " and not WINDOWS_DEVICE.fullmatch(part)
            for part in name.split("/")
        )
    )
