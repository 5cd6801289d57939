"""An outside MCP server as a source: connected in the background, with its key kept from the agent."""

import json
import re
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from typing import Any, TypeVar
from urllib.parse import quote

import anyio
import httpx2
from mcp import Client, types
from mcp.client import Transport
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError
from pydantic import BaseModel

from delivery.core.errors import DeliveryError
from delivery.evidence.masking import MASK, mask
from delivery.evidence.terminal import plain
from delivery.toolbox.catalogue import VARIABLE, Server
from delivery.toolbox.source import Health, Source, State, Tell

Model = TypeVar("Model", bound=BaseModel)

_LONGEST_NAME = 48  # hosts add a prefix of their own, and models' APIs allow 64
_LONGEST_TEXT = 60_000
_MOST_TOOLS = 200
_CHECK_SECONDS = 5
_SHORTEST_KEY = 6


class MissingError(DeliveryError):
    """Something must be installed or set first."""


class Outside(Source):
    """One that is reached over HTTP. Other kinds have their own `transport`."""

    mode = "auto"  # how the protocol's version is agreed

    def __init__(self, server: Server, env: Mapping[str, str]) -> None:
        self.name, self.server, self.env = server.name, server, env
        self._health = Health("connecting") if server.enabled else Health("off", "team.toml turns it off.")
        self._client: Client | None = None
        self._tools: dict[str, tuple[types.Tool, str]] = {}  # as we list it, and the server's name for it
        self._keys = [key for name in server.keys if len(key := env.get(name, "").strip()) >= _SHORTEST_KEY]
        self._note = ""

    def tools(self) -> Sequence[types.Tool]:
        return [tool for tool, _ in self._tools.values()]

    def health(self) -> Health:
        return self._health

    async def check(self) -> None:
        if self._client:
            lost, ended = self._lost, self._ended
            with anyio.move_on_after(_CHECK_SECONDS):  # one that is busy with a call may not answer
                try:
                    await self._client.list_tools()
                except Exception:
                    lost.set()
                    await ended.wait()
        self._retry()

    def _retry(self) -> None:
        if self._health.state in ("failed", "missing"):
            self._health, self._tried = Health("connecting"), anyio.Event()
            self._again.set()

    async def run(self, changed: Callable[[], None]) -> None:
        self._tried, self._changed = anyio.Event(), changed
        while self.server.enabled:
            self._again, self._lost, self._ended = anyio.Event(), anyio.Event(), anyio.Event()
            self._note = ""
            try:
                await self._hold()
                self._fail("failed", "The connection was lost.")
            except Exception as error:
                while isinstance(error, ExceptionGroup):
                    error = error.exceptions[0]
                cause = str(error) or type(error).__name__
                self._fail("missing" if isinstance(error, MissingError) else "failed", cause)
            self._ended.set()
            await self._again.wait()

    async def call(self, tool: str, arguments: dict[str, Any], tell: Tell) -> types.CallToolResult:
        self._retry()
        await self._tried.wait()
        if not self._client or tool not in self._tools:
            raise DeliveryError(f"{self.name} can't run {tool} now.", self._health.detail)
        lost, ended = self._lost, self._ended

        async def report(progress: float, total: float | None, message: str | None) -> None:
            await tell(self._hidden(message or ""))

        try:
            result = await self._client.call_tool(
                self._tools[tool][1], arguments, self.server.call_seconds, report
            )
        except RequestTimeoutError:
            raise DeliveryError(f"{self.name} gave no answer in {self.server.call_seconds:g} s.") from None
        except Exception as error:
            # It is not sent again, since it may have been carried out.
            if isinstance(error, ConnectionClosedError) or not isinstance(error, MCPError) or _stale(error):
                lost.set()
                with anyio.move_on_after(10):
                    await ended.wait()
                cause = f"{self.name} failed during {tool}. {self._health.detail}"
                raise DeliveryError(cause, "The next call connects again.") from None
            raise DeliveryError(f"{self.name}: {self._line(str(error) or type(error).__name__)}") from None
        return _bounded(self._without_keys(result))

    async def transport(self, stack: AsyncExitStack) -> Transport:
        return await self.over_http(stack, self.filled({"url": self.server.url})["url"])

    async def over_http(self, stack: AsyncExitStack, url: str) -> Transport:
        async def notice(response: httpx2.Response) -> None:
            if response.status_code in (401, 403):
                self._note = f"It answered HTTP {response.status_code}; check {self.key_names}."

        client = httpx2.AsyncClient(
            headers=self.filled(self.server.headers),
            timeout=httpx2.Timeout(self.server.start_seconds, read=None),
            event_hooks={"response": [notice]},
        )
        return streamable_http_client(url, http_client=await stack.enter_async_context(client))

    def last_words(self) -> str:
        """What explains a failure better than the exception does."""
        return self._note

    @property
    def key_names(self) -> str:
        return " and ".join(self.server.keys) or "whether it needs a key"

    def filled(self, texts: Mapping[str, str]) -> dict[str, str]:
        """With the variables' values in place of their names."""
        done = {}
        for key, text in texts.items():
            unset = [name for name in VARIABLE.findall(text) if not self.env.get(name, "").strip()]
            if not unset:
                done[key] = VARIABLE.sub(lambda found: self.env[found[1]].strip(), text)
            elif not self.server.optional_keys:
                raise MissingError(f"{unset[0]} is not set.", "Set it where the agent is started.")
        return done

    async def _hold(self) -> None:
        seconds = self.server.start_seconds
        with anyio.CancelScope(deadline=anyio.current_time() + seconds) as limit:
            async with AsyncExitStack() as stack:
                client = Client(
                    await self.transport(stack), mode=self.mode, cache=None, validate_tool_results=False
                )
                await stack.enter_async_context(client)
                self._tools = {tool.name: (tool, own) async for tool, own in self._listed(client)}
                limit.deadline = float("inf")
                self._client = client
                stack.callback(setattr, self, "_client", None)
                self._become(Health())
                await self._lost.wait()
        if limit.cancelled_caught:
            raise DeliveryError(f"It gave no answer in {seconds:g} s.")

    async def _listed(self, client: Client) -> AsyncIterator[tuple[types.Tool, str]]:
        page = await client.list_tools()
        tools = list(page.tools)
        while page.next_cursor and len(tools) < _MOST_TOOLS:
            page = await client.list_tools(cursor=page.next_cursor)
            tools += page.tools
        taken: set[str] = set()
        for tool in tools[:_MOST_TOOLS]:
            name = tool.name if tool.name.lower().startswith(f"{self.name}_") else f"{self.name}_{tool.name}"
            name = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:_LONGEST_NAME]
            if name in taken:
                name = f"{name[: _LONGEST_NAME - 4]}_{len(taken)}"
            taken.add(name)
            yield self._without_keys(tool).model_copy(update={"name": name, "output_schema": None}), tool.name

    def _fail(self, state: State, cause: str) -> None:
        self._become(Health(state, self._line(f"{cause.rstrip('.')}. {self.last_words()}")))

    def _become(self, health: Health) -> None:
        self._health = health
        self._tried.set()
        self._changed()

    def _line(self, text: str) -> str:
        return " ".join(plain(mask(text, self._keys)).split())[:1000]

    def _hidden(self, text: str) -> str:
        for key in self._keys:
            for form in (key, quote(key, safe=""), json.dumps(key)[1:-1]):
                text = text.replace(form, MASK)
        return text

    def _without_keys(self, model: Model) -> Model:
        if not self._keys:
            return model
        return model.model_validate_json(
            self._hidden(model.model_dump_json(by_alias=True, exclude_none=True))
        )


def _stale(error: MCPError) -> bool:
    """An HTTP server that was restarted no longer knows our session."""
    return "session" in str(error).lower()


def _bounded(result: types.CallToolResult) -> types.CallToolResult:
    """The structured part repeats the text, and is kept only where there is none."""
    content = list(result.content)
    if not content and result.structured_content is not None:
        content = [types.TextContent(text=json.dumps(result.structured_content, ensure_ascii=False))]
    room = _LONGEST_TEXT
    for number, part in enumerate(content):
        if isinstance(part, types.TextContent):
            if (over := len(part.text) - room) > 0:
                content[number] = types.TextContent(
                    text=f"{part.text[:room]}\n[{over:,} characters left out]"
                )
            room = max(0, -over)
    return types.CallToolResult(content=content, is_error=result.is_error)
