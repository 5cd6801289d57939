"""The process in the sandbox. One JSON line in for its set-up; then one in and one out for each request."""

import asyncio
import json
import logging
import sys
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from delivery.core.errors import DeliveryError
from delivery.toolbox.catalogue import LanguageServer

if TYPE_CHECKING:
    from delivery.toolbox.code.intelligence import Intelligence


class Worker:
    def __init__(self, top: str, servers: list[dict[str, Any]]) -> None:
        self._root, self._top = Path.cwd(), Path(top)
        self._servers = [LanguageServer(**each) for each in servers]

    @cached_property
    def intelligence(self) -> "Intelligence":
        from delivery.toolbox.code.intelligence import Intelligence

        return Intelligence(self._root, self._top, self._servers)

    async def answer(self, job: str, arguments: dict[str, Any]) -> Any:
        if job not in ("search", "rewrite"):
            return await getattr(self.intelligence, job)(**arguments)
        from delivery.toolbox.code.structure import Search

        replacement = arguments.pop("replacement", "")
        search = Search(self._root, self._top, **arguments)
        return search.matches() if job == "search" else search.rewritten(replacement)


async def main() -> None:
    logging.disable()
    worker = Worker(**json.loads(sys.stdin.readline()))
    while line := await asyncio.to_thread(sys.stdin.readline):
        try:
            reply = await worker.answer(**json.loads(line))
        except (DeliveryError, OSError) as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)
    if "intelligence" in vars(worker):
        worker.intelligence.stop()


if __name__ == "__main__":
    asyncio.run(main())
