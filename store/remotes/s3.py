"""Reach S3 and its look-alikes through s3fs, with one request for each call and no retries."""

import os
from pathlib import Path
from threading import Event
from typing import Any

from cly.store.errors import ClyError, UsageError
from cly.store.remotes.address import Address
from cly.store.remotes.errors import (
    StoreDenied,
    StoreFailed,
    StoreMissing,
    StoreUnreachable,
    guess_kind,
    import_extra,
    kind_of_status,
)
from cly.store.remotes.generic import UNCACHED, Generic

_PART_BYTES = 16 << 20
_QUICK = {"connect_timeout": 5, "read_timeout": 9}
# The wait for an answer includes what the kernel has yet to send.
_PATIENT = {"connect_timeout": 60, "read_timeout": 120}
_SLOWEST_BYTES_A_SECOND = 4000
_CODES: dict[str, type[ClyError]] = {
    "NoSuchBucket": StoreMissing,
    **dict.fromkeys(
        ["RequestTimeout", "SlowDown", "Throttling", "ThrottlingException"], StoreUnreachable
    ),
    **dict.fromkeys(["IncompleteBody", "BadDigest", "XAmzContentSHA256Mismatch"], StoreUnreachable),
    **dict.fromkeys(["ExpiredToken", "InvalidToken", "InvalidAccessKeyId"], StoreDenied),
}


class S3(Generic):
    concurrency = 4

    def __init__(self, address: Address, endpoint: str = "", region: str = "") -> None:
        if address.has_credentials or address.full == f"{address.scheme}:":
            hint = "Credentials come from AWS_ACCESS_KEY_ID and the rest of the AWS chain."
            raise UsageError("Write an S3 store as s3://BUCKET/PREFIX.", hint=hint)
        super().__init__(address)
        self._session = import_extra("s3", "aiobotocore.session").AioSession()
        self._endpoint = endpoint or _setting("ENDPOINT")
        self._region = region or _setting("REGION") or os.environ.get("AWS_REGION") or None
        self._patient: Any = None
        self._answered = Event()

    def load(self) -> Any:
        return import_extra("s3", "s3fs").S3FileSystem

    def connect(self, timeouts: dict[str, int] = _QUICK) -> Any:
        config = {
            "retries": {"total_max_attempts": 1},
            # s3fs does not name the checksums of an upload's parts, and many look-alikes
            # mishandle those that the SDK sends by default.
            "request_checksum_calculation": "when_required",
            "response_checksum_validation": "when_required",
        }
        files = self._kind(
            session=self._session,
            endpoint_url=self._endpoint,
            client_kwargs={"region_name": self._region},
            config_kwargs=config | timeouts,
            max_concurrency=1,  # Each further one holds a part in memory.
            **UNCACHED,
        )
        files.retries = 1
        files.s3.meta.events.register_last("before-call.s3", _send_body_at_once)
        answered = self._answered  # A client that refers to `self` would never be closed.
        files.s3.meta.events.register("after-call.s3", lambda **_: answered.set())
        return files

    def find(self, folder: str) -> dict[str, Any]:
        """List by prefix, which spares two requests where there is nothing."""
        bucket, _, key = self.path(folder).partition("/")
        return dict(self.files.find(bucket, prefix=key and f"{key}/", detail=True))

    def read(self, key: str, most: int) -> bytes:
        try:
            return bytes(self.files.cat_file(self.path(key), start=0, end=most))
        except OSError as error:
            if _answer_in(error)[0] == 416:  # An empty file has no first byte.
                return b""
            raise

    def write(self, key: str, data: bytes) -> None:
        self._sender().pipe_file(self.path(key), data, timeout=_seconds_for(len(data)))

    def upload(self, key: str, path: Path) -> None:
        limit = _seconds_for(path.stat().st_size)
        self._sender().put_file(str(path), self.path(key), chunksize=_PART_BYTES, timeout=limit)

    def classify(self, error: Exception) -> type[ClyError] | None:
        status, code = _answer_in(error)
        if status:
            return _CODES.get(code) or kind_of_status(status)
        name = type(error).__name__
        if any(word in name for word in ("Profile", "Token", "SSO", "Login")):
            return StoreDenied
        if "SSL" in name and "CERTIFICATE" in str(error):
            return StoreFailed
        cuts = ("Incomplete", "HTTPClient", "Response", "Checksum", "SSL")
        return StoreUnreachable if any(word in name for word in cuts) else guess_kind(error)

    def reset(self) -> None:
        """Keep the clients: they drop a broken connection themselves, and other threads go on."""

    def _sender(self) -> Any:
        """Return the client for an upload, which first learns quickly whether anyone is there."""
        if not self._answered.is_set():
            try:
                self.files.call_s3("head_bucket", Bucket=self._root.partition("/")[0])
            except OSError:
                if not self._answered.is_set():
                    raise
        with self._connecting:
            self._patient = self._patient or self.connect(_PATIENT)
            return self._patient


def _setting(name: str) -> str | None:
    return os.environ.get(f"CLY_S3_{name}") or os.environ.get(f"LOCHY_S3_{name}") or None


def _seconds_for(size: int) -> float:
    """Return a limit for a whole upload. Nothing else ends one that a server stops reading."""
    return _PATIENT["read_timeout"] + size / _SLOWEST_BYTES_A_SECOND


def _answer_in(error: BaseException | None) -> tuple[int, str]:
    """Return the HTTP status and S3's code, which s3fs leaves in the cause of its own error."""
    while error and not isinstance(getattr(error, "response", None), dict):
        error = error.__cause__
    reply = getattr(error, "response", {})
    status = reply.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    return status, reply.get("Error", {}).get("Code", "")


def _send_body_at_once(params: Any, **_: object) -> None:
    """Skip the wait for "100 Continue", which costs a round trip and confuses some look-alikes."""
    params["headers"].pop("Expect", None)
