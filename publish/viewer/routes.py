"""Define the site's routes, and what a failure looks like there."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import ExitStack
from threading import BoundedSemaphore

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from cly.publish.viewer import library_pages, session_pages
from cly.publish.viewer.page_request import Continuing, Visit
from cly.publish.viewer.search_page import search_page
from cly.publish.viewer.templating import STATIC, render
from cly.store.errors import ClyError, LibraryDamaged, SessionAmbiguous, UsageError
from cly.store.library import discard_caches_after

Page = Callable[[Visit], str | Response]
Explain = Callable[[BaseException], ClyError]

_PAGES: dict[str, Page] = {
    "/": search_page,
    "/session/{name:path}": session_pages.session_page,
    "/call/{key}/{name:path}": session_pages.call_page,
    "/image/{key}/{name:path}": session_pages.image,
    "/revisions/{name:path}": session_pages.revisions_page,
    "/diff/{name:path}": session_pages.difference_page,
    "/activity": library_pages.activity_page,
    "/snapshots": library_pages.snapshots_page,
}
_RETRY_SECONDS = (0.02, 0.1, 0.3, 1.0)
_AT_ONCE = 4  # Bounds the memory; more threads would only share one interpreter.


def build_site(explain: Explain, continuing: Continuing) -> Starlette:
    places = BoundedSemaphore(_AT_ONCE)

    def route(path: str, page: Page, media_type: str = "text/html") -> Route:
        def answer(request: Request) -> Response:
            try:
                with places:
                    shown = _shown(page, request, continuing)
                return Response(shown, media_type=media_type) if isinstance(shown, str) else shown
            except Exception as error:
                failure = explain(error)
                return Response(
                    render("error.html", error=failure), _status(failure), None, "text/html"
                )

        return Route(path, answer)

    return Starlette(
        routes=[
            *(route(path, page) for path, page in _PAGES.items()),
            route("/text/{name:path}", session_pages.message_text, "text/plain"),
            Mount("/static", StaticFiles(directory=STATIC)),
            Route("/favicon.ico", lambda request: Response(status_code=204)),
            route("/{name:path}", _no_such_page),
        ]
    )


def _shown(page: Page, request: Request, continuing: Continuing) -> str | Response:
    def attempt() -> str | Response:
        with ExitStack() as stack:
            is_partial = "cly-partial" in request.headers
            return page(
                Visit(stack, request.path_params, request.query_params, is_partial, continuing)
            )

    # A writer may replace a cache or a pack in the middle of an attempt.
    for pause in _RETRY_SECONDS:
        try:
            return attempt()
        except sqlite3.DatabaseError as error:
            discard_caches_after(error)
        except (LibraryDamaged, FileNotFoundError, IndexError):
            pass
        time.sleep(pause)
    return attempt()


def _no_such_page(visit: Visit) -> str:
    raise ClyError("There is no such page.", code="page-not-found")


def _status(error: ClyError) -> int:
    if isinstance(error, UsageError | SessionAmbiguous):
        return 400
    return 404 if error.code.endswith("-not-found") else 500
