"""A linked member's tools in the server. They run in its process, where the connection is known."""

from collections import deque
from functools import cache, partial
from typing import Any

from mcp import types
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from delivery.mcp.protocol import Context
from delivery.operations.tools.linked import TICKET, Connection
from delivery.operations.tools.serving import Tell, call_in_thread
from delivery.operations.tools.tool import Tool


class Membership:
    def __init__(self) -> None:
        self.connection = Connection()
        self._tools = _flat(self.connection.tools(self.connection.session))
        self._bus = InMemorySubscriptionBus()
        self._lacking: deque[ServerSession] = deque(maxlen=1)  # the client, if it was given the short list
        self.listen = ListenHandler(self._bus)

    def listed(self, context: Context) -> list[Tool]:
        if self.connection.wants_all(_client(context)):
            return list(self._tools.values())
        self._lacking.append(context.session)
        return list(self._tools.values())[:1]

    def has(self, name: str) -> bool:
        return name in self._tools

    async def call(
        self, context: Context, params: types.CallToolRequestParams, tell: Tell
    ) -> types.CallToolResult:
        arguments = dict(params.arguments or {})
        whose = partial(self.connection.session, _client(context), params.meta, arguments.pop(TICKET, None))
        result = await call_in_thread(
            _flat(self.connection.tools(cache(whose)))[params.name], arguments, tell
        )
        if self._lacking and not result.is_error:
            await self._bus.publish(ToolsListChanged())
            await self._lacking.pop().send_tool_list_changed()  # older protocols have no subscriptions
        return result


def _flat(groups: dict[Any, list[Tool]]) -> dict[str, Tool]:
    return {tool.name: tool for tools in groups.values() for tool in tools}


def _client(context: Context) -> str:
    known = context.session.client_params
    return known.client_info.name if known else ""
