"""`delivery mcp` under an agent that we started ourselves, with a copy of the user's settings.

It has no tools. A server that just exited would have its host report a failure, and the library takes a
second to import, so the few answers are written out here.
"""

import json
import sys
from contextlib import suppress
from typing import Any

from delivery import __version__
from delivery.core import sizes


def serve() -> None:
    while line := sys.stdin.buffer.readline(sizes.REQUEST.most + 1):
        sizes.REQUEST.require(len(line), "The request")
        with suppress(ValueError, LookupError, TypeError):  # a notification has no id
            request = json.loads(line)
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **_answer(request)}), flush=True)


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    match request["method"]:
        case "initialize":
            return {
                "result": {
                    "protocolVersion": request["params"]["protocolVersion"],
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": "delivery", "version": __version__},
                }
            }
        case "tools/list":
            return {"result": {"tools": []}}
        case "ping":
            return {"result": {}}
    return {"error": {"code": -32601, "message": "Method not found"}}
