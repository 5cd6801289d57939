"""Webhooks are only a hint to look now. What they say is never believed."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from delivery.core.errors import DeliveryError
from delivery.forges.webhooks import signed

_LARGEST_BODY = 25 << 20  # GitHub's own limit


@contextmanager
def listening(port: int, secret: str, hint: threading.Event) -> Iterator[None]:
    if not secret:
        raise DeliveryError("Webhooks must be signed.", "Set webhook_secret here and on the forge's webhook.")

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_POST(self) -> None:
            length = self.headers.get("Content-Length", "")
            if not length.isdecimal() or int(length) > _LARGEST_BODY:
                self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
            elif not signed(dict(self.headers), self.rfile.read(int(length)), secret):
                self.send_error(HTTPStatus.UNAUTHORIZED)
            else:
                hint.set()
                self.send_response(HTTPStatus.NO_CONTENT)
                self.end_headers()

        def log_message(self, format: str, *args: object) -> None:
            """Requests are outside text, and not worth a line each."""

    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except OSError as error:
        raise DeliveryError(
            f"Port {port} can't be listened on: {error.strerror}.", "Choose another."
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
