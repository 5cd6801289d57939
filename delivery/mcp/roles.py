"""`delivery mcp --role`: one role's tools, on standard input and output or over HTTP."""

import logging
from pathlib import Path

import anyio

from delivery.operations import toolbox
from delivery.toolbox import transports
from delivery.toolbox.box import Toolbox


def serve(role: str, workdir: Path | None, port: int | None = None, ours: toolbox.Ours | None = None) -> None:
    logging.disable()  # the libraries would log addresses and messages, which may hold keys
    with toolbox.here(role, workdir, ours) as box:
        anyio.run(_run, box, port)


async def _run(box: Toolbox, port: int | None) -> None:
    async with box.running():
        if port is None:
            await transports.serve_stdio(box.server())
        else:
            from delivery.mcp import loopback

            await loopback.run(box.server(), port, box.role)
