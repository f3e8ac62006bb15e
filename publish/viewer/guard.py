"""Admit only this machine, by its own name and with the token, and limit what a page may do."""

from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cly.publish.viewer.standalone import standalone_page
from cly.publish.viewer.templating import STATIC

_OWN_NAMES = ("127.0.0.1", "localhost", "[::1]")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


class Guard:
    """A gate admits only requests with the token.

    The token comes once in the address, and after that in a cookie.
    """

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token, self._cookie = app, token, f"cly-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, headers, app = Request(scope), dict(_HEADERS), self._app
        # Any port will do, so that an SSH tunnel can bring the site to another one.
        name, _, port = request.headers.get("host", "").lower().rpartition(":")
        if (name if port.isdigit() else request.headers.get("host")) not in _OWN_NAMES:
            app = PlainTextResponse("cly answers only at 127.0.0.1 and localhost.\n", 403)
        elif self._is_token(_offered_token(request)):
            cookie = f"{self._cookie}={self._token}; Path=/; HttpOnly; SameSite=Strict"
            headers["Set-Cookie"] = cookie
        elif not self._is_token(request.cookies.get(self._cookie)):
            app = _locked_page(request)
            headers["Content-Security-Policy"] = "frame-ancestors 'none'"  # It holds the rest.

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        await app(scope, receive, send_guarded)

    def _is_token(self, offered: str | None) -> bool:
        return compare_digest((offered or "").encode(errors="replace"), self._token.encode())


def _offered_token(request: Request) -> str:
    """Return the token in the query, where a person may have pasted a whole address."""
    return request.query_params.get("token", "").rpartition("token=")[2].strip()


def _locked_page(request: Request) -> HTMLResponse:
    """Return a page that shows nothing of the archive, and leads on to the address asked for.

    A browser withholds the cookie from a link on another site. It takes a click here to send it,
    so that no site can make the server search by itself.
    """
    number = request.query_params.get("m", "")
    page = standalone_page(
        "locked.html",
        (STATIC / "locked.js").read_text("utf-8"),
        forms="'self'",
        query=[(key, value) for key, value in request.query_params.items() if key != "token"],
        anchor=f"#m{number}" if number.isdecimal() else "",
        is_from_elsewhere=request.headers.get("sec-fetch-site") == "cross-site",
        is_wrong=bool(_offered_token(request)),
    )
    return HTMLResponse(b"".join(page), 403)
