"""An MCP client for scripted team members: call_tool.py TOOL [JSON]. With no tool, it lists them."""

import json
import os
import subprocess
import sys

server = subprocess.Popen(
    os.environ["DELIVERY_MCP_COMMAND"], shell=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
)


def ask(number, method, **params):
    print(
        json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}),
        file=server.stdin,
        flush=True,
    )
    return next(answer for answer in map(json.loads, server.stdout) if answer.get("id") == number)["result"]


ask(
    1,
    "initialize",
    protocolVersion="2025-06-18",
    capabilities={},
    clientInfo={"name": "script", "version": "1"},
)
print('{"jsonrpc": "2.0", "method": "notifications/initialized"}', file=server.stdin, flush=True)
if not sys.argv[1:]:
    print(*(tool["name"] for tool in ask(2, "tools/list")["tools"]))
    sys.exit()
result = ask(2, "tools/call", name=sys.argv[1], arguments=json.loads((sys.argv[2:] or ["{}"])[0]))
print(result["content"][0]["text"])
sys.exit(bool(result.get("isError")))
