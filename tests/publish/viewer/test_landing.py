"""The viewer lands on the answer and shows what happened. One server and archive serve all."""

import base64
import http.server
import json
import re
import threading

import pytest
from playwright.sync_api import expect

from tests.ingest.activity.records import answer, claude_call, subagent_of
from tests.rig.home import Home
from tests.rig.pictures import png
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript
from tests.rig.viewer import Site, watched_page

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)

SONNET = "claude-sonnet-4-5"
DEEP = "/work/api/services/billing/internal/persistence/postgres/connection_pool.py"
MARKDOWN = """See [pool.py](/work/api/pool.py:12) and https://example.com/docs.

- [x] Close sockets
- [ ] Add a test
"""


def pasted(data, media_type="image/png"):
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def write_work(home):
    chat = ClaudeTranscript(home, "work", "/work/api")
    svg = base64.b64encode(b'<svg onload="window.pwned = 1"/>').decode()
    prompt = {"type": "text", "text": "Fix the pool"}
    chat.user([prompt, pasted(png(90)), pasted(svg, "image/svg+xml"), pasted(svg)])
    claude_call(chat, "Read", {"file_path": "shot.png"}, [pasted(png(33))])
    answer(chat, MARKDOWN, 100_000, model=SONNET)
    old, new = (f'token = "ghp_{letters * 4}"' for letters in ("aB3dE5gH7", "Zy9xW7vU5"))
    claude_call(chat, "Edit", {"file_path": DEEP, "old_string": old, "new_string": new})
    edits = [{"old_string": "one", "new_string": "uno"}, {"old_string": "two", "new_string": "dos"}]
    claude_call(chat, "MultiEdit", {"file_path": "/work/api/words.py", "edits": edits})
    for number in range(30):
        chat.turn(f"Step {number}", "Done")
    for name, task in (("a1", "Audit callers"), ("a10", "Audit tests"), ("a2", "Audit tests")):
        claude_call(chat, "Agent", {"description": task}, toolUseResult={"agentId": name})
        child = subagent_of(chat, name).user("You are an auditor. " * 9, isSidechain=True)
        child.assistant(f"The verdict of {name}", isSidechain=True)
    home.cly("document")
    claude_call(chat, "Bash", {"command": "make check"}, "fine\n" * 900 + "a walrus failed")


def write_others(home):
    lines = "A line about one thing.\n\n"
    long = ClaudeTranscript(home, "long", "/oss/api", started="2026-03-03")
    for number in range(375):
        long.turn(f"Heron {number}", f"Heron, said the agent for the {number}th time")
    long.turn("Explain", f"Otters. {lines * 300}The otter sleeps here.\n\n{lines * 300}")
    long.turn("Again", f"{lines * 3000}The badger is far down.\n\n{lines * 100}")
    inner = ClaudeTranscript(home, "inner", "/oss/api/vendor", started="2026-03-01T16:00")
    answer(inner.user("Late in Tokyo"), "Yes", model="house-7b")
    fork = ClaudeTranscript(home, "later", "/work/web", started="2026-03-05")
    fork.append(
        inner.path.read_bytes()
        .replace(b"/oss/api/vendor", b"/work/web")
        .replace(b'"inner"', b'"later"')
    )
    answer(fork.user("Go on"), "Sure")
    codex = CodexTranscript(home, "shot", "/work/web")
    parts = [{"type": "input_image", "image_url": f"data:image/png;base64,{png(70)}"}]
    parts += [{"type": "input_text", "text": "Look"}]
    codex.record("response_item", type="message", role="user", content=parts)
    codex.record("event_msg", type="user_message", message="Look", local_images=["a.png"])
    imported = {"agent": "claude", "session_id": "imported", "started": "2026-03-01"}
    imported["messages"] = [{"role": "user", "content": "From a file"}]
    home.cly("document", "import", home.write("imported.json", json.dumps(imported)))


@pytest.fixture(scope="module")
def tokyo(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("tokyo"))
    home.env["TZ"] = "JST-9"
    write_work(home)
    write_others(home)
    return home


@pytest.fixture(scope="module")
def site(tokyo):
    with Site(tokyo) as site:
        yield site


@pytest.fixture(scope="module")
def shared_page(browser, site):
    with watched_page(browser, site.root, base_url=site.root, timezone_id="Asia/Tokyo") as page:
        page.goto(site.url)
        yield page


@pytest.fixture
def page(shared_page):
    shared_page.set_viewport_size({"width": 1280, "height": 720})
    return shared_page


def widths(page):
    images = page.locator("main img")
    return images.evaluate_all(
        "all => Promise.all(all.map(i => i.decode().then(() => i.naturalWidth)))"
    )


def test_link_on_another_site_leads_on_to_its_message(browser, site):
    link = f"{site.root}/session/claude:work?m=55#m55"

    class Elsewhere(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(f'<a href="{link}">see</a>'.encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Elsewhere) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        other = f"http://localhost:{server.server_port}"
        try:
            with watched_page(browser, (site.root, other), expected="403") as page:
                page.goto(site.url)
                page.goto(other)
                page.click("a")
                expect(page.locator("h1")).to_have_text("Open your archive?")
                assert "Step" not in page.content()
                page.click("text=Continue")
                expect(page.locator("#m55:target")).to_be_in_viewport()
                assert page.url == link
        finally:
            server.shutdown()


def test_link_from_before_a_restart_leads_on_to_its_message(browser, site):
    link = f"{site.root}/session/claude:work?m=55#m55"
    stale = {"name": f"cly-{site.port}", "value": "from-the-last-start", "url": site.root}
    with watched_page(browser, site.root, expected="403") as page:
        page.context.add_cookies([stale])
        assert page.goto(link).status == 403
        page.fill("[name=token]", "wrong")
        page.click("button")
        expect(page.get_by_role("alert")).to_be_visible()
        page.fill("[name=token]", site.url)
        page.click("button")
        expect(page.locator("#m55:target")).to_be_in_viewport()
        assert page.url == link
        page.context.add_cookies([stale])
        page.reload()
        tab = page.context.new_page()
        tab.goto(site.url, wait_until="commit")
        expect(tab.locator("#m55:target")).to_be_in_viewport()


def test_a_bare_date_is_local_here_and_on_the_command_line(page, tokyo):
    page.goto("/?since=2026-03-02&until=2026-03-02&project=/oss/api")
    expect(page.locator(".row h2")).to_have_text(["Late in Tokyo"])
    expect(page.locator(".row time")).to_have_text("2 Mar 2026")
    for date in ("2026-03-02", "2 March 2026"):
        assert (
            "Late in Tokyo"
            in tokyo.cly("list", "--dir", "/oss", "--since", date, "--no-refresh").out
        )


@pytest.mark.parametrize(
    ("query", "word"),
    [
        ("otters+sleeping+", "otter"),
        ("badger", "badger"),
        ("walrus&tools=1", "walrus"),
        ("verdict+a10", "verdict"),
    ],
)
def test_title_of_a_result_opens_the_match_in_sight_and_marked(page, query, word):
    page.goto(f"/?q={query}")
    page.click(".row >> nth=0")
    best = page.locator(":is(:target, .whole) mark.best")
    expect(best).to_have_text(word)
    page.wait_for_load_state()
    expect(best).to_be_in_viewport()


def test_hits_are_counted_beyond_those_shown(page):
    page.goto("/?q=heron&page=25")
    expect(page.locator(".tally")).to_have_text("750 hits. These are the best 500.")


def test_rows_and_bars_open_the_counts_that_they_show(page):
    page.goto("/")
    expect(page.locator(".row .about", has_text="oss/api")).to_have_count(1)
    page.goto("/activity")
    rows = page.locator("#by-project tbody tr")
    expect(rows).to_have_count(5)
    assert {"work/api", "oss/api", "vendor", "web"} < {
        name.strip() for name in rows.locator("th").all_inner_texts()
    }
    shown = [
        (row.locator("a").get_attribute("href"), row.locator("td").all_inner_texts()[:2])
        for row in page.locator(":is(#by-project, #by-agent) tr:has(a)").all()
    ]
    for link, counts in shown:
        page.goto(link)
        assert page.locator(".figures dd").all_inner_texts()[:2] == counts, link
    for column, measure in enumerate(("sessions", "messages")):
        page.goto(f"/activity?measure={measure}&since=2026-03-01T09:00:30")
        bars = [
            (bar.get_attribute("href"), bar.text_content()) for bar in page.locator("svg a").all()
        ]
        assert len(bars) == 4
        for link, title in bars:
            page.goto(link)
            assert f": {page.locator('.figures dd').nth(column).inner_text()} {measure}" in title


def test_costs_and_what_they_leave_out(page):
    page.goto("/activity?measure=cost")
    expect(page.locator(".cost dd")).to_have_text("$1.50+")
    expect(page.locator("#results .tally")).to_contain_text("house-7b")
    expect(page.locator("#by-model tr", has_text="house-7b")).to_contain_text("unpriced")
    page.click("#by-session a >> nth=0")
    expect(page.locator("dt:text('Cost') + dd")).to_have_text("$1.50")


def test_a_filter_keeps_an_age_and_back_undoes_it(page):
    page.goto("/?since=9999d")
    page.select_option("[name=agent]", "codex")
    expect(page.locator(".row")).to_have_count(1)
    assert page.url.endswith("/?agent=codex&since=9999d")
    page.go_back()
    expect(page.locator(".row")).to_have_count(6)
    expect(page.locator("[name=agent]")).to_have_value("")


def test_pasted_images_are_shown_and_nothing_else_is(page):
    for name, expected in (("work", [90]), ("shot", [70])):
        page.goto(f"/session/{name}")
        assert widths(page) == expected
    assert page.request.get("/image/00/work").status == 404


def test_calls_before_the_agent_speaks_are_its_own(page):
    page.goto("/session/work")
    expect(page.locator(".message:has(.call) > header b").first).to_have_text("Claude")
    expect(page.locator(".message.user .call")).to_have_count(0)


def test_edits_name_their_file_and_show_what_changed(page):
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto("/session/work")
    name = page.locator("summary code", has_text="connection_pool.py")
    assert name.evaluate("code => code.scrollWidth <= code.clientWidth")
    name.click()
    expect(page.locator(".opened:visible")).to_contain_text(
        re.compile("redacted secret.*token =", re.S)
    )
    page.click("summary:has-text('MultiEdit')")
    expect(page.locator(".call:has-text('MultiEdit') .ins")).to_contain_text(["+uno", "+dos"])


def test_revisions_show_their_tool_calls(page):
    page.goto("/revisions/work")
    page.click("text=Changes >> nth=0")
    expect(page.locator(".added .call summary")).to_have_text(["Bashmake check"])
    page.click("text=Revisions")
    page.click("a:text-is('Read') >> nth=1")
    page.click("summary:has-text('MultiEdit')")
    expect(page.locator(".opened:visible")).to_contain_text("+uno")
    assert widths(page) == [90]
    page.click("text=Later >> nth=0")
    expect(page.locator(".call summary b")).to_have_text(["Agent"] * 3)


def test_subagents_have_their_own_name_count_and_way_back(page):
    page.goto("/session/work?m=62")
    expect(page.locator(".child span")).to_have_text(
        ["Audit callers", "2. Audit tests", "3. Audit tests"]
    )
    page.click(".child >> nth=1")
    expect(page.locator("h1")).to_have_text("2. Audit tests")
    expect(page.locator(".head .about")).to_contain_text("2 messages")
    page.click("text=Back to its call")
    expect(page.locator(".call:target + .child span")).to_have_text("2. Audit tests")
    expect(page.locator(".call:target")).to_be_in_viewport()


def test_handoff_is_offered_where_resuming_cannot_work(page, tokyo):
    page.goto("/session/imported")
    expect(page.locator("#resume")).to_have_text("Copy handoff command")
    words = page.locator("#resume").get_attribute("data-copy").split()
    assert "Would write 1 message" in tokyo.cly(*words[1:], "--dry-run", "--no-refresh").out


def test_file_links_bare_addresses_and_task_lists(page):
    page.goto("/session/work")
    expect(page.locator("#m2 .file")).to_have_text("pool.py")
    expect(page.locator("#m2 .prose a")).to_have_attribute("href", "https://example.com/docs")
    boxes = page.locator("#m2").get_by_role("checkbox").all()
    assert [box.is_checked() for box in boxes] == [True, False]


def test_keys_go_on_from_what_is_on_the_screen(page):
    page.goto("/?q=heron&page=3")
    page.evaluate("scrollTo(0, 1500)")
    page.keyboard.press("/")
    expect(page.locator("#q:focus")).to_be_in_viewport()
    assert page.locator("#q").bounding_box()["y"] > 52  # below the bar
    page.goto("/session/long")
    page.keyboard.press("j")
    page.evaluate("scrollTo(0, 2000)")
    page.keyboard.press("j")
    expect(page.locator(".message:focus")).to_be_in_viewport()
    assert page.evaluate("scrollY") > 1700


def test_no_page_scrolls_sideways_at_320_pixels(page):
    page.set_viewport_size({"width": 320, "height": 640})
    paths = "/?agent=claude /?q=heron /session/work /session/work?m=62 /revisions/work /diff/work"
    for path in [*paths.split(), "/activity", "/snapshots"]:
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, path


def test_exports_show_what_happened_and_the_filter_survives_back(browser, tokyo):
    tokyo.cly("export", "--all", "-o", "site", "--no-refresh")
    with watched_page(browser, (tokyo / "site").as_uri()) as page:
        page.goto((tokyo / "site/index.html").as_uri())
        page.fill("input", "fix pool")
        page.click(".row:visible")
        page.wait_for_url(re.compile("work"))
        assert widths(page) == [90]
        expect(page.locator(".message.user .call")).to_have_count(0)
        page.click(".child >> nth=0")
        page.click(".subagent:target > summary")
        page.click(".subagent:target > a")
        expect(page.locator(".call:target")).to_contain_text("Audit callers")
        page.evaluate("history.go(-3)")
        expect(page.locator("input[type=search]")).to_have_value("fix pool")
        expect(page.locator(".row:visible")).to_have_count(1)
    text = tokyo.cly("export", "work", "--tools", "--images", "--no-refresh").out
    assert f"Index: {DEEP}" in text and "## Assistant\n\n### Read" in text
    assert re.findall(r"!\[Pasted image\]\(data:image/png;base64,(.*)\)", text) == [png(90)]
    assert (
        "base64"
        not in tokyo.cly("export", "work", "--format", "html", "--no-images", "--no-refresh").out
    )
