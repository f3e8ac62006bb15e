"""The members of a team, each with a machine and a clone of one project."""

import io
import json
from contextlib import chdir

import zstandard

from cly.store.remotes.encryption import Keys
from tests.rig.devices import Device, unpacked
from tests.rig.repositories import Repository
from tests.rig.transcripts import ClaudeTranscript

ORIGIN = "git@example.com:acme/api.git"


class Member(Device):
    """Runs cly in its clone."""

    def __init__(self, team, name):
        super().__init__(team.folder / name)
        self.name, self.place = name, team.place
        self.clone = team.project.clone(self / "code/api")
        self.clone.git("remote", "set-url", "origin", ORIGIN)
        self.clone.git("config", "user.name", name.title())
        self.place.connect(self)

    def do(self, *arguments, ok=True, cwd=None):
        with chdir(cwd or self.clone.top):
            return super().do(*arguments, ok=ok)

    def join(self, *options, **how):
        return self.do("share", "add", "team", self.place.url, "--yes", *options, **how)

    def sync(self, *options, ok=True):
        return self.do("sync", *options, ok=ok)["shares"][0]

    def talk(self, prompt, session_id=None, directory=None, **facts):
        transcript = ClaudeTranscript(self, session_id, directory or self.clone.top, **facts)
        return transcript.turn(prompt, f"About {prompt}")

    def titles(self, *options):
        """Each listed session as its owner and its title."""
        sessions = self.do("list", "--all", *options)["sessions"]
        return {(each["owner"], each["title"]) for each in sessions}

    def everything_stored(self):
        """The text of every file that cly keeps on this machine, however it is compressed."""
        files = [path for path in (self / ".local").rglob("*") if path.is_file()]
        return "".join(str(path) + opened(path.read_bytes()) for path in files)


class Team:
    def __init__(self, folder, place):
        self.folder, self.place = folder, place
        self.project = Repository.create(folder / "api")

    def member(self, name):
        return Member(self, name)

    def joined(self, *names):
        members = [self.member(name) for name in names]
        for member in members:
            member.join()
        return members

    def text(self, reader=None):
        """Every name and byte of the share; with `reader`, decrypted by that member's key."""
        keys = reader and Keys(key_file=reader / ".config/cly/keys/team.key")
        return "".join(
            key + opened(keys.unseal(data, key) if keys and key.endswith(".age") else data)
            for key, data in self.place.files().items()
        )

    def part_of(self, member):
        """The file of a member's part, in a plain share that is a folder."""
        parts = (self.place.folder / "parts").iterdir()
        return next(p for p in parts if f'"member":"{member.name}"'.encode() in p.read_bytes())

    def files_of(self, member):
        listed = json.loads(self.part_of(member).read_bytes().partition(b"\n")[2])["sessions"]
        return [next(self.place.folder.rglob(f"{each['file']}.*")) for each in listed.values()]


def opened(data):
    """Bytes as text, with what each zstd frame and zlib stream in them holds."""
    text = data.decode(errors="replace") + unpacked(data)
    for frame in data.split(zstandard.FRAME_HEADER)[1:]:
        source = io.BytesIO(zstandard.FRAME_HEADER + frame)
        with zstandard.ZstdDecompressor().stream_reader(source) as reader:
            text += reader.read(1 << 26).decode(errors="replace")
    return text
