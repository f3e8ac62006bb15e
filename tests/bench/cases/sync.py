"""Sync and gc, beside restic on the same SeaweedFS server."""

import http.client
import http.server
import threading
from contextlib import contextmanager

from tests.bench import GB, MB, Command, Row, disk_usage
from tests.bench.peers import Restic, set_aside
from tests.rig.home import CLY
from tests.rig.seaweedfs import SeaweedServer


class Remotes:
    """A new prefix for each run, on one bucket."""

    def __init__(self, bucket, home):
        self.bucket, self.home, self.number = bucket, home, 0
        self.restic = Restic(home, home.path.parent / "unused")
        self.backup = self.restic.backup(before=self.renew_restic)
        self.key = home / ".config/cly/keys/bench.key"
        bucket.connect(home)

    def renew(self):
        self.number += 1
        self.url = f"{self.bucket.url}/cly{self.number}"
        self.home.configure("")
        self.home.cly("remote", "add", "bench", self.url, "--encrypt")

    def renew_restic(self):
        self.number += 1
        place = f"s3:{self.bucket.endpoint}/{self.bucket.name}/restic{self.number}"
        self.restic.env["RESTIC_REPOSITORY"] = place
        self.restic.reset()

    def join(self, other):
        set_aside(other / ".local", other / ".config")
        self.bucket.connect(other)
        other.cly("remote", "add", "bench", self.url, "--key", self.key)


@contextmanager
def counting(endpoint):
    """A proxy that notes the size of each request's body."""
    sizes = []

    class Proxy(http.server.BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            sizes.append(len(body))
            upstream = http.client.HTTPConnection(endpoint.removeprefix("http://"))
            upstream.request(self.command, self.path, body, dict(self.headers))
            reply = upstream.getresponse()
            data = reply.read()
            self.send_response(reply.status)
            self.send_header("Content-Length", len(data))
            self.end_headers()
            self.wfile.write(data)

        do_GET = do_PUT = do_DELETE = forward

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield {"CLY_S3_ENDPOINT": f"http://127.0.0.1:{proxy.server_port}"}, sizes
        proxy.shutdown()


def run(bench):
    with SeaweedServer(bench.scratch / "seaweedfs") as server:
        yield from speed(bench, server.new_bucket())
        yield from memory(bench, server.new_bucket())


def speed(bench, bucket):
    (home, corpus), other = bench.corpus(300 * MB), bench.home()
    home.cly("document")
    remotes = Remotes(bucket, home)
    ours, peer = bench.compare(Command(home, CLY, "sync", before=remotes.renew), remotes.backup)
    yield Row("First push, encrypted", ours.seconds, "restic backup", peer.seconds, target=1.0)

    restored, restic = bench.scratch / "restored", remotes.restic
    bucket.connect(other)
    ours, peer = bench.compare(
        Command(other, CLY, "sync", before=lambda: remotes.join(other)),
        Command(
            other,
            *(restic.program, "restore", "latest", "--quiet", "--target", restored),
            env=restic.env,
            before=lambda: set_aside(restored, other / ".cache"),
        ),
    )
    yield Row("Full recovery", ours.seconds, "restic restore", peer.seconds, target=1.5)

    home.cly("gc", "--local")
    on_disk = Restic(home, bench.scratch / "restic")
    on_disk.reset(), on_disk.backup().measure()
    sizes = disk_usage(home.library / ".git"), disk_usage(on_disk.repository)
    yield Row(".git after gc", sizes[0], "restic's repository", sizes[1], target=1.4, unit="B")

    packs = home.library / ".git/objects/pack"
    with counting(bucket.endpoint) as (env, bodies):
        home.cly("sync", env=env)
        devices = sum(f"{remotes.url.split('/')[-1]}/heads/" in key for key in bucket.keys())  # noqa: SIM118
        yield Row(
            "Nothing new", len(bodies), "3 + devices", 3 + devices, target=1.0, unit="requests"
        )
        before = set(packs.glob("*.pack"))
        corpus.grow(10), home.cly("document"), bodies.clear(), home.cly("sync", env=env)
        new = sum(pack.stat().st_size for pack in set(packs.glob("*.pack")) - before)
        yield Row("Sent after growth", sum(bodies), "the new pack", new, target=1.2, unit="B")


def memory(bench, bucket):
    (home, _), other = bench.corpus(3 * GB), bench.home()
    home.cly("document", timeout=3600)
    remotes = Remotes(bucket, home)
    commands = {
        "push": Command(home, CLY, "sync", before=remotes.renew),
        "recovery": Command(other, CLY, "sync", before=lambda: remotes.join(other)),
        "verify": Command(home, CLY, "verify"),
        "gc": Command(home, CLY, "gc"),
    }
    yield from bench.peak_memory(commands, "3 GB library")
