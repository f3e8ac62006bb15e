"""Encrypt and decrypt streams in the age format, which the stock `age` program reads too."""

import base64
import io
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, Self

from cly.store.errors import ClyError, UsageError
from cly.store.remotes.settings import Remote
from cly.store.system.encoding import decode_text

MAGIC = b"age-encryption.org/v1\n"


class WrongKey(ClyError):
    code = "wrong-key"


class Undecryptable(ClyError):
    """The key fits or was never tried, and the bytes are cut short or changed."""

    code = "decryption-failed"


class Source(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Sink(Protocol):
    def write(self, data: bytes, /) -> object: ...


class Keys:
    """This says who can read what is written (`recipients`), and what this machine reads with."""

    def __init__(self, recipients: Iterable[str] = (), key_file: str | Path = "") -> None:
        self._key_file = key_file
        self._identities, own = (
            _read_key_file(Path(key_file).expanduser()) if key_file else ([], [])
        )
        self.recipients = tuple(sorted(set(map(_without_comment, [*own, *recipients]))))
        self._parsed = [_recipient(text) for text in self.recipients]

    @classmethod
    def of(cls, remote: Remote) -> Self | None:
        """Return a remote's keys, or None where the remote is not encrypted."""
        return cls(remote.recipients, remote.key) if remote.key or remote.recipients else None

    def encrypt(self, source: Source, sink: Sink) -> None:
        pyrage = _pyrage()
        with _Bridge(source, sink) as bridge:
            pyrage.encrypt_io(bridge, bridge, self._parsed)

    def decrypt(self, source: Source, sink: Sink, what: str) -> None:
        """Decrypt `source` into `sink`. On an error, `sink` may already hold a part of the text."""
        pyrage = _pyrage()
        try:
            with _Bridge(source, sink) as bridge:
                pyrage.decrypt_io(bridge, bridge, self._identities)
        except (pyrage.DecryptError, OSError) as error:
            if error is bridge.failure:
                raise
            if "No matching keys" in str(error):
                used = f"the key in {self._key_file}" if self._key_file else "any key given"
                hint = "Give the key that it was encrypted to."
                raise WrongKey(f"{what} cannot be opened with {used}.", hint=hint) from None
            raise Undecryptable(f"{what} is damaged and cannot be decrypted: {error}.") from None

    def seal(self, data: bytes) -> bytes:
        sink = io.BytesIO()
        self.encrypt(io.BytesIO(data), sink)
        return sink.getvalue()

    def unseal(self, data: bytes, what: str) -> bytes:
        sink = io.BytesIO()
        self.decrypt(io.BytesIO(data), sink, what)
        return sink.getvalue()


def new_key() -> bytes:
    """Return the content of a new key file, as `age-keygen` writes it."""
    pyrage = _pyrage()
    identity = pyrage.x25519.Identity.generate()
    return f"# public key: {identity.to_public()}\n{identity}\n".encode()


class _Bridge:
    """This is a source and a sink for pyrage that keep a file's error, and raise it afterwards.

    pyrage itself changes or swallows such an error.
    """

    def __init__(self, source: Source, sink: Sink) -> None:
        self._source, self._sink = source, sink
        self.failure: BaseException | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        if self.failure:
            raise self.failure from None

    def read(self, size: int) -> bytes:
        try:
            return b"" if self.failure else self._source.read(size)
        except BaseException as error:
            self.failure = error
            return b""

    def write(self, data: bytes) -> int:
        try:
            if not self.failure:
                self._sink.write(data)
        except BaseException as error:
            self.failure = error
        return len(data)

    def flush(self) -> None:
        pass


def _pyrage() -> Any:
    try:
        import pyrage
    except ImportError:
        message = "Encryption needs the package pyrage, which is not installed."
        hint = "On Windows on arm64 it has no wheel: install cly with an x86-64 Python."
        raise ClyError(message, hint=hint, code="encryption-unavailable") from None
    return pyrage


def _without_comment(recipient: str) -> str:
    words = recipient.split()[:2]
    return " ".join(words).lower() if recipient.lstrip().startswith("AGE1") else " ".join(words)


def _recipient(text: str) -> Any:
    pyrage = _pyrage()
    kind = pyrage.ssh if text.startswith("ssh-") else pyrage.x25519
    try:
        return kind.Recipient.from_str(text)
    except pyrage.RecipientError:
        # Not repeated here, because it may be a secret key given by mistake.
        hint = "A recipient is a public key: age1… or ssh-ed25519 …"
        raise UsageError("A recipient is not valid.", hint=hint, code="key-invalid") from None


def _read_key_file(path: Path) -> tuple[Sequence[Any], list[str]]:
    """Return the identities in a file, and their public keys."""
    pyrage = _pyrage()
    try:
        text = decode_text(path.read_bytes(), errors="replace")
    except OSError as error:
        hint = "Put your copy of the key there."
        name = "that file" if "AGE-SECRET-KEY" in str(path).upper() else os.fspath(path)
        message = f"Cannot read the key from {name}: {error.strerror}."
        raise ClyError(message, hint=hint, code="key-missing") from None
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    with suppress(pyrage.IdentityError, OSError, ValueError):
        if lines and lines[0].startswith("-----BEGIN"):
            identity = pyrage.ssh.Identity.from_buffer("\n".join([*lines, ""]).encode())
            return [identity], [_ssh_public_key(path, lines)]
        secrets = [line.upper() for line in lines if not line.startswith("#")]
        if identities := [pyrage.x25519.Identity.from_str(secret) for secret in secrets]:
            return identities, [str(identity.to_public()) for identity in identities]
    hint = "Give a file from `age-keygen` or an SSH key, without a passphrase."
    raise ClyError(f"{path} holds no usable key.", hint=hint, code="key-invalid")


def _ssh_public_key(path: Path, lines: list[str]) -> str:
    """Return the public key of an SSH private key.

    It is read from the key itself where that is in OpenSSH's own format, because the .pub file may
    be lost, or be another key's.
    """
    if "OPENSSH" not in lines[0]:
        return decode_text(Path(f"{path}.pub").read_bytes(), errors="replace").strip()

    def field(source: io.BytesIO) -> bytes:
        return source.read(int.from_bytes(source.read(4)))

    body = base64.b64decode("".join(line for line in lines if not line.startswith("-----")))
    source = io.BytesIO(body.partition(b"\0")[2])
    _cipher, _kdf, _kdf_options, _count = (
        field(source),
        field(source),
        field(source),
        source.read(4),
    )
    public = field(source)
    return f"{field(io.BytesIO(public)).decode()} {base64.b64encode(public).decode()}"
