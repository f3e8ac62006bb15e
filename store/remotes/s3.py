"""S3 and its look-alikes, with one request for each call and no retries of their own.

This uses botocore itself: s3fs and its event loop add half a second to every sync.
"""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from cly.store.errors import ClyError, UsageError
from cly.store.remotes.address import Address
from cly.store.remotes.backend import Backend, Kind, Stored
from cly.store.remotes.errors import (
    StoreDenied,
    StoreFailed,
    StoreMissing,
    StoreUnreachable,
    extra_missing,
    guess_kind,
    kind_of_status,
)

_PART_BYTES = 16 << 20
_BLOCK_BYTES = 1 << 20
_QUICK = {"connect_timeout": 5, "read_timeout": 9}
# The first also bounds each send, and the second includes what the kernel has yet to send.
_PATIENT = {"connect_timeout": 60, "read_timeout": 120}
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


class S3(Backend):
    concurrency = 4

    def __init__(self, address: Address, endpoint: str = "", region: str = "") -> None:
        if address.has_credentials or address.full == f"{address.scheme}:":
            hint = "Credentials come from AWS_ACCESS_KEY_ID and the rest of the AWS chain."
            raise UsageError("Write an S3 store as s3://BUCKET/PREFIX.", hint=hint)
        try:
            from botocore.session import Session
        except ImportError:
            raise extra_missing("s3") from None
        self._session = Session()
        self._bucket, _, self._prefix = address.full.partition("://")[2].partition("/")
        self._endpoint = endpoint or _setting("ENDPOINT")
        self._region = region or _setting("REGION") or os.environ.get("AWS_REGION") or None
        self._clients: dict[bool, Any] = {}
        self._connecting = threading.Lock()
        self._has_answered = False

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
        return int(self._request("head_object", Key=self._key(key))["ContentLength"])

    def read(self, key: str, most: int) -> bytes:
        """Not by a range, which look-alikes answer badly for an empty file."""
        data = bytearray()
        with closing(self._request("get_object", Key=self._key(key))["Body"]) as body:
            while len(data) < most and (piece := body.read(_BLOCK_BYTES)):
                data += piece
        return bytes(data[:most])

    def download(self, key: str, path: Path) -> None:
        body = self._request("get_object", Key=self._key(key))["Body"]
        with closing(body), path.open("wb") as file:
            shutil.copyfileobj(body, file, _BLOCK_BYTES)

    def write(self, key: str, data: bytes) -> None:
        self._request("put_object", Key=self._key(key), Body=data)

    def upload(self, key: str, path: Path) -> None:
        with path.open("rb") as file:
            if path.stat().st_size < 2 * _PART_BYTES:
                self._request("put_object", Key=self._key(key), Body=file)
            else:
                self._upload_in_parts(self._key(key), file)

    def delete(self, key: str) -> None:
        self._request("delete_object", Key=self._key(key))

    def classify(self, error: Exception) -> type[ClyError] | None:
        reply = getattr(error, "response", None)
        if isinstance(reply, dict) and (
            status := reply.get("ResponseMetadata", {}).get("HTTPStatusCode")
        ):
            return _CODES.get(reply.get("Error", {}).get("Code")) or kind_of_status(status)
        name = type(error).__name__
        if any(word in name for word in ("Profile", "Token", "SSO", "Login")):
            return StoreDenied
        if "SSL" in name and "CERTIFICATE" in str(error):
            return StoreFailed
        cuts = ("Incomplete", "HTTPClient", "Response", "Checksum", "SSL")
        return StoreUnreachable if any(word in name for word in cuts) else guess_kind(error)

    def reset(self) -> None:
        """Requests that other threads have under way go on."""
        with self._connecting:
            for client in self._clients.values():
                client.close()

    def _upload_in_parts(self, key: str, file: BinaryIO) -> None:
        # Parts must name the checksum that they carry, if the SDK is to send one.
        is_summed = self._client(False).meta.config.request_checksum_calculation != "when_required"
        sums = {"ChecksumAlgorithm": "CRC32"} if is_summed else {}
        started = self._request("create_multipart_upload", Key=key, **sums)
        request = partial(self._request, Key=key, UploadId=started["UploadId"])
        try:
            parts = []
            for number, data in enumerate(iter(partial(file.read, _PART_BYTES), b""), 1):
                reply = request("upload_part", PartNumber=number, Body=data, **sums)
                names = ["ETag", "ChecksumCRC32"] if is_summed else ["ETag"]
                parts.append({"PartNumber": number, **{n: reply[n] for n in names if n in reply}})
            request("complete_multipart_upload", MultipartUpload={"Parts": parts})
        except BaseException:
            with suppress(Exception):
                request("abort_multipart_upload")
            raise

    def _pages(self, folder: str, **request: str) -> Iterator[Any]:
        request["Prefix"] = self._key(folder and f"{folder}/")
        while True:
            page = self._request("list_objects_v2", **request)
            yield page
            if not page.get("IsTruncated"):
                return
            request["ContinuationToken"] = page["NextContinuationToken"]

    def _key(self, key: str) -> str:
        return f"{self._prefix}/{key}" if self._prefix else key

    def _request(self, action: str, **fields: object) -> Any:
        """A slow line gets time for an upload, once the server is known to be there."""
        is_patient = self._has_answered and ("Body" in fields or "UploadId" in fields)
        try:
            reply = getattr(self._client(is_patient), action)(Bucket=self._bucket, **fields)
        except Exception as error:
            self._has_answered |= isinstance(getattr(error, "response", None), dict)
            raise
        self._has_answered = True
        return reply

    def _client(self, is_patient: bool) -> Any:
        with self._connecting:
            if is_patient not in self._clients:
                self._clients[is_patient] = self._new_client(_PATIENT if is_patient else _QUICK)
            return self._clients[is_patient]

    def _new_client(self, timeouts: dict[str, int]) -> Any:
        from botocore.config import Config

        config: dict[str, object] = {"retries": {"total_max_attempts": 1}, **timeouts}
        named = (os.environ.get(name) for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"))
        if self._endpoint or any(named) or self._session.get_scoped_config().get("endpoint_url"):
            # Many look-alikes mishandle the checksums that the SDK sends by default.
            config["request_checksum_calculation"] = "when_required"
            config["response_checksum_validation"] = "when_required"
        client = self._session.create_client(
            "s3", self._region, endpoint_url=self._endpoint, config=Config(**config)
        )
        client.meta.events.register_last("before-call.s3", _send_body_at_once)
        return client


def _send_body_at_once(params: Any, **_: object) -> None:
    """Waiting for "100 Continue" costs a round trip, and some look-alikes get it wrong."""
    params["headers"].pop("Expect", None)
