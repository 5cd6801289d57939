"""The MCP server."""

import asyncio
import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import anyio
from mcp import types
from mcp.server import Server

from delivery.core.errors import DeliveryError
from delivery.mcp import protocol, transports, worker
from delivery.mcp.membership import Membership
from delivery.mcp.protocol import Context
from delivery.operations.tools.serving import Tell, described, text_result
from delivery.operations.tools.tool import Tool

_INSTRUCTIONS = (
    "Coding agents on the user's machine. delivery_spawn starts a background task that ends in a pull request;"
    " the plan, exec and teams tools work in a folder while you wait. Only the user merges, accepts"
    " or approves. If a folder is refused, tell the user; don't go round the refusal."
)
_GRACE_SECONDS = 30
_LONGEST_LINE = 1 << 20


def serve(tools: Sequence[Tool]) -> None:
    membership = Membership()
    try:
        anyio.run(transports.serve_stdio, build(tools, membership))
    finally:
        membership.connection.close()


def build(tools: Sequence[Tool], membership: Membership | None = None) -> Server[Any]:
    """A server that lists these tools and refuses every other. `membership` is for a transport with one client."""

    async def listed(context: Context) -> list[types.Tool]:
        return list(map(described, [*tools, *(membership.listed(context) if membership else [])]))

    async def call(context: Context, params: types.CallToolRequestParams, tell: Tell) -> types.CallToolResult:
        if membership and membership.has(params.name):
            return await membership.call(context, params, tell)
        return text_result(await _call(worker.find(tools, params.name), params.arguments or {}, tell))

    return protocol.server(_INSTRUCTIONS, listed, call, membership.listen if membership else None)


async def _call(tool: Tool, arguments: dict[str, Any], tell: Tell) -> str:
    """Operations change the environment, take signals and end their process's descendants, so each gets its own."""
    try:
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "delivery", "mcp", "--call", tool.name),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            limit=_LONGEST_LINE,
            start_new_session=True,  # if a host kills our group, it lives to end its agent
        )
    except OSError as error:  # an upgrade may have removed our environment
        raise DeliveryError(f"{tool.name} could not start: {error}.", "Restart the MCP server.") from None
    assert child.stdin
    assert child.stdout
    last: dict[str, str] = {}
    try:
        child.stdin.write(json.dumps(arguments).encode())
        child.stdin.close()
        async for line in child.stdout:
            if "progress" in (last := json.loads(line) if line.endswith(b"\n") else {}):
                await tell(last["progress"])
        await child.wait()
    finally:
        with anyio.CancelScope(shield=True):
            await _end(child)
    if "answer" not in last:
        cause = (
            f"{tool.name} ended without an answer (exit status {child.returncode}). Run `delivery doctor`."
        )
        raise DeliveryError(last.get("error", cause))
    return last["answer"]


async def _end(child: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        child.terminate()
        with anyio.move_on_after(_GRACE_SECONDS):
            await child.communicate()  # reading on, so that a full pipe does not hold it up
        child.kill()
