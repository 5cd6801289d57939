"""Serving an MCP server on standard input and output, or on a connection that someone else accepted."""

import signal
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import anyio
from anyio.abc import ByteStream
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp.server import NotificationOptions, Server
from mcp.server.stdio import stdio_server

from delivery.core import sizes

_GONE = (anyio.BrokenResourceError, anyio.ClosedResourceError)


async def serve(server: Server[Any], connection: ByteStream) -> None:
    """Until the client leaves. The connection carries what stdio would: one JSON message a line."""
    lines: Any = _Lines(connection)
    await _serve(server, lines, lines)


async def serve_stdio(server: Server[Any]) -> None:
    """Until the client leaves or a signal comes, so that the caller can end what it started."""

    async def until_signal() -> None:
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            await anext(signals)
        group.cancel_scope.cancel()

    lines = _Input()
    async with anyio.create_task_group() as group:
        group.start_soon(until_signal)
        await _serve(server, lines, None)
        group.cancel_scope.cancel()
    sizes.REQUEST.require(lines.latest, "The request")


async def _serve(server: Server[Any], lines_in: Any, lines_out: Any) -> None:
    options = server.create_initialization_options(NotificationOptions(tools_changed=True))
    async with stdio_server(lines_in, lines_out) as (reading, writing):
        await server.run(reading, writing, options)


class _Input:
    """The library's own reader can't be cancelled while it waits for a line, and takes one of any length."""

    latest = 0  # the size of the last line. One that is too long may never end, so it ends the input.

    async def __aiter__(self) -> AsyncIterator[str]:
        most = sizes.REQUEST.most
        while line := await anyio.to_thread.run_sync(
            sys.stdin.buffer.readline, most + 1, abandon_on_cancel=True
        ):
            self.latest = len(line)
            if self.latest > most:
                return
            yield line.decode(errors="replace")


class _Lines:
    """As much of a text file as `stdio_server` uses."""

    def __init__(self, connection: ByteStream) -> None:
        self._connection = connection

    async def __aiter__(self) -> AsyncIterator[str]:
        buffered = BufferedByteReceiveStream(self._connection)
        with suppress(anyio.IncompleteRead, anyio.DelimiterNotFound, *_GONE):
            while True:
                yield (await buffered.receive_until(b"\n", sizes.REQUEST.most)).decode(errors="replace")

    async def write(self, text: str) -> None:
        with suppress(*_GONE):
            await self._connection.send(text.encode())

    async def flush(self) -> None:
        pass
