"""Render conversations and models' answers as notes, in which a viewer runs and fetches nothing."""

from msgspec.structs import replace

from cly.publish.inert import inert_block, inert_line
from cly.publish.notes.frontmatter import frontmatter_block
from cly.store.caches.documents import markdown_document
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.system.controls import without_controls
from cly.store.tree.markdown import fenced, render_messages


def inert_transcript(library: Library, entry: Entry) -> str:
    """Return the library's own Markdown, byte for byte where that is harmless."""
    heading = next(markdown_document(library.objects, entry)).decode()
    if inert_block(heading) != heading:
        heading = "\n".join(map(inert_line, heading.split("\n")))
    messages = (
        each if each.quarantine else replace(each, content=inert_block(each.content))
        for each in library.messages(entry)
    )
    return heading + render_messages(messages).decode()


def inert_answer(text: str) -> str:
    """Return a model's answer in a form that is harmless as Markdown.

    Some viewers take frontmatter off first and some do not, so each part is judged alone.
    """
    text = without_controls(text.encode()).decode()
    head = frontmatter_block(text)
    if inert_block(head) != head:
        return fenced(text, "text")
    return head + inert_block(text[len(head) :])
