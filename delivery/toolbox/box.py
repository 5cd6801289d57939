"""A role's tools, from several sources. It lists those and refuses every other."""

import json
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import asdict
from typing import Any

import anyio
from mcp import types
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from delivery.core.errors import DeliveryError
from delivery.toolbox.source import Source, Tell, text_result

STATUS = types.Tool(
    name="claw_mcp_status",
    description="Which of this role's tool servers work, why the others don't, and any links that the user"
    " must open to connect an account. It tries failed servers again.",
    input_schema={"type": "object", "properties": {}},
    annotations=types.ToolAnnotations(read_only_hint=True),
)
# Many hosts list tools only once, so a server that is starting gets this long. Codex gives up after 10 s.
_GRACE_SECONDS = 6.0


class Toolbox:
    def __init__(self, role: str, sources: Sequence[Source]) -> None:
        """Where two sources have a tool of one name, the earlier wins."""
        self.role, self.sources = role, sources
        self._listeners: deque[tuple[ServerSession, set[str]]] = deque(maxlen=32)
        self._bus = InMemorySubscriptionBus()
        self.listen = ListenHandler(self._bus)
        self._grace_ends = 0.0

    @asynccontextmanager
    async def running(self) -> AsyncIterator["Toolbox"]:
        """Everything connects at once, in the background, and is ended on leaving."""
        self._news = anyio.Event()
        self._grace_ends = anyio.current_time() + _GRACE_SECONDS
        async with anyio.create_task_group() as group:
            group.start_soon(self._announce)
            for source in self.sources:
                group.start_soon(source.run, self._changed)
            try:
                yield self
            finally:
                group.cancel_scope.cancel()

    async def listed(self, session: ServerSession) -> list[types.Tool]:
        """The session is told when the list changes."""
        await self.started()
        self._listeners.append((session, set(self._owned())))
        return [STATUS, *(tool for tool, _ in self._owned().values())]

    async def started(self) -> None:
        """Wait for the sources that start in good time."""
        await self.settled(self._grace_ends - anyio.current_time())

    async def call(self, name: str, arguments: dict[str, Any], tell: Tell) -> types.CallToolResult:
        if name == STATUS.name:
            async with anyio.create_task_group() as checks:
                for source in self.sources:
                    checks.start_soon(source.check)
            await self.settled(_GRACE_SECONDS)
            return text_result(json.dumps(self.status(), ensure_ascii=False))
        coming = [each for each in self.sources if name.lower().startswith(f"{each.name}_")]
        await self._until(lambda: name in self._owned() or not self._connecting(coming))
        if name not in (owned := self._owned()):
            cause = f"The role {self.role} has no tool named {name[:80]!r}."
            raise DeliveryError(cause, f"{STATUS.name} shows what it has.")
        return await owned[name][1].call(name, arguments, tell)

    def status(self) -> dict[str, Any]:
        servers = [
            {"name": each.name, **asdict(each.health()), "tools": [tool.name for tool in each.tools()]}
            for each in self.sources
        ]
        return {"role": self.role, "servers": servers}

    async def settled(self, seconds: float | None = None) -> None:
        """Wait until nothing is connecting. Each source has a time limit of its own."""
        with anyio.move_on_after(seconds):
            await self._until(lambda: not self._connecting())

    def _connecting(self, among: Sequence[Source] | None = None) -> bool:
        return any(each.health().state == "connecting" for each in (self.sources if among is None else among))

    def _owned(self) -> dict[str, tuple[types.Tool, Source]]:
        owned: dict[str, tuple[types.Tool, Source]] = {}
        for source in self.sources:
            for tool in source.tools():
                if tool.name != STATUS.name:
                    owned.setdefault(tool.name, (tool, source))
        return owned

    def _changed(self) -> None:
        self._news.set()
        self._news = anyio.Event()

    async def _until(self, reached: Callable[[], bool]) -> None:
        while not reached():
            await self._news.wait()

    async def _announce(self) -> None:
        """Tell clients of the tools of a server that came late."""
        known = set(self._owned())
        while True:
            await self._until(lambda: set(self._owned()) != known)  # noqa: B023
            known = set(self._owned())
            await self._bus.publish(ToolsListChanged())
            # Older protocols have no subscriptions.
            stale = [each for each in self._listeners if each[1] != known]
            for each in stale:
                self._listeners.remove(each)
            for session, _ in stale:
                await session.send_tool_list_changed()
