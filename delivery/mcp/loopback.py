"""An MCP server over HTTP, for hosts that can't start a program: loopback only, and only with the token."""

import os
import secrets
import signal
import socket
from typing import Any

import anyio
import uvicorn
from mcp.server import Server
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from delivery.core import sizes
from delivery.core.errors import DeliveryError
from delivery.operations import profiles


def serve(server: Server[Any], port: int) -> None:
    anyio.run(run, server, port)


async def run(server: Server[Any], port: int, role: str | None = None) -> None:
    """Until a signal comes. Port 0 is any free one."""
    token, token_file = profiles.token(role)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = f"Port {port} can't be used: {os.strerror(error.errno or 0)}."
        raise DeliveryError(cause, "Choose another with --port.") from None
    port = listener.getsockname()[1]
    hosts = [f"127.0.0.1:{port}", f"localhost:{port}"]
    known = TransportSecuritySettings(
        allowed_hosts=hosts, allowed_origins=[f"http://{each}" for each in hosts]
    )
    app = _guarded(
        server.streamable_http_app(transport_security=known, max_request_body_size=sizes.REQUEST.most), token
    )
    print(f"url: http://{hosts[0]}/mcp\ntoken_file: {token_file}", flush=True)
    # uvicorn raises the signal again when it has stopped, which would end us before our servers.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    config = uvicorn.Config(app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=2)
    await uvicorn.Server(config).serve([listener])


def _guarded(app: ASGIApp, token: str) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not secrets.compare_digest(given.encode(), token.encode()):
                refusal = PlainTextResponse(
                    "The token is missing or wrong.", 401, {"WWW-Authenticate": "Bearer"}
                )
                return await refusal(scope, receive, send)
        return await app(scope, receive, send)

    return guard
