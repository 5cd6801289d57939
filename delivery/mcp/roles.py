"""`delivery mcp --role`: one role's tools, on standard input and output or over HTTP."""

import logging
from contextlib import closing
from pathlib import Path

import anyio

from delivery.mcp import protocol, transports
from delivery.operations import toolbox
from delivery.operations.tools.linked import Connection


def serve(role: str, workdir: Path | None, port: int | None) -> None:
    logging.disable()  # the libraries would log addresses and messages, which may hold keys
    with closing(Connection(workdir)) as connection:
        groups = connection.tools(connection.session)
        ours = {group: toolbox.Functions(group, tools) for group, tools in groups.items()}
        with toolbox.here(role, workdir, ours) as box:
            anyio.run(_run, box, port)


async def _run(box: toolbox.Toolbox, port: int | None) -> None:
    async with box.running():
        if port is None:
            await transports.serve_stdio(protocol.for_toolbox(box))
        else:
            from delivery.mcp import loopback

            await loopback.run(protocol.for_toolbox(box), port, box.role)
