"""One managed member's tools for one turn, on a socket that its runner has opened."""

import logging
import socket
import sys
from pathlib import Path

import anyio
from anyio.abc import SocketListener, SocketStream

from delivery.mcp import protocol, transports
from delivery.operations import managed
from delivery.operations.toolbox import Toolbox


async def _serve(box: Toolbox, listening: socket.socket) -> None:
    async def answer(connection: SocketStream) -> None:
        async with connection:
            await transports.serve(protocol.for_toolbox(box), connection)

    async with box.running(), anyio.create_task_group() as group:
        listener = await SocketListener.from_socket(listening)
        group.start_soon(listener.serve, answer)
        await box.started()
        print("ready", flush=True)
        await anyio.to_thread.run_sync(sys.stdin.buffer.read, abandon_on_cancel=True)
        group.cancel_scope.cancel()


if __name__ == "__main__":
    logging.disable()  # the libraries would log addresses and messages, which may hold keys
    anyio.run(
        _serve, managed.tools_of(Path(sys.argv[1]), sys.argv[2]), socket.socket(fileno=int(sys.argv[3]))
    )
