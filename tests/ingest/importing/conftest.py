import json

import pytest

from cly.ingest.importing.files import import_files
from cly.store.library import Library


def conversation(*texts, **fields):
    texts = texts or ("Keep the café's command simple.", "I prepared a change.")
    roles = ("user", "assistant")
    return {
        "agent": "my-agent",
        "session_id": "native-123",
        "started": "2026-10-07T10:30:00Z",
        "directory": "/home/you/project",
        "title": "Project session",
        "messages": [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)],
    } | fields


@pytest.fixture
def library(home):
    with Library.open() as library:
        yield library


@pytest.fixture
def take(home, library):
    """Import a value, or a file's bytes, in this process."""

    def take(content, **options):
        data = content if isinstance(content, bytes) else json.dumps(content)
        return import_files(library, [str(home.write("export.json", data))], **options)

    return take


def said(library, name):
    return [(message.role, message.content) for message in library.messages(library.find(name))]


def statuses(report):
    assert not report.problems
    return [each.status for each in report.sessions]
