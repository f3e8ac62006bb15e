import re

import pytest
from playwright.sync_api import expect

from tests.rig.transcripts import ClaudeTranscript
from tests.rig.viewer import watched_page

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)

LIVE = "main :is(script, img, iframe, link, [onload], [onerror], [href*='script:' i])"


@pytest.fixture
def page(browser, site):
    permissions = ["clipboard-read", "clipboard-write"]
    with watched_page(browser, site.root, permissions=permissions) as page:
        page.goto(site.url)
        yield page


def test_search_as_you_type_and_filters_live_in_the_address(page, site):
    assert page.url == f"{site.root}/"
    page.keyboard.press("/")
    page.keyboard.type("poo")
    expect(page.locator(".hit mark")).to_have_text(["pool", "pool"])
    page.select_option("[name=agent]", "codex")
    expect(page.locator(".hit")).to_have_count(1)
    assert page.url == f"{site.root}/?q=poo&agent=codex"
    page.reload()
    expect(page.locator("[name=agent]")).to_have_value("codex")
    page.click(".hit")
    expect(page.locator(".message:target")).to_contain_text("Answer 60")
    expect(page.locator(".message:target")).to_be_in_viewport()
    page.goto(site.root)
    page.fill("[name=file]", "db.py")
    expect(page.locator(".row h2")).to_have_text(["Why does the pool time out?"])
    page.fill("#q", "sockets")
    page.check("[name=tools]")
    page.click(".hit")
    expect(page.locator(".output")).to_contain_text("Close sockets")
    page.click("text=See it in the conversation")
    expect(page.locator(".message:has(.call:target)")).to_contain_text("Committed.")


def test_long_session_by_keyboard(page):
    for key in ("j", "j", "Enter"):
        page.keyboard.press(key)
    page.wait_for_url("**/session/codex:long")
    expect(page.locator(".message")).to_have_count(50)
    for key in "jjjk":
        page.keyboard.press(key)
    expect(page.locator("#m2")).to_be_focused()
    page.keyboard.press("c")
    expect(page.locator("#resume")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "cly resume codex:long"
    page.keyboard.press("n")
    expect(page.locator("#m51")).to_contain_text("Question 26")
    page.click("text=Last >> nth=0")
    expect(page.locator("#m130")).to_be_in_viewport()
    page.click("#m129 header a")
    page.wait_for_url("**/session/codex:long?m=129#m129")


def test_calls_subagents_and_a_revision_difference(page, site):
    page.goto(f"{site.root}/session/pool")
    page.click("summary:has-text('db.py')")
    expect(page.locator(".opened .ins")).to_have_text("+b")
    page.click("a.child")
    expect(page.locator(".prose")).to_have_text(["Audit the callers", "All is well."])
    page.click("text=Revisions")
    expect(page.locator(".revision")).to_have_count(2)
    page.click("text=Changes >> nth=0")
    expect(page.locator(".added .prose")).to_have_text(["Commit that", "Committed."])
    page.click("text=Activity")
    page.click(".chart svg a >> nth=0")
    expect(page.locator("#by-session tbody th")).to_have_text(["Why does the pool time out?"])


def test_calls_of_a_large_session_arrive_after_its_first_screen(home, page, site):
    ClaudeTranscript(home, "large").turn("a", "b").tool("x " * 1_500_000, "Huge")
    home.cly("document")
    page.goto(f"{site.root}/session/large")
    page.click("summary:has-text('Huge')")
    expect(page.locator("text=Show more")).to_be_visible()


def test_themes_and_phone_width(page, site):
    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.keyboard.press("t")
    page.set_viewport_size({"width": 360, "height": 700})
    paths = "/ /?q=zebra /session/hostile /session/long /revisions/pool /diff/pool /activity"
    for path in [*paths.split(), "/snapshots"]:
        page.goto(site.root + path)
        assert background() == light
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_hostile_text_stays_text_in_the_viewer(page, site):
    for path in ("/", "/?q=zebra&tools=1", "/diff/hostile", "/activity", "/session/hostile"):
        page.goto(site.root + path)
        expect(page.locator("[data-waiting]")).to_have_count(0)
        expect(page.locator(LIVE)).to_have_count(0)
    page.click(".call summary")
    expect(page.locator(".output")).to_contain_text("<script>window.pwned = 1</script>")
    expect(page.locator("#m2")).to_contain_text("[click](javascript:window.pwned=3)")
    expect(page.locator(".quarantine")).to_contain_text("**now**")
    expect(page.locator(LIVE)).to_have_count(0)
    assert page.evaluate("window.pwned") is None


def test_exports_work_from_disk_and_hostile_text_stays_text(home, archive, browser):
    home.cly("export", "hostile", "pool", "-o", "out/one.html")
    home.cly("export", "--all", "-o", "out/site")
    with watched_page(browser, (home / "out").as_uri()) as page:
        page.goto((home / "out/site/index.html").as_uri())
        page.fill("input", "zebra")
        expect(page.locator(".row:visible")).to_have_count(1)
        page.click(".row:visible")
        page.click("text=All conversations")
        page.wait_for_url(re.compile("site/index.html"))
        page.goto((home / "out/one.html").as_uri())
        expect(page.locator("#s1-m2")).to_contain_text("<script>window.pwned = 1</script>")
        expect(page.locator("main")).to_have_css("max-width", "840px")
        expect(page.locator(LIVE)).to_have_count(0)
        assert page.evaluate("window.pwned") is None
