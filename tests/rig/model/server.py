"""The HTTP server of the loopback model, and its record of what it was asked."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.rig.model import anthropic, chat, gemini, responses
from tests.rig.model.script import CALLS, KEYWORD, Step, steps_for

PROTOCOLS = {
    "/messages": anthropic,
    "/responses": responses,
    "/chat/completions": chat,
    ":generateContent": gemini,
    ":streamGenerateContent": gemini,
}
TOKEN_COUNTS = {"/count_tokens": {"input_tokens": 100}, ":countTokens": {"totalTokens": 100}}


class Model:
    """Answers from `respond(request)`, else from `script`, else from the prompt's own keywords.

    `respond` returns the answer's text, keywords, or None to leave the request to the others.
    `script` maps a piece of a prompt to keywords, which keeps those out of the transcript.
    """

    def __init__(self, respond=None):
        self.respond = respond
        self.script = {}
        self.requests = []
        self.released = threading.Event()
        self._closed = threading.Event()
        self._faults = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed.set()
        self.released.set()
        self._server.shutdown()
        self._server.server_close()
        if self._faults:
            raise self._faults[0]

    def release(self):
        """Let every answer that waits at [[hold]] go on."""
        waiting, self.released = self.released, threading.Event()
        waiting.set()

    def asked(self, piece):
        """The requests whose newest prompt holds this text."""
        return [request for request in self.requests if piece in request.prompt]

    def plan(self, request):
        released = self.released  # taken first: a test may release as soon as it sees the request
        self.requests.append(request)
        try:
            steps = self._steps(request)
        except Exception as fault:  # A mistake in `respond` must fail the test, not only the agent.
            self._faults.append(fault)
            steps = [Step("fail", "")]
        return _Playback(steps, released, self._closed)

    def _steps(self, request):
        answer = self.respond(request) if self.respond else None
        if answer is not None:
            return steps_for(request, answer) if KEYWORD.match(answer) else [Step("say", answer)]
        scripted = (keywords for piece, keywords in self.script.items() if piece in request.prompt)
        return steps_for(request, next(scripted, request.prompt))


class _Playback:
    """The steps of one answer; iterating sits out the pauses."""

    def __init__(self, steps, released, closed):
        self._steps, self._released, self._closed = steps, released, closed
        self.ends_in_call = steps[-1].kind in CALLS
        failures = (int(step.argument or 400) for step in steps if step.kind == "fail")
        self.failure = next(failures, None)

    def __iter__(self):
        for step in self._steps:
            if step.kind == "sleep":
                self._closed.wait(float(step.argument))
            elif step.kind == "hold":
                self._released.wait()
            else:
                yield step


def _by_ending(table, route):
    return next((value for ending, value in table.items() if route.endswith(ending)), None)


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with contextlib.suppress(ConnectionError):  # The agent was interrupted or killed.
            super().handle()

    def do_GET(self):
        self._refuse(404)

    def do_POST(self):
        route, data = self.path.partition("?")[0], self._read_body()
        if count := _by_ending(TOKEN_COUNTS, route):
            self._send_json(200, count)
        elif protocol := _by_ending(PROTOCOLS, route):
            self._answer(protocol, protocol.parse(self.path, json.loads(data)))
        else:
            self._refuse(404)

    def _answer(self, protocol, request):
        steps = self.server.model.plan(request)
        if steps.failure:
            self._refuse(steps.failure)
        elif request.body.get("stream") or ":stream" in self.path:
            self._send_events(protocol.events(steps, request))
        else:
            text = "".join(step.argument for step in steps if step.kind == "say")
            self._send_json(200, protocol.whole(text, request))

    def _read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        data = b""
        while size := int(self.rfile.readline(), 16):
            data += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return data

    def _refuse(self, status):
        error = {"type": "invalid_request_error", "code": status, "message": "scripted failure"}
        self._send_json(status, {"type": "error", "error": error})

    def _send_json(self, status, document):
        data = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def _send_events(self, events):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            if isinstance(event, dict):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
            else:
                self.wfile.write(f"data: {event}\n\n".encode())

    def log_message(self, *_):
        """Stay quiet: `Model.requests` is the record."""
