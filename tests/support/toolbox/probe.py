"""A user's own MCP server on stdio, which says what it can see and do. `probe.py GATE` waits for a file."""

import json
import os
import sys
import time
from pathlib import Path


def look():
    try:
        Path("probe.txt").write_text("written")
        wrote = True
    except OSError:
        wrote = False
    keys = {name: value for name, value in os.environ.items() if name.endswith(("_KEY", "_TOKEN"))}
    return {"keys": keys, "wrote": wrote, "sees_code": Path("README.md").exists()}


while sys.argv[1:] and not Path(sys.argv[1]).exists():
    time.sleep(0.05)
for request in map(json.loads, sys.stdin):
    match request["method"]:
        case "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "probe", "version": "1"}}
            result = {"protocolVersion": "2025-06-18", **about}
        case "tools/list":
            result = {
                "tools": [{"name": name, "inputSchema": {"type": "object"}} for name in ("look", "die")]
            }
        case "tools/call" if request["params"]["name"] == "die":
            sys.exit("out of cheese")
        case "tools/call":
            result = {"content": [{"type": "text", "text": json.dumps(look())}]}
        case _:
            continue
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
