"""The manual's pages, and what they show."""

import re

from markdown_it import MarkdownIt

from tests.rig.programs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_SHELLS = ("", "sh", "bash", "console")
_CALLS_CLY = re.compile(r"(^|[|;&] +| -- )(\w+=\S+ +)*cly( |$)")


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page, *languages):
    return [t.content for t in tokens(page) if t.type == "fence" and t.info in languages]


def shown_commands(page):
    """For each shell block, its lines that call cly, without what is said beside them."""
    found = []
    for block in blocks(page, *_SHELLS):
        lines = block.replace("\\\n", " ").replace("python3 bootstrap.py run", "cly").splitlines()
        lines = [re.sub(r"^\$ |\s+# .*|(?<=\S) {3,}[a-z].*", "", line) for line in lines]
        found.append([" ".join(line.split()) for line in lines if _CALLS_CLY.search(line)])
    return list(filter(None, found))


def table_rows(page):
    """The cells of each row of the page's tables, without their headings."""
    rows, in_body = [], False
    for token in tokens(page):
        in_body = {"tbody_open": True, "tbody_close": False}.get(token.type, in_body)
        if in_body and token.type == "tr_open":
            rows.append([])
        elif in_body and token.type == "inline":
            rows[-1].append(token.content)
    return rows
