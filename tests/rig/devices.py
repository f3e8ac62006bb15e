"""Several machines that share a remote, driven in this process so that requests can be cut."""

import io
import json
import os
import threading
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from unittest import mock

from cly.cli.app import run
from cly.store.git.repack import Merge
from cly.store.library import Library
from cly.store.remotes.errors import StoreUnreachable
from cly.store.remotes.retries import Retries
from cly.store.remotes.storage import Storage
from cly.store.upkeep.compact import keep_up
from tests.rig.home import Home
from tests.rig.transcripts import ClaudeTranscript


class Device(Home):
    def __init__(self, path, place=None, *options):
        super().__init__(path)
        if place:
            place.connect(self)
            self.do("remote", "add", "origin", place.url, *options)

    def do(self, *arguments, ok=True):
        """Like `json`, without the cost of a new process. `ok=None` accepts a failure."""
        out = io.TextIOWrapper(io.BytesIO())
        own = {name: value for name, value in self.env.items() if name != "PATH"}
        with mock.patch.dict(os.environ, own), redirect_stdout(out), redirect_stderr(io.StringIO()):
            run(["--json", *map(str, arguments)])
        document = json.loads(out.buffer.getvalue())
        assert document.get("code") != "internal", document
        assert ok in (None, document["ok"]), document
        return document

    def sync(self, *options, ok=True):
        return self.do("sync", *options, ok=ok)["remotes"][0]

    def keep_up(self, meanwhile=lambda: None):
        """Run upkeep. `meanwhile` is called once, when the first merge is written but unseen."""
        write, waiting = Merge.write, [meanwhile]

        def interleaved(*arguments):
            written = write(*arguments)
            if waiting:
                waiting.pop()()
            return written

        with Library(self.library) as library, mock.patch.object(Merge, "write", interleaved):
            keep_up(library)

    def talk(self, prompt, session_id=None):
        """Hold and capture a new conversation."""
        transcript = ClaudeTranscript(self, session_id).turn(prompt, f"About {prompt}")
        self.do("document")
        return transcript

    def take_over(self, transcript):
        """Continue here what another machine began."""
        mine = ClaudeTranscript(self, transcript.id).append(transcript.path.read_bytes())
        mine.last, mine.clock = transcript.last, transcript.clock
        return mine

    def listed(self):
        return self.do("list", "--all", "--no-refresh")["sessions"]

    def prompts(self):
        """What the user said, in every side of every session."""
        sessions = (self.do("show", s["name"], "--no-refresh")["session"] for s in self.listed())
        return {m["content"] for s in sessions for m in s["messages"] if m["role"] == "user"}

    def head(self):
        return self.git("rev-parse", "main")

    def everything_stored(self):
        """The text of every object and file that cly keeps on this machine."""
        files = [path for path in (self / ".local").rglob("*") if path.is_file()]
        packs = (unpacked(path.read_bytes()) for path in files if path.suffix == ".pack")
        raw = (path.read_bytes().decode(errors="replace") for path in files)
        return "".join([self.git("cat-file", "--batch-all-objects", "--batch"), *packs, *raw])


def expanded(frame):
    """What a zstd frame holds."""
    import zstandard

    return zstandard.ZstdDecompressor().decompressobj().decompress(frame)


def unpacked(pack):
    """The text of every zlib stream in a file or its zstd frame, found without cly's help."""
    import re
    import zlib

    pack, pieces = expanded(pack) if pack.startswith(b"\x28\xb5\x2f\xfd") else pack, []
    for start in re.finditer(rb"x[\x01\x5e\x9c\xda]", pack):
        try:
            pieces.append(zlib.decompressobj().decompress(pack[start.start() :][: 1 << 18]))
        except zlib.error:
            continue
    return b"".join(pieces).decode(errors="replace")


def remote_text(place, device=None):
    """Names and contents; with `device`, decrypted by its key."""
    from cly.store.remotes.encryption import Keys

    keys = device and Keys(key_file=device / ".config/cly/keys/origin.key")
    text = []
    for key, data in place.files().items():
        if keys and key.endswith(".age"):
            data = keys.unseal(data, key)
        text += [key, data.decode(errors="replace"), unpacked(data)]
    return "".join(text)


class Requests:
    """Counts the requests of the code in its block, and can act before one of them."""

    def __init__(self):
        self.keys, self.fired, self._lock = [], False, threading.RLock()

    @contextmanager
    def watching(self, number=None, action=None):
        """`action` gets the request, and returns its result."""
        inside = []

        def intercepted(call, storage, key, request):
            if inside and storage is not inside[0]:
                return call(storage, key, request)
            with self._lock:
                self.keys.append(key)
                if number is None or len(self.keys) <= number:
                    return call(storage, key, request)
                inside.append(storage)
                try:
                    return action(lambda: call(storage, key, request))
                finally:
                    self.fired = True
                    inside.clear()

        stored, retried = Storage._call, Retries.call

        def of_files(storage, key, request):
            return intercepted(stored, storage, key, request)

        class OfPlainGit(Retries):
            def call(self, request):
                return intercepted(lambda *_: retried(self, request), self, "git", request)

        with (
            mock.patch.object(Storage, "_call", of_files),
            mock.patch("cly.store.sync.git_exchange.Retries", OfPlainGit),
        ):
            yield self

    def cut_at(self, number, *, arrives=False):
        """From this request on there is no answer. The first of them may still have got through."""

        def fail(request):
            if arrives and not self.fired:
                request()
            raise StoreUnreachable("The connection was cut.")

        return self.watching(number, fail)

    def overtaken_at(self, number, other):
        """Just before this request, another device does all of `other`."""

        def interleave(request):
            if not self.fired:
                other()
            return request()

        return self.watching(number, interleave)
