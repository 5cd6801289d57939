"""Somebody's own ACP agent, which can't load a session. It asks leave to run its prompt's last line."""

import json
import subprocess
import sys


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, /, **fields):
    send(method="session/update", params={"sessionId": "s1", "update": {"sessionUpdate": kind, **fields}})


def prompt(text):
    command = text.splitlines()[-1]
    if command == "crash":
        sys.exit("The agent fell over.")
    call = {"toolCallId": "t1", "title": "Run", "kind": "execute", "rawInput": {"command": command}}
    options = [
        {"optionId": kind, "name": kind, "kind": kind}
        for kind in ("allow_always", "allow_once", "reject_once")
    ]
    update("tool_call", **call)
    send(
        id="ask",
        method="session/request_permission",
        params={"sessionId": "s1", "toolCall": call, "options": options},
    )
    reply = json.loads(sys.stdin.readline())
    if reply.get("method") == "session/cancel":
        return {"stopReason": "cancelled"}
    allowed = reply["result"]["outcome"]["optionId"] == "allow_once"
    output = subprocess.getoutput(command) if allowed else "Refused."
    update("tool_call_update", toolCallId="t1", status="completed" if allowed else "failed", rawOutput=output)
    for chunk in ("I heard of ", str(text.count("<user>")), " earlier turns."):
        update("agent_message_chunk", content={"type": "text", "text": chunk})
    return {"stopReason": "end_turn"}


if __name__ == "__main__":
    print("A banner, which is not JSON.", flush=True)
    for request in map(json.loads, sys.stdin):
        match request.get("method"):
            case "initialize":
                send(id=request["id"], result={"protocolVersion": 1})
            case "session/new":
                send(id=request["id"], result={"sessionId": "s1"})
            case "session/prompt":
                send(id=request["id"], result=prompt(request["params"]["prompt"][0]["text"]))
