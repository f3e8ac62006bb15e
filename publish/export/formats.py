"""Turn sessions into one Markdown, JSON or HTML document, a piece at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import msgspec

from cly.ingest.activity.calls import describe_call
from cly.publish.export.material import Material, Passage
from cly.publish.inert import inert_block, inert_line
from cly.publish.viewer.standalone import standalone_page
from cly.publish.viewer.templating import tilde
from cly.store.system.controls import escape_json_controls, without_controls
from cly.store.tree.markdown import fenced, render_messages

Format = Callable[[Sequence[Material]], Iterator[bytes]]


def as_markdown(sessions: Sequence[Material]) -> Iterator[bytes]:
    for material in sessions:
        session = material.session
        facts = {
            "Session": material.name,
            "Started": session.started,
            "Directory": tilde(session.directory, session.origin.home if session.origin else None),
            "Branch": session.branch,
            "Model": session.model,
        }
        lines = [f"# {inert_line(session.title or session.session_id)}", ""]
        lines += [f"- {label}: {inert_line(value)}" for label, value in facts.items() if value]
        yield without_controls("\n".join([*lines, "", ""]).encode())
        yield from _markdown_passages(material)
        for subagent in material.subagents:
            yield without_controls(f"# Subagent: {inert_line(subagent.title)}\n\n".encode())
            yield from _markdown_passages(material, subagent.name)


def _markdown_passages(material: Material, subagent: str | None = None) -> Iterator[bytes]:
    for passage in material.passages(subagent):
        message = passage.message
        if not message.quarantine:
            message = msgspec.structs.replace(message, content=inert_block(message.content))
        yield render_messages([message])
        for image in passage.images:
            yield f"![Pasted image]({image.data_url})\n\n".encode()
        for number, (call, opened) in enumerate(passage.calls):
            # Calls that follow a prompt are the agent's, although it has not spoken yet.
            blocks = ["## Assistant"] if message.role == "user" and not number else []
            blocks += [f"### {inert_line(call.name)}{' (failed)' if call.failed else ''}"]
            blocks += [fenced(opened.input, opened.language or "text")]
            blocks += [fenced(opened.output, "text")] if opened.output else []
            blocks += ["Cut here."] if opened.is_cut else []
            blocks += [f"Subagent: {inert_line(each.title)}" for each in material.started_by(call)]
            yield without_controls("\n\n".join([*blocks, ""]).encode())


def as_json(sessions: Sequence[Material]) -> Iterator[bytes]:
    """Yield the shape that `cly document import` takes: one object, or for several an array."""
    is_array = len(sessions) != 1
    yield b"[" * is_array
    for number, material in enumerate(sessions):
        keys = "agent session_id title started updated directory branch model"
        facts = {key: getattr(material.session, key) for key in keys.split()}
        yield b",\n" * bool(number) + _encoded(facts)[:-1] + b","
        yield from _json_messages(material.passages(), material.has_tools)
        if material.has_tools:
            yield b',"subagents":['
            for index, subagent in enumerate(material.subagents):
                yield b"," * bool(index) + b'{"title":%s,' % _encoded(subagent.title)
                yield from _json_messages(material.passages(subagent.name), has_tools=True)
                yield b"}"
            yield b"]"
        yield b"}"
    yield b"]" * is_array + b"\n"


def _json_messages(passages: Iterable[Passage], has_tools: bool) -> Iterator[bytes]:
    yield b'"messages":['
    for passage in passages:
        fields = msgspec.to_builtins(passage.message)
        if images := [image.data_url for image in passage.images]:
            fields["images"] = images
        if has_tools:
            fields["calls"] = [describe_call(*call) for call in passage.calls]
        yield b"," * bool(passage.position) + b"\n" + _encoded(fields)
    yield b"\n]"


def _encoded(value: object) -> bytes:
    return escape_json_controls(msgspec.json.encode(value))


def as_html(sessions: Sequence[Material], index: str | None = None) -> Iterator[bytes]:
    return standalone_page("export.html", sessions=sessions, index=index)


FORMATS: dict[str, Format] = {"md": as_markdown, "json": as_json, "html": as_html}
