"""A running `cly serve`, and a real browser that records whatever a page must not do."""

import contextlib
import http.client
import signal
import subprocess
from urllib.parse import urlsplit

from tests.rig.home import CLY, Result
from tests.rig.programs import require

HOSTILE = """zebra <script>window.pwned = 1</script> <img src="http://127.0.0.1:9/a" onerror="window.pwned = 2">
[click](javascript:window.pwned=3) [mixed](JaVa&#83;cript:window.pwned=4) <javascript:window.pwned=5>
![pixel](http://127.0.0.1:9/pixel.png) [data](data:text/html,x) <iframe src="http://127.0.0.1:9/"></iframe>
</pre></code></title></style>"'><svg onload="window.pwned = 6"> {{ 7 * 7 }} \x1b[2J

| a | b |
|--:|:-:|
| 1 | 2 |

```html"><script>window.pwned=7</script>
<link rel="stylesheet" href="http://127.0.0.1:9/x.css">
```"""  # noqa: E501


class Site:
    def __init__(self, home, *options):
        self.process = subprocess.Popen(
            [CLY, "serve", "--port", "0", *options],
            env=home.env,
            cwd=home.path,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.process.stderr.read()
        address = urlsplit(self.url)
        self.port, self.token = address.port, address.query.removeprefix("token=")
        self.root = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        try:
            _, errors = self.process.communicate(timeout=60)
        finally:
            self.process.kill()
        assert "Traceback" not in errors, errors

    def request(self, path, headers=None, method="GET"):
        """With the token's cookie, unless `headers` replace it. `err` holds the headers."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        with contextlib.closing(connection):
            cookie = {"Cookie": f"cly-{self.port}={self.token}"}
            connection.request(method, path, headers=cookie | (headers or {}))
            response = connection.getresponse()
            return Result(response.status, response.read().decode(), str(response.headers))

    def get(self, path, status=200, partial=False):
        result = self.request(path, {"Cly-Partial": "1"} if partial else None)
        assert result.status == status, result.out
        return result.out


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=require("chromium"), args=["--disable-gpu", "--disable-quic"]
        )
        with contextlib.closing(browser):
            yield browser


@contextlib.contextmanager
def watched_page(browser, own, expected=None, **options):
    """Fails if a page logs an error, opens a dialog, or asks for an address not below `own`."""
    faults = []

    def check(route):
        if route.request.url.startswith(own):
            route.continue_()
        else:
            faults.append(route.request.url)
            route.abort()

    with contextlib.closing(browser.new_context(**options)) as context:
        context.set_default_timeout(60_000)
        context.route("**/*", check)
        page = context.new_page()
        page.on("console", lambda entry: entry.type == "error" and faults.append(entry.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield page
    assert not [fault for fault in faults if not (expected and expected in fault)], faults
