import random
from html.parser import HTMLParser

from cly.publish.viewer.markup import markdown
from tests.rig.fuzz import rounds
from tests.rig.viewer import HOSTILE

TAGS = """a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong table tbody td th
thead tr ul"""


class Inspector(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag in TAGS.split()
        for name, value in attributes:
            assert name in ("class", "href", "rel", "start", "target", "title")
            assert name != "href" or value.lower().startswith(("http://", "https://", "mailto:"))


def test_markdown_gives_only_harmless_elements():
    rng = random.Random(1)
    pieces = [*HOSTILE.split(" "), *'\n\n[]()<>!*`"|#', "```js\n", "[r]: ", "[r]", "https://a.b"]
    for _ in range(rounds(300)):
        Inspector().feed(markdown("".join(rng.choices(pieces, k=12))))
    assert 'href="https://a.b"' in markdown("[x](https://a.b)")
    assert "&lt;script&gt;" in markdown("<script>" * 50_000)
