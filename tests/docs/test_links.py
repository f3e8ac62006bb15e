import re
from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import PAGES, tokens


def links(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    targets = [urlsplit(t.attrs.get("href") or t.attrs["src"]) for t in inline if is_link(t)]
    return [
        ((page.parent / unquote(target.path)).resolve() if target.path else page, target.fragment)
        for target in targets
        if not target.scheme
    ]


def is_link(token):
    return token.type in ("link_open", "image")


def anchors(page):
    found = tokens(page)
    headings = [found[at + 1].content for at, t in enumerate(found) if t.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    targets = links(page)
    assert not [str(path) for path, _ in targets if not path.exists()]
    known = {path: anchors(path) for path in {path for path, anchor in targets if anchor}}
    assert not [(path.name, name) for path, name in targets if name and name not in known[path]]


def test_readme_leads_to_every_page():
    readme, *others = PAGES
    assert not set(others) - {path for path, _ in links(readme)}
