"""Nothing that cly puts into a note makes a viewer fetch or run anything."""

import pytest
import yaml
from markdown_it import MarkdownIt

from cly.publish.notes.inert_note import inert_answer, inert_transcript
from cly.publish.notes.session_note import compose
from cly.store.caches.documents import markdown_document
from cly.store.library import Library
from tests.rig.archive import captured
from tests.rig.para_write import notes_in
from tests.rig.transcripts import ClaudeTranscript

LIVE = "See [[api]] ![a](https://x.test/a.png) <img src=https://x.test/b.png>"


def fetches(markdown):
    return "<img" in MarkdownIt("commonmark").render(markdown)


def plain_markdown(library, entry):
    return b"".join(markdown_document(library.objects, entry)).decode()


def test_a_published_note_keeps_its_words_and_fetches_nothing(home):
    ClaudeTranscript(home, "a").turn(LIVE, "```\nopen fence").turn("Go on", f"```\n{LIVE}")
    captured(home)
    home.cly("document", "publish", "--to", "vault")
    [note] = notes_in(home / "vault").values()
    assert not fetches(note) and note.count(LIVE) == 2
    assert yaml.safe_load(note.split("---\n")[1])["title"] == LIVE


def test_a_harmless_transcript_is_the_librarys_own_markdown(home):
    ClaudeTranscript(home, "a").turn("Fix `Vec<T>` *now*", "```html\n<img src=a>\n```\r\nDone\x1b")
    [entry] = captured(home).values()
    with Library(home.library) as library:
        assert inert_transcript(library, entry) == plain_markdown(library, entry)


@pytest.mark.slow
def test_a_note_that_was_published_unfenced_is_no_conflict(home):
    ClaudeTranscript(home, "a").turn(LIVE, "Yes")
    [entry] = captured(home).values()
    [note] = home.json("document", "publish", "--to", "vault")["notes"]
    with Library(home.library) as library:
        unfenced = compose(entry, plain_markdown(library, entry)) + b"\nMine: [[pools]]\n"
    path = home.write(home / "vault" / note["path"], unfenced)
    assert fetches(path.read_text())

    assert home.json("document", "publish", "--to", "vault")["notes"] == []
    home.cly("document", "publish", "--to", "vault", "--all")

    assert not fetches(path.read_text())
    assert "---\n\nMine: [[pools]]\n\n<!-- cly transcript" in path.read_text()


@pytest.mark.parametrize(
    ("answer", "stored"),
    [
        ("---\ntags: [db]\n---\n# Pools\n", "---\ntags: [db]\n---\n# Pools\n"),
        ("---\ntags: [db]\n---\n<img>", "---\ntags: [db]\n---\n```text\n<img>\n```"),
        ("---\n~~~\n---\n<img>\n~~~", "```text\n---\n~~~\n---\n<img>\n~~~\n```"),
    ],
)
def test_an_answer_keeps_frontmatter_that_hides_nothing(answer, stored):
    assert inert_answer(answer) == stored
