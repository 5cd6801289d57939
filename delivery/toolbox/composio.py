"""A Composio Tool Router session: the user's own accounts, as one more server."""

import re
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Any

import httpx
from mcp import types
from mcp.client import Transport

from delivery.core.errors import DeliveryError
from delivery.toolbox.catalogue import SERVERS, Server
from delivery.toolbox.outside import Outside
from delivery.toolbox.source import Health, Tell

_LINK = re.compile(
    r'(?:redirect_url"\s*:\s*"|(?=https://connect\.composio\.dev/))(https?://[!#-&(*-\[\]-~]+)'
)


class Composio(Outside):
    def __init__(self, server: Server, env: Mapping[str, str], on_link: Callable[[str], None]) -> None:
        if server.url == SERVERS[server.name].url:
            server = replace(server, url=env.get("COMPOSIO_BASE_URL") or server.url)
        super().__init__(server, env)
        self._on_link = on_link
        self._links: deque[str] = deque(maxlen=10)

    def health(self) -> Health:
        return replace(super().health(), links=tuple(self._links))

    async def transport(self, stack: AsyncExitStack) -> Transport:
        base, headers = self.filled({"url": self.server.url})["url"], self.filled(self.server.headers)
        # The same user each time, so that an account stays connected.
        user = {"user_id": self.env.get("COMPOSIO_USER_ID") or "delivery"}
        async with httpx.AsyncClient(base_url=base, headers=headers, timeout=None) as api:
            reply = await api.post("/api/v3.1/tool_router/session", json=user)
        if not reply.is_success:
            fix = f"Check {self.key_names}." if reply.status_code in (401, 403) else "Try again later."
            raise DeliveryError(f"Composio opened no session (HTTP {reply.status_code}).", fix)
        try:
            url = httpx.URL(reply.json()["mcp"]["url"])
        except (ValueError, LookupError, TypeError):
            raise DeliveryError("Composio's session has no MCP address.") from None
        if url.scheme not in ("https", reply.url.scheme):
            raise DeliveryError("Composio's MCP address is not HTTPS, so the key is not sent there.")
        return await self.over_http(stack, str(url))

    async def call(self, tool: str, arguments: dict[str, Any], tell: Tell) -> types.CallToolResult:
        result = await super().call(tool, arguments, tell)
        # Other tools return mail and pages, whose links must not reach the user as ours.
        if tool.upper().endswith("_MANAGE_CONNECTIONS"):
            text = "\n".join(part.text for part in result.content if isinstance(part, types.TextContent))
            for link in _LINK.findall(text.replace("\\/", "/").replace("\\u0026", "&")):
                if link not in self._links:
                    self._links.append(link)
                    self._on_link(link)
        return result
