"""A linked member's tools in the server. They run in its process, where the connection is known."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio
from mcp import types
from mcp.server import ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

from delivery.core.errors import DeliveryError
from delivery.operations.tools import answers
from delivery.operations.tools.linked import TICKET, Connection
from delivery.operations.tools.tool import Caller, Tool

if TYPE_CHECKING:
    from delivery.operations.toolbox import Ours


class Membership:
    def __init__(self) -> None:
        self.connection = Connection()
        self._tools = _flat(self.connection.tools(self.connection.session))
        self._bus = InMemorySubscriptionBus()
        self._lacking: deque[ServerSession] = deque(maxlen=1)  # the client, if it was given the short list
        self.listen = ListenHandler(self._bus)

    def listed(self, context: ServerRequestContext[Any]) -> list[Tool]:
        if self.connection.wants_all(_client(context)):
            return list(self._tools.values())
        self._lacking.append(context.session)
        return list(self._tools.values())[:1]

    def has(self, name: str) -> bool:
        return name in self._tools

    async def call(self, context: ServerRequestContext[Any], params: types.CallToolRequestParams) -> str:
        arguments = dict(params.arguments or {})
        whose = partial(self.connection.session, _client(context), params.meta, arguments.pop(TICKET, None))
        tool, caller = _flat(self.connection.tools(cache(whose)))[params.name], Caller(lambda _: None)
        try:
            answer = await anyio.to_thread.run_sync(tool.call, arguments, caller, abandon_on_cancel=True)
        except (DeliveryError, OSError) as error:
            raise DeliveryError(answers.render(str(error))) from None
        finally:
            caller.gone.set()
        if self._lacking:
            await self._bus.publish(ToolsListChanged())
            await self._lacking.pop().send_tool_list_changed()  # older protocols have no subscriptions
        return answer


@contextmanager
def for_role(workdir: Path | None) -> Iterator["Ours"]:
    """The same tools, for `--role` to choose from."""
    from delivery.operations.toolbox import Functions

    connection = Connection(workdir)
    try:
        yield {
            group: Functions(group, tools) for group, tools in connection.tools(connection.session).items()
        }
    finally:
        connection.close()


def _flat(groups: dict[Any, list[Tool]]) -> dict[str, Tool]:
    return {tool.name: tool for tools in groups.values() for tool in tools}


def _client(context: ServerRequestContext[Any]) -> str:
    known = context.session.client_params
    return known.client_info.name if known else ""
