import random
from html.parser import HTMLParser

from cly.publish.viewer.markup import as_typed, markdown
from tests.rig.fuzz import rounds
from tests.rig.viewer import HOSTILE

TAGS = """a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong table tbody td th
thead tr ul input"""


INERT = ("type", "disabled", "checked", "tabindex")


class Inspector(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag in TAGS.split()
        for name, value in attributes:
            assert name in ("class", "href", "rel", "start", "target", "title", *INERT)
            assert name != "href" or value.lower().startswith(("http://", "https://", "mailto:"))


def test_markdown_gives_only_harmless_elements():
    rng = random.Random(1)
    pieces = [
        *HOSTILE.split(" "),
        *'\n\n[]()<>!*`"|#',
        "```js\n",
        "[r]: ",
        "[r]",
        "https://a.b",
        "- [x] ",
        "a/b.py",
    ]
    for _ in range(rounds(300)):
        text = "".join(rng.choices(pieces, k=12))
        Inspector().feed(markdown(text) + as_typed(text))
    assert 'href="https://a.b"' in markdown("[x](https://a.b)")
    assert "&lt;script&gt;" in markdown("<script>" * 50_000)


def test_deep_nesting_loses_no_text():
    for depth in (8, 9, 10, 11, 40):
        lists = "".join(f"{'  ' * level}- item {level}\n" for level in range(depth))
        assert f"item {depth - 1}" in (page := markdown(f"{lists}\nThe end")) and "The end" in page


def test_prompt_is_shown_as_it_was_typed():
    assert as_typed("# of\r\n  __init__ a*b*c `<x>`\n```py\npass\n```\n---") == (
        '<p class="typed"># of\n  __init__ a*b*c <code>&lt;x&gt;</code></p>'
        '<pre><code><span class="k">pass</span>\n</code></pre>\n<p class="typed">---</p>'
    )


def test_files_are_named_and_only_addresses_on_the_web_are_links():
    for path in ("db.py:12", "/code/my db.py", "C:\\code\\db.py", "file:///code/db.py"):
        assert f'<span class="file" title="{path}"' in markdown(f"[db](<{path}>)")
    assert "href" not in markdown("setup.py, README.md, //a.com and me@a.com")
    assert "[error]: db.py" in markdown("[error]: db.py")
    for render in (markdown, as_typed):
        assert 'href="https://a.com/x?a=1&amp;b=2"' in render("(See https://a.com/x?a=1&b=2).")
        assert "href" not in render("`https://a.com`")
