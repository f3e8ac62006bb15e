"""Define the templates, and how they spell times, numbers, paths and addresses."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from pathlib import Path
from urllib.parse import quote, urlencode

import jinja2

from cly.ingest.activity.calls import CallRow
from cly.ingest.activity.paths import below_home, normal
from cly.ingest.activity.prices import dollars
from cly.ingest.agents.catalog import CATALOG
from cly.publish.viewer import markup
from cly.store.search import Hit
from cly.store.system.text import count, well_formed
from cly.store.system.times import stored_time

STATIC = Path(__file__).with_name("static")


def url(route: str, name: str = "", /, **query: object) -> str:
    """Build a page's address, leaving out the query's empty values."""
    values = {key: value for key, value in query.items() if value not in (None, "", False)}
    path = f"{route}/{quote(name, safe=':')}" if name else route
    return f"{path}?{urlencode(values, safe='/:')}" if values else path


def message_url(name: str, position: int, **query: object) -> str:
    return f"{url('/session', name, m=position + 1, **query)}#m{position + 1}"


def call_url(name: str, call: CallRow, **query: object) -> str:
    """Return the address of a call in its conversation."""
    subagent = call.file_name if call.part == "subagent" else None
    return f"{url('/session', name, subagent=subagent, call=call.key, **query)}#c{call.key}"


def hit_url(hit: Hit, words: str) -> str:
    if hit.call:
        return url(f"/call/{hit.call}", hit.entry.name, q=words)
    if hit.role == "title":
        return url("/session", hit.entry.name, q=words)
    return message_url(hit.entry.name, hit.position, subagent=hit.subagent, q=words)


def is_date(text: str) -> bool:
    return bool(re.fullmatch(r"\d{4}-\d\d-\d\d", text))


def local(time: str | int | None, form: str = "%Y-%m-%d %H:%M") -> str:
    try:
        return datetime.fromisoformat(stored_time(time) or "").astimezone().strftime(form)
    except (ValueError, OverflowError, OSError):
        return ""


def day(time: str | int | None) -> str:
    return local(time, "%d %b %Y").lstrip("0")


def compact(number: float) -> str:
    if number < 10_000:
        return f"{number:,.0f}"
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{suffix}"
    return f"{number / 1e3:.3g}k"


def tilde(path: str | None, home: str | None = None) -> str:
    return below_home(path or "", home or os.path.expanduser("~"))


def project(path: str | None) -> str:
    return (path or "").replace("\\", "/").rstrip("/").rpartition("/")[2] or path or ""


def short_names(folders: Iterable[str]) -> dict[str, str]:
    """Name each folder by as many of its last parts as set it apart from the others."""
    parts = {folder: tilde(folder).replace("\\", "/").rstrip("/").split("/") for folder in folders}
    endings = {
        folder: ["/".join(own[-length:]) for length in range(1, len(own) + 1)]
        for folder, own in parts.items()
    }
    uses = Counter(ending for own in endings.values() for ending in own)
    return {
        folder: next((ending for ending in own if ending and uses[ending] == 1), folder)
        for folder, own in endings.items()
    }


def within(path: str, directory: str | None) -> str:
    return tilde(path.removeprefix(normal(directory) + "/") if directory else path)


@cache
def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
    )
    spellings = (local, day, compact, tilde, project, within, dollars)
    renderings = (markup.markdown, markup.highlighted, markup.marked, markup.as_typed)
    templates.filters |= {function.__name__: function for function in (*spellings, *renderings)}
    templates.filters["counted"] = count
    templates.globals |= {
        f.__name__: f for f in (url, message_url, call_url, hit_url, is_date, short_names)
    }
    templates.globals["agent_colors"] = {name: agent.color for name, agent in CATALOG.items()}
    return templates


def render(template: str, **values: object) -> str:
    return well_formed(environment().get_template(template).render(values))
