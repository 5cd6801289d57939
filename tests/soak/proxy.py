"""A loopback proxy before the forge. It spoils the requests that it is told to, git's too."""

import http.client
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

_PER_HOP = ("connection", "transfer-encoding", "content-length")


def is_write(method, path):
    return method != "GET" and not path.endswith("git-upload-pack")


@dataclass
class Trap:
    fits: Callable[[str, str], bool]  # given the method and the path
    after: bool  # the forge gets the request, and acts on it
    status: int | None = None  # None: the connection is dropped
    midway: bool = False  # dropped in the middle of the answer
    sprung: threading.Event = field(default_factory=threading.Event)


class Proxy(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, forge_url):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.forge, self.url = urlsplit(forge_url).netloc, f"http://127.0.0.1:{self.server_port}"
        self.traps, self.requests, self.pushed = [], 0, threading.Event()
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def trap_for(self, method, path):
        with self._lock:
            self.requests += 1
            trap = next((trap for trap in self.traps if trap.fits(method, path)), None)
            if trap:
                self.traps.remove(trap)
            return trap

    def handle_error(self, request, client_address):
        """A client that was killed."""


class _Handler(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        trap = self.server.trap_for(self.command, self.path)
        answer = self._forward(body) if trap is None or trap.after else None
        if trap and answer and answer[0] >= 300:  # the forge did not act
            self.server.traps.append(trap)
            trap = None
        if trap is None:
            self._send(*answer)
            return
        with suppress(OSError):
            if trap.status:
                wait = [("Retry-After", "1")] if trap.status == 429 else []
                self._send(trap.status, wait, b"Something went wrong.")
            elif trap.midway and answer[2]:
                self._send(*answer, cut=True)
        trap.sprung.set()

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = relay

    def _forward(self, body):
        headers = {name: value for name, value in self.headers.items() if name.lower() not in _PER_HOP}
        with closing(http.client.HTTPConnection(self.server.forge, timeout=300)) as connection:
            connection.request(self.command, self.path, body or None, headers)
            answer = connection.getresponse()
            content = answer.read()
        if self.path.endswith("git-receive-pack"):
            self.server.pushed.set()
        return answer.status, answer.getheaders(), content

    def _send(self, status, headers, body, *, cut=False):
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in _PER_HOP:
                self.send_header(name, value)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if cut else body)

    def log_message(self, *_):
        pass
