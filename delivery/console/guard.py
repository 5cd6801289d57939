"""Who may talk to the server. Loopback is open to sandboxed agents and to every page in the user's browser.

There is no cookie, since those go to every port of a host. Nor does the page send the token: if it did,
whatever took over the port between two runs would be given it. It sends a key that is derived from the token,
the address and a random name for this run, and so is worthless anywhere else.
"""

import hmac
import secrets
import time

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from delivery.core import sizes

TICKET_PATH = "/api/ticket"
_TICKET_SECONDS = 120
_POLICY = (
    *("default-src 'none'", "script-src 'self'", "style-src 'self'", "img-src 'self'", "connect-src 'self'"),
    *(
        "base-uri 'none'",
        "form-action 'none'",
        "frame-ancestors 'none'",
        "require-trusted-types-for 'script'",
    ),
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


class Keys:
    def __init__(self, token: str, port: int) -> None:
        self.token, self.run = token, secrets.token_hex(16)
        self.hosts = {f"{name}:{port}" for name in ("127.0.0.1", "localhost")}
        # For the browser that we start, whose command line others can read for as long as it runs.
        self.ticket, self._ticket_until = secrets.token_urlsafe(32), time.monotonic() + _TICKET_SECONDS

    def admits(self, given: str, host: str) -> bool:
        derived = hmac.new(self.token.encode(), f"{host} {self.run}".encode(), "sha256").hexdigest()
        return any(hmac.compare_digest(given.encode(), key.encode()) for key in (self.token, derived))

    def redeem(self, given: str) -> bool:
        good = (
            hmac.compare_digest(given.encode(), self.ticket.encode())
            and time.monotonic() < self._ticket_until
        )
        if good:
            self._ticket_until = 0
        return good


class Guard:
    def __init__(self, app: ASGIApp, keys: Keys) -> None:
        self._app, self._keys = app, keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_api = scope["path"].startswith("/api")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                more = {
                    "Cache-Control": "no-store" if is_api else "no-cache",
                    "X-Console-Run": self._keys.run,
                }
                MutableHeaders(scope=message).update(_HEADERS | more)
            await send(message)

        refusal = self._refusal(scope["path"], Headers(scope=scope), is_api=is_api)
        app = JSONResponse({"error": refusal[1]}, refusal[0]) if refusal else self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, path: str, headers: Headers, *, is_api: bool) -> tuple[int, str] | None:
        host, keys = headers.get("host", ""), self._keys
        if host not in keys.hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "This request is for another host, or from another site."
        if not is_api:
            return None
        given = headers.get("authorization", "").removeprefix("Bearer ")
        if not (keys.redeem(given) if path == TICKET_PATH else keys.admits(given, host)):
            return 401, "This needs the token. Open the address that `delivery console` prints."
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > sizes.REQUEST.most:
            return 413, f"A request must state its length, which is {sizes.REQUEST} at most."
        return None
