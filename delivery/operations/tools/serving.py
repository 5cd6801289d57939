"""A tool as MCP lists it, and calling one from an event loop."""

from typing import Any

import anyio
from mcp import types

from delivery.core.errors import DeliveryError
from delivery.operations.tools import answers
from delivery.operations.tools.tool import Caller, Tool
from delivery.toolbox.source import Tell as Tell
from delivery.toolbox.source import text_result as text_result


def described(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=tool.read_only)
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints
    )


async def call_in_thread(tool: Tool, arguments: dict[str, Any], tell: Tell) -> types.CallToolResult:
    """A call that is cancelled is told so, and left to end by itself."""

    async def told(line: str) -> None:
        await tell(answers.clip(line, 400))

    caller = Caller(lambda line: anyio.from_thread.run(told, line))
    try:
        return text_result(
            await anyio.to_thread.run_sync(tool.call, arguments, caller, abandon_on_cancel=True)
        )
    except (DeliveryError, OSError) as error:
        return text_result(answers.render(str(error)), failed=True)
    finally:
        caller.gone.set()
