"""Listen on loopback, and open a browser without showing the token to other users."""

import errno
import os
import secrets
import socket
import threading
import webbrowser
from pathlib import Path

import uvicorn

from cly.publish.viewer.guard import Guard
from cly.publish.viewer.page_request import Continuing
from cly.publish.viewer.routes import Explain, build_site
from cly.store.config.locations import state_home
from cly.store.errors import ClyError
from cly.store.system.files import write_atomic

USUAL_PORT = 7419
_ADDRESS = "127.0.0.1"


class Server:
    """This is the viewer's server.

    It listens from the start, so its address works as soon as it is known.
    """

    def __init__(self, port: int | None) -> None:
        self._socket = _listen(port)
        self.port: int = self._socket.getsockname()[1]
        self._token = secrets.token_urlsafe(24)
        self.url = f"http://{_ADDRESS}:{self.port}/?token={self._token}"
        self._doorway = Path(state_home(), f"viewer-{self.port}.html")

    def open_browser(self) -> None:
        """Open the viewer in a browser.

        The address goes through a private file, because everyone can read a browser's command line.
        """
        page = f'<meta http-equiv="refresh" content="0;url={self.url}"><a href="{self.url}">cly</a>'
        write_atomic(self._doorway, page.encode(), durable=False)
        threading.Thread(target=webbrowser.open, args=[self._doorway.as_uri()], daemon=True).start()

    def run(self, explain: Explain, continuing: Continuing) -> None:
        config = uvicorn.Config(
            Guard(build_site(explain, continuing), self._token, self.port),
            log_level="error",
            access_log=False,
            lifespan="off",
            ws="none",
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        try:
            uvicorn.Server(config).run([self._socket])
        except KeyboardInterrupt:
            pass
        finally:
            self._doorway.unlink(missing_ok=True)


def _listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((_ADDRESS, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        raise ClyError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0).lower()}.",
            hint="Choose another with --port, or leave that out to get a free one.",
            code="port-in-use" if error.errno == errno.EADDRINUSE else "port-refused",
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
