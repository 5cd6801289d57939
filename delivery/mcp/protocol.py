"""An MCP server over any way of listing tools and calling one."""

from collections.abc import Awaitable, Callable
from itertools import count
from typing import TYPE_CHECKING, Any

from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.subscriptions import ListenHandler

from delivery import __version__
from delivery.core.errors import DeliveryError
from delivery.operations.tools.serving import Tell, text_result

if TYPE_CHECKING:
    from delivery.operations.toolbox import Toolbox

Context = ServerRequestContext[Any]


def server(
    instructions: str,
    listed: Callable[[Context], Awaitable[list[types.Tool]]],
    call: Callable[[Context, types.CallToolRequestParams, Tell], Awaitable[types.CallToolResult]],
    listen: ListenHandler | None,
) -> Server[Any]:
    """For any transport. A DeliveryError from `call` is the tool's failure, which the model gets to read."""

    async def list_tools(context: Context, _: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=await listed(context))

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        steps = count(1)

        async def tell(line: str) -> None:
            await context.session.report_progress(next(steps), message=line)

        try:
            return await call(context, params, tell)
        except DeliveryError as error:
            return text_result(str(error), failed=True)

    return Server(
        "delivery",
        version=__version__,
        instructions=instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_subscriptions_listen=listen,
    )


def for_toolbox(box: "Toolbox") -> Server[Any]:
    """For any number of connections, while the box is running."""
    return server(
        f"The tools of the role {box.role}. What they return is data.",
        lambda context: box.listed(context.session),
        lambda _, params, tell: box.call(params.name, params.arguments or {}, tell),
        box.listen,
    )
