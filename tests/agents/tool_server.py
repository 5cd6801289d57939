"""An MCP server whose one tool answers with its first argument. It is slow to start, as on a busy machine."""

import json
import sys
import time

time.sleep(1.5)
TOOL = {
    "name": "ask_word",
    "description": "Gives the word.",
    "inputSchema": {"type": "object", "properties": {}},
}
for line in sys.stdin:
    if "id" not in (request := json.loads(line)):
        continue
    result = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "words", "version": "1"},
        },
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": sys.argv[1]}]},
    }.get(request["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "No such method."}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
