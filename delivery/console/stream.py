"""One stream of server-sent events for all the feeds that a page follows."""

import time
from collections.abc import AsyncIterator, Mapping
from typing import Any

import anyio
from pydantic_core import to_json

from delivery.console import calls
from delivery.core.errors import complaint
from delivery.operations.feeds import Feed

_GLANCE_SECONDS = 0.05
_RETRY_SECONDS = 2


class _Followed:
    def __init__(self, name: str, project: str, arguments: Mapping[str, Any]) -> None:
        self.name, self._project, self._arguments = name, project, arguments
        self.feed: Feed | None = None
        self._stamp: object = None
        self._retry_at: float | None = 0
        self._sent = ""

    def is_due(self) -> bool:
        if self._retry_at is not None:
            return time.monotonic() >= self._retry_at
        return self.feed is not None and self.feed.stamp() != self._stamp

    def news(self) -> str | None:
        try:
            self.feed = feed = self.feed or calls.call(calls.FEEDS[self.name], self._project, self._arguments)
            self._stamp, self._retry_at = feed.stamp(), None  # first, so that no change is missed
            text = to_json({"feed": self.name, "data": feed.read()}).decode()
        except Exception as error:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            text = to_json({"feed": self.name, "error": complaint(error)}).decode()
        is_new, self._sent = text != self._sent, text
        return text if is_new else None


async def events(project: str, wanted: Mapping[str, Mapping[str, Any]]) -> AsyncIterator[str]:
    followed = [_Followed(name, project, arguments) for name, arguments in wanted.items()]
    try:
        while True:
            for each in followed:
                if each.is_due() and (text := await anyio.to_thread.run_sync(each.news)):
                    yield text
            await anyio.sleep(_GLANCE_SECONDS)
    finally:
        for each in followed:
            if each.feed:
                each.feed.close()
