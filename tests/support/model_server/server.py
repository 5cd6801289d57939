"""The HTTP side: finds the vendor's format, asks the script, and keeps the requests."""

import json
import re
import threading
from collections.abc import Callable
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from tests.support.model_server import chat, gemini, messages, responses
from tests.support.model_server.script import Action, Failure, Hang, Reply, Request, Say, Script, Think, steps
from tests.support.model_server.wire import INPUT_TOKENS, Json, Response, Wire, document

_WIRES: dict[str, Wire] = {
    "messages": messages,
    "responses": responses,
    "completions": chat,
    "generateContent": gemini,
    "streamGenerateContent": gemini,
}
# For a CLI's errands, which come without tools. Gemini's model router asks again until it gets this JSON.
_ERRAND = Say('{"complexity_reasoning": "", "complexity_score": 1, "reasoning": "", "model_choice": "flash"}')


class ModelServer:
    """Serves on a free loopback port inside its `with` block. A script's exception is raised on leaving."""

    def __init__(self, script: Script | None = None) -> None:
        self.script = script or steps()
        self.requests: list[Request] = []  # all that reached the script, oldest first
        self.routes: dict[str, Callable[[str], Json]] = {}  # other POST paths: body in, JSON out
        self._errors: list[Exception] = []
        self._arrived = threading.Condition()
        self._stopping = threading.Event()
        self._http = _Http(self._respond)
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._http.shutdown()
        self._http.server_close()
        if self._errors:
            raise self._errors[0]

    def wait_for(self, test: Callable[[Request], object] = bool, timeout: float = 90) -> Request:
        """The first request, past or to come, that passes the test."""
        with self._arrived:
            found = self._arrived.wait_for(lambda: next(filter(test, self.requests), None), timeout)
        assert found, f"No such request among the {len(self.requests)} that came in {timeout} s."
        return found

    def _respond(self, path: str, headers: Message, data: bytes) -> Response | None:
        try:
            return self._route(path, headers, data)
        except Exception as error:
            self._errors.append(error)
            return document(400, {"error": {"message": repr(error)}})

    def _route(self, path: str, headers: Message, data: bytes) -> Response | None:
        endpoint = re.split("[/:]", path)[-1]
        if path in self.routes:
            return document(200, self.routes[path](data.decode()))
        if endpoint in ("count_tokens", "countTokens"):
            return document(200, {"input_tokens": INPUT_TOKENS, "totalTokens": INPUT_TOKENS})
        if endpoint not in _WIRES:
            return document(404, {})
        wire, body = _WIRES[endpoint], json.loads(data)
        if wire is gemini:
            body |= {"model": re.split("[/:]", path)[-2], "stream": endpoint.startswith("stream")}
        request = _request(wire, body, headers)
        reply = self._ask(request) if request.tools else _ERRAND
        if isinstance(reply, Hang):
            self._stopping.wait()
            return None
        if isinstance(reply, Failure):
            return wire.failure(reply, request)
        thinking, then = (reply.text, reply.then) if isinstance(reply, Think) else ("", reply)
        return wire.answer(wire.call(then, request) if isinstance(then, Action) else then, thinking, request)

    def _ask(self, request: Request) -> Reply:
        with self._arrived:
            self.requests.append(request)
            self._arrived.notify_all()
        return self.script(request)


def _request(wire: Wire, body: Json, headers: Message) -> Request:
    entries = list(wire.entries(body))
    latest = max((index for index, (kind, _) in enumerate(entries) if kind == "user"), default=0)
    key = headers["x-api-key"] or headers["x-goog-api-key"] or headers["authorization"] or ""
    return Request(
        prompt=entries[latest][1],
        results=tuple(text for kind, text in entries[latest:] if kind == "result"),
        text="\n".join(text for _, text in entries),
        model=body["model"],
        tools=tuple(wire.tools(body)),
        key=key.removeprefix("Bearer "),
        body=body,
    )


class _Http(ThreadingHTTPServer):
    def __init__(self, respond: Callable[[str, Message, bytes], Response | None]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.respond = respond


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: _Http

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:  # tests end agents in mid-request
            self.close_connection = True

    def do_GET(self) -> None:
        # 426 makes Codex fall back from WebSocket at once.
        self._send(Response(426 if self.headers["upgrade"] else 404, ""))

    do_HEAD = do_GET

    def do_POST(self) -> None:
        length = int(self.headers["content-length"] or 0)
        data = self.rfile.read(length)
        whole = len(data) == length
        response = self.server.respond(self.path.partition("?")[0], self.headers, data) if whole else None
        if response:
            self._send(response)
        else:
            self.close_connection = True

    def _send(self, response: Response) -> None:
        body = response.body.encode()
        self.send_response(response.status)
        for name, value in {**response.headers, "content-length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass
