"""Reach Google Cloud Storage and Azure, whose libraries would try a dead endpoint for minutes."""

import logging
from contextlib import suppress
from typing import Any

from cly.store.errors import ClyError
from cly.store.remotes.errors import StoreDenied, StoreMissing, guess_kind, import_extra
from cly.store.remotes.generic import Generic

_ANSWER_SECONDS = 8


class Cloud(Generic):
    """A cloud store asks for its bucket once, with a time limit.

    Both clouds' libraries would call a missing bucket empty.
    """

    concurrency = 4

    def connect(self) -> Any:
        from fsspec.asyn import sync

        files, bucket = self.new_client(), self._root.partition("/")[0]
        try:
            sync(files.loop, self.ask_for, files, bucket, timeout=_ANSWER_SECONDS)
        except Exception as error:
            if isinstance(error, FileNotFoundError) or getattr(error, "status_code", 0) == 404:
                message = f"{self._address} does not exist: there is no bucket {bucket}."
                raise StoreMissing(message, hint="Check its name, or create it first.") from None
            if self.classify(error) is not StoreDenied:  # A key may be good for a prefix only.
                raise
        return files

    def new_client(self) -> Any:
        return super().connect()

    async def ask_for(self, files: Any, bucket: str) -> None:
        """Make one request that fails if the bucket is missing."""
        raise NotImplementedError

    def make_folders(self, key: str) -> None:
        """Do nothing: an object store has no folders, and would make a bucket."""


class Google(Cloud):
    def load(self) -> Any:
        # gcsfs logs a traceback for each error that it also raises.
        logging.getLogger("gcsfs").addHandler(logging.NullHandler())
        # The package's own default asks a second service, over gRPC, for each bucket's kind.
        return import_extra("gcs", "gcsfs.core").GCSFileSystem

    async def ask_for(self, files: Any, bucket: str) -> None:
        prefix = self._root.partition("/")[2]
        await files._call("GET", "b/{}/o", bucket, prefix=prefix, maxResults=1)


class Azure(Cloud):
    def load(self) -> Any:
        logging.getLogger("azure").addHandler(logging.NullHandler())
        return import_extra("azure", "adlfs").AzureBlobFileSystem

    def new_client(self) -> Any:
        try:
            files = super().new_client()
        except ValueError as error:
            cause = self._address.scrub(str(error))
            hint = "Set AZURE_STORAGE_CONNECTION_STRING, or AZURE_STORAGE_ACCOUNT_NAME and a key."
            raise StoreDenied(f"{self._address} cannot be opened: {cause}", hint=hint) from None
        with suppress(AttributeError):  # adlfs has no option for it, and `Storage` retries.
            files.service_client._config.retry_policy.total_retries = 0
        return files

    async def ask_for(self, files: Any, bucket: str) -> None:
        await files.service_client.get_container_client(bucket).get_container_properties()

    def classify(self, error: Exception) -> type[ClyError] | None:
        """Judge by the SDK's own error, which adlfs may have wrapped in another."""
        cause = error.__cause__ or error.__context__
        is_wrapped = isinstance(error, RuntimeError | ValueError)
        return guess_kind(cause if is_wrapped and isinstance(cause, Exception) else error)
