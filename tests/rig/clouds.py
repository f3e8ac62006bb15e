"""Emulators of Google Cloud Storage and of Azure's blobs, on the loopback interface."""

import base64
import json
import os
import socket
import subprocess
import sys
import uuid
from urllib.parse import quote
from urllib.request import Request, urlopen

import psutil

from tests.rig.processes import free_port, kill_family
from tests.rig.programs import TOOLS, require, unavailable
from tests.rig.waiting import wait_until

_AZURE_KEY = base64.b64encode(b"dummy key of the emulator").decode()


def google_settings(address):
    """Return an environment in which gcsfs is anonymous and looks for no metadata server."""
    return {
        "STORAGE_EMULATOR_HOST": f"http://{address}",
        "FSSPEC_GS_TOKEN": "anon",
        "FSSPEC_GCS_TOKEN": "anon",
        "NO_GCE_CHECK": "true",
        "GCSFS_NO_TELEMETRY": "true",
    }


def azure_settings(address):
    login = f"DefaultEndpointsProtocol=http;AccountName=cly;AccountKey={_AZURE_KEY}"
    return {"AZURE_STORAGE_CONNECTION_STRING": f"{login};BlobEndpoint=http://{address}/cly"}


def use_environment(monkeypatch, variables):
    """Set variables for this process, where fsspec has already read its own."""
    from fsspec.config import conf

    for name, value in variables.items():
        monkeypatch.setenv(name, value)
        if name.startswith("FSSPEC_"):
            _, scheme, option = name.lower().split("_")
            monkeypatch.setitem(conf, scheme, {option: value})


class Emulator:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.address = f"127.0.0.1:{self.port}"

    def start(self, *words, **env):
        with (self.folder / "log").open("wb") as log:
            env["HOME"] = self.folder
            self._process = subprocess.Popen(
                map(str, words), cwd=self.folder, env=env, stdout=log, stderr=log
            )
        wait_until(self._listens, f"{type(self).__name__} to listen")
        return self

    def __exit__(self, *_):
        kill_family(psutil.Process(self._process.pid))
        self._process.wait()

    def _listens(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class GoogleEmulator(Emulator):
    def __enter__(self):
        start = ["start", "--host", "127.0.0.1", "--port", self.port, "--in-memory", "--quiet"]
        return self.start(sys.executable, "-m", "gcp_storage_emulator", *start)

    def new_bucket(self):
        return GoogleBucket(self.address)


class Azurite(Emulator):
    def __enter__(self):
        program = TOOLS / "azurite/node_modules/.bin/azurite-blob"
        if not os.path.exists(program):
            unavailable("Azurite is not installed; .ci/run shows how to get it")
        words = [require("node"), program, "--blobHost", "127.0.0.1", "--blobPort", self.port]
        words += ["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck"]
        return self.start(*words, "--silent", AZURITE_ACCOUNTS=f"cly:{_AZURE_KEY}")

    def new_bucket(self):
        return AzureContainer(self.address)


class Bucket:
    def __init__(self, scheme, env):
        self.name, self.env = f"bucket-{uuid.uuid4().hex[:12]}", env
        self.url = f"{scheme}://{self.name}"

    def connect(self, home):
        home.env |= self.env


class GoogleBucket(Bucket):
    def __init__(self, address):
        super().__init__("gs", google_settings(address))
        self._api = f"http://{address}/storage/v1/b"
        body = json.dumps({"name": self.name}).encode()
        urlopen(Request(self._api, body, {"Content-Type": "application/json"})).close()

    def keys(self):
        with urlopen(f"{self._api}/{self.name}/o") as reply:
            return [each["name"] for each in json.load(reply).get("items", [])]

    def read(self, key):
        with urlopen(f"{self._api}/{self.name}/o/{quote(key, safe='')}?alt=media") as reply:
            return reply.read()


class AzureContainer(Bucket):
    def __init__(self, address):
        from azure.storage.blob import ContainerClient

        super().__init__("az", azure_settings(address))
        self._client = ContainerClient.from_connection_string(*self.env.values(), self.name)
        self._client.create_container()

    def keys(self):
        return list(self._client.list_blob_names())

    def read(self, key):
        return self._client.download_blob(key).readall()
