from contextlib import chdir

import pytest

from tests.ingest.activity.records import claude_call
from tests.rig.devices import Device
from tests.rig.repositories import Repository
from tests.rig.transcripts import ClaudeTranscript


class Workshop:
    """A repository, and hand-made sessions that work in it."""

    def __init__(self, home):
        self.device, self.repository = Device(home.path), Repository.create(home / "code/api")

    def session(self, name, started="2026-03-01", directory=None):
        directory = directory or self.repository.top
        return ClaudeTranscript(self.device, name, directory, started=started).turn(name, "Yes")

    def write(self, chat, name, content, **options):
        path = f"{chat.directory}/{name}"
        claude_call(chat, "Write", {"file_path": path, "content": content}, **options)

    def edit(self, chat, name, old, new, **options):
        arguments = {"file_path": f"{chat.directory}/{name}", "old_string": old, "new_string": new}
        claude_call(chat, "Edit", arguments, **options)

    def do(self, *arguments, cwd=None, **options):
        with chdir(cwd or self.repository.top):
            return self.device.do(*arguments, **options)

    def authors(self, name, **options):
        """Return the first session of each line, or "-"."""
        lines = self.do("blame", name, **options)["lines"]
        return [line["sessions"][0]["session_id"] if line["sessions"] else "-" for line in lines]

    def listed(self, *arguments, **options):
        return [each["session_id"] for each in self.do("list", *arguments, **options)["sessions"]]


@pytest.fixture
def shop(home):
    return Workshop(home)
