"""SeaweedFS, a production S3 server that checks signatures, on the loopback interface."""

import json
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import psutil

from tests.rig.processes import kill_family
from tests.rig.programs import require
from tests.rig.s3 import Bucket
from tests.rig.waiting import wait_until

_SERVICES = ("master", "volume", "filer", "s3")


def _free_ports(count):
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in held]


class SeaweedServer:
    """Accepts only the key `dummy` with the secret `dummy`."""

    def __init__(self, folder):
        self.folder = folder

    def __enter__(self):
        program = require("weed")
        self.folder.mkdir(parents=True, exist_ok=True)
        keys = [{"accessKey": "dummy", "secretKey": "dummy"}]
        user = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "users.json").write_text(json.dumps({"identities": [user]}))
        names = [f"{service}.port{kind}" for service in _SERVICES for kind in ("", ".grpc")]
        options = dict(zip(names, _free_ports(len(names)), strict=True))
        self.endpoint = f"http://127.0.0.1:{options['s3.port']}"
        grpc = {service: options[f"{service}.port.grpc"] for service in _SERVICES}
        self._sockets = [Path(f"/tmp/seaweedfs-{name}-grpc-{at}.sock") for name, at in grpc.items()]
        options |= {
            **dict.fromkeys(["ip", "ip.bind", "s3.ip.bind", "metricsIp"], "127.0.0.1"),
            "dir": self.folder,
            "master.telemetry": "false",
            "master.volumeSizeLimitMB": 1024,
            "volume.max": 2000,
            "volume.minFreeSpace": 0,
            "s3.config": "users.json",
            "s3.port.iceberg": 0,
            "s3.localSocket": "s3.sock",
            "filer.localSocket": "filer.sock",
        }
        with (self.folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                [
                    program,
                    "server",
                    "-s3",
                    *(f"-{name}={value}" for name, value in options.items()),
                ],
                cwd=self.folder,
                env={"HOME": str(self.folder), "AWS_EC2_METADATA_DISABLED": "true"},
                stdout=log,
                stderr=log,
            )
        try:
            wait_until(self._stores_a_file, lambda: (self.folder / "log").read_text(), interval=0.3)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        if self._process.poll() is None:
            kill_family(psutil.Process(self._process.pid))
        self._process.wait()
        for leftover in self._sockets:
            leftover.unlink(missing_ok=True)

    def new_bucket(self):
        return Bucket(self.endpoint)

    def _stores_a_file(self):
        from botocore.exceptions import BotoCoreError, ClientError

        assert self._process.poll() is None, (self.folder / "log").read_text()
        try:
            socket.create_connection(("127.0.0.1", int(self.endpoint.rpartition(":")[2]))).close()
            # For its first seconds, the server makes a second bucket wait for a volume.
            for bucket in (self.new_bucket(), self.new_bucket()):
                bucket.client.put_object(Bucket=bucket.name, Key="ready", Body=b"x" * 10_000)
            return True
        except (OSError, BotoCoreError, ClientError):
            return False
