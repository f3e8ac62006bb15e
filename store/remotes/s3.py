"""S3 and its look-alikes, with one request for each call and no retries of their own."""

import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cly.store.errors import ClyError, UsageError
from cly.store.remotes.address import Address
from cly.store.remotes.backend import Kind, Stored
from cly.store.remotes.errors import StoreDenied, StoreFailed, StoreMissing, StoreUnreachable
from cly.store.remotes.generic import Generic, kind_of_status

_PART_BYTES = 16 << 20
_CODES: dict[str, type[ClyError]] = {
    "NoSuchBucket": StoreMissing,
    **dict.fromkeys(
        ["RequestTimeout", "SlowDown", "Throttling", "ThrottlingException"], StoreUnreachable
    ),
    **dict.fromkeys(["IncompleteBody", "BadDigest", "XAmzContentSHA256Mismatch"], StoreUnreachable),
    **dict.fromkeys(["ExpiredToken", "InvalidToken", "InvalidAccessKeyId"], StoreDenied),
}


def _setting(name: str) -> str | None:
    return os.environ.get(f"CLY_S3_{name}") or os.environ.get(f"LOCHY_S3_{name}") or None


class S3(Generic):
    concurrency = 4

    def __init__(self, address: Address, endpoint: str = "", region: str = "") -> None:
        if address.has_credentials or address.full == f"{address.scheme}:":
            hint = "Credentials come from AWS_ACCESS_KEY_ID and the rest of the AWS chain."
            raise UsageError("Write an S3 store as s3://BUCKET/PREFIX.", hint=hint)
        super().__init__(address)
        self._bucket, _, self._prefix = self._root.partition("/")
        self._endpoint = endpoint or _setting("ENDPOINT")
        self._region = region or _setting("REGION") or os.environ.get("AWS_REGION")
        self._connecting = threading.Lock()

    def connect(self) -> Any:
        with self._connecting:
            return self._connection or self._new_connection()

    def list(self, folder: str) -> list[Stored]:
        return [
            Stored(each["Key"].removeprefix(self._key("")), each["Size"])
            for page in self._pages(folder)
            for each in page.get("Contents", ())
            if not each["Key"].endswith("/")
        ]

    def children(self, folder: str) -> dict[str, Kind]:
        found: dict[str, Kind] = {}
        for page in self._pages(folder, Delimiter="/"):
            found |= {each["Key"].split("/")[-1]: "file" for each in page.get("Contents", ())}
            folders = page.get("CommonPrefixes", ())
            found |= {each["Prefix"].split("/")[-2]: "folder" for each in folders}
        return {name: kind for name, kind in found.items() if name}

    def size(self, key: str) -> int:
        reply = self.files.call_s3("head_object", Bucket=self._bucket, Key=self._key(key))
        return int(reply["ContentLength"])

    def read(self, key: str, most: int) -> bytes:
        """Not by a range, which look-alikes answer badly for an empty file."""
        from fsspec.asyn import sync

        async def start_of(body: Any) -> bytes:
            data = bytearray()
            try:
                while len(data) < most and (piece := await body.read(1 << 20)):
                    data += piece
            finally:
                body.close()
            return bytes(data[:most])

        reply = self.files.call_s3("get_object", Bucket=self._bucket, Key=self._key(key))
        return bytes(sync(self.files.loop, start_of, reply["Body"]))

    def write(self, key: str, data: bytes) -> None:
        self.files.call_s3("put_object", Bucket=self._bucket, Key=self._key(key), Body=data)

    def upload(self, key: str, path: Path) -> None:
        self.files.put_file(str(path), self.path(key), chunksize=_PART_BYTES, max_concurrency=2)

    def classify(self, error: Exception) -> type[ClyError] | None:
        code, status = _reply(error)
        if status:
            return _CODES.get(code) or kind_of_status(status)
        name = type(error).__name__
        if any(word in name for word in ("Profile", "Token", "SSO", "Login")):
            return StoreDenied
        if "SSL" in name and "CERTIFICATE" in str(error):
            return StoreFailed
        is_cut = any(word in name for word in ("Incomplete", "HTTPClient", "Response", "Server"))
        return StoreUnreachable if is_cut else super().classify(error)

    def reset(self) -> None:
        """The connection pool mends itself."""

    def _pages(self, folder: str, **request: str) -> Iterator[Any]:
        request |= {"Bucket": self._bucket, "Prefix": self._key(folder and f"{folder}/")}
        while True:
            page = self.files.call_s3("list_objects_v2", **request)
            yield page
            if not page.get("IsTruncated"):
                return
            request["ContinuationToken"] = page["NextContinuationToken"]

    def _key(self, key: str) -> str:
        return f"{self._prefix}/{key}" if self._prefix else key

    def _new_connection(self) -> Any:
        import aiobotocore.session

        session = aiobotocore.session.AioSession()
        config: dict[str, object] = {"retries": {"total_max_attempts": 1}}
        config |= {"connect_timeout": 5, "read_timeout": 9}
        named = (os.environ.get(name) for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"))
        if self._endpoint or any(named) or session.get_scoped_config().get("endpoint_url"):
            # Many look-alikes mishandle the checksums that the SDK sends by default.
            config["request_checksum_calculation"] = "when_required"
            config["response_checksum_validation"] = "when_required"
        files = self._kind(
            session=session,
            endpoint_url=self._endpoint,
            client_kwargs={"region_name": self._region} if self._region else {},
            config_kwargs=config,
            max_concurrency=1,
            use_listings_cache=False,
            skip_instance_cache=True,
        )
        files.retries = 1
        files.connect().meta.events.register_last("before-call.s3", _send_body_at_once)
        self._connection = files
        return files


def _reply(error: BaseException) -> tuple[str, int]:
    """The server's error code and status, which s3fs keeps as the cause of an OSError."""
    reply = getattr(error.__cause__, "response", None) or getattr(error, "response", None)
    if not isinstance(reply, dict):
        return "", 0
    status = reply.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    return reply.get("Error", {}).get("Code", ""), status


def _send_body_at_once(params: Any, **_: object) -> None:
    """Waiting for "100 Continue" costs a round trip, and some look-alikes get it wrong."""
    params["headers"].pop("Expect", None)
