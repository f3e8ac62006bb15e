"""Sign and verify a member's part, which lists the sessions that they share."""

import hashlib
from typing import Annotated

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from cly.store.errors import ClyError
from cly.store.model import Session
from cly.store.shares.settings import MemberName
from cly.store.system.json_files import decode_versioned

FORMAT = 1

_Hash = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]
_Folder = Annotated[str, msgspec.Meta(pattern=r"\Asessions(?:/[A-Za-z0-9_][\w+~.-]{0,120}){3}\Z")]


class PartRefused(ClyError):
    code = "share-part-refused"


class Listed(msgspec.Struct, frozen=True):
    """This is one session of a part."""

    file: _Hash  # its name in the member's folder
    size: int  # of that file
    digest: _Hash  # the SHA-256 of the file, once it is decrypted
    origin: str = ""  # a hash of where it was captured, by which its user's machines know it


class Part(msgspec.Struct, frozen=True):
    format: int
    member: MemberName
    key: _Hash  # the public key that signed it
    sequence: int
    sessions: dict[_Folder, Listed]  # by their folders in the member's library
    readers: tuple[str, ...] = ()  # the keys that it was encrypted to


def origin_mark(session: Session) -> str:
    origin = session.origin
    return hashlib.sha256(msgspec.json.encode(origin)).hexdigest()[:16] if origin else ""


def public_key(secret: bytes) -> str:
    return Ed25519PrivateKey.from_private_bytes(secret).public_key().public_bytes_raw().hex()


def fingerprint(key: str) -> str:
    """Return enough of a public key's hash for two people to compare."""
    digest = hashlib.sha256(bytes.fromhex(key)).hexdigest()
    return "-".join(digest[at : at + 4] for at in range(0, 32, 4))


def sign(part: Part, secret: bytes) -> bytes:
    """Return the part's file: a line with the signature of all that follows it."""
    body = msgspec.json.encode(part, order="deterministic") + b"\n"
    return Ed25519PrivateKey.from_private_bytes(secret).sign(body).hex().encode() + b"\n" + body


def verified(data: bytes) -> Part:
    """Return the part if the key that it names has signed it. Whose key that is remains open."""
    signature, _, body = data.partition(b"\n")
    try:
        part = decode_versioned(body, Part, FORMAT, "It")
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(part.key))
        key.verify(bytes.fromhex(signature.decode()), body)
    except InvalidSignature:
        raise PartRefused("Its signature does not match, so it is forged or damaged.") from None
    except (ValueError, RecursionError):
        raise PartRefused("It is damaged.") from None
    return part
