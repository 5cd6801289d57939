"""Where a role's tools come from. A new kind of tool is one more `Source`."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from mcp import types

Tell = Callable[[str], Awaitable[None]]  # reports a line of progress to the caller
State = Literal["ready", "connecting", "failed", "missing", "off"]


@dataclass(frozen=True)
class Health:
    state: State = "ready"
    detail: str = ""  # the cause and the fix
    links: tuple[str, ...] = ()  # for the user to open


class Source(ABC):
    name: str

    @abstractmethod
    def tools(self) -> Sequence[types.Tool]:
        """What it has now. This never waits."""

    @abstractmethod
    async def call(self, tool: str, arguments: dict[str, Any], tell: Tell) -> types.CallToolResult:
        """The caller sees a DeliveryError's text."""

    async def run(self, changed: Callable[[], None]) -> None:
        """Hold whatever the tools need until cancelled. Call `changed` when `tools` or `health` has."""
        changed()

    def health(self) -> Health:
        return Health()

    async def check(self) -> None:
        """Someone is about to ask how it is: bring `health` up to date, and try again if it has failed."""
        return


def text_result(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)
