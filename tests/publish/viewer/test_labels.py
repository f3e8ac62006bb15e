"""Tags and chosen titles in the viewer."""

from urllib.parse import quote

from tests.publish.viewer.test_server import sessions


def test_labels_are_shown_as_text_and_a_tag_filters(home, site):
    assert 'name="tag"' not in site.get("/")
    tag = '"><script>x</script>'
    home.cly("tag", "long", tag)
    home.cly("rename", "long", "<img src=x> Many questions")
    assert sessions(site.get(f"/?tag={quote(tag)}")) == ["long"]
    hits = site.get(f"/?q=pool&tag={quote(tag)}")
    assert ("/session/codex:long" in hits, "/session/claude:pool" in hits) == (True, False)
    for page in (site.get("/"), site.get("/session/long")):
        assert "&lt;img src=x&gt; Many questions" in page
        assert "#&#34;&gt;&lt;script&gt;" in page
        assert "<script>x" not in page
    assert 'name="tag"' in site.get("/")
