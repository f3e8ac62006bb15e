"""Capture of a generated corpus, checked against its manifest."""

from collections import Counter

import pytest

from cly.store.library import Library
from tests.rig.corpus import FORMATS, Corpus


def check_against_manifest(home, corpus):
    listed = {
        entry["session_id"]: (
            entry["agent"],
            entry["directory"],
            entry["branch"],
            entry["message_count"],
        )
        for entry in home.sessions()
    }
    assert listed == {
        each.id: (each.agent, each.cwd, each.branch, each.user_messages + each.assistant_messages)
        for each in corpus.sessions
    }
    with Library.open() as library:
        for each in corpus.sessions:
            roles = Counter(message.role for message in library.messages(library.find(each.id)))
            assert roles == {"user": each.user_messages, "assistant": each.assistant_messages}

    secrets = [secret["body"] for each in corpus.sessions for secret in each.secrets]
    stored = home.stored_text()
    assert secrets
    assert [secret for secret in secrets if secret in stored] == []
    home.fsck()
    assert home.json("verify")["problems"] == []


@pytest.mark.parametrize("formats", FORMATS)
@pytest.mark.parametrize(
    "size, sessions", [(1_000_000, 5), pytest.param(60_000_000, 30, marks=pytest.mark.slow)]
)
def test_everything_is_found_and_no_secret_is_kept(home, formats, size, sessions):
    corpus = Corpus.create(home.path, size, sessions=sessions, formats=formats)
    assert {each.agent for each in corpus.sessions} == {"claude", "codex"}
    home.cly("document")
    check_against_manifest(home, corpus)

    corpus.grow(3)
    home.cly("document")
    check_against_manifest(home, corpus)
    for each in corpus.sessions:
        hits = home.json("search", each.needle, "--no-refresh")["hits"]
        assert [hit["session_id"] for hit in hits] == [each.id]
