"""OpenAI's Chat Completions API, as OpenCode uses it."""

import json
from collections.abc import Iterator

from tests.support.model_server import openai_errors, wire
from tests.support.model_server.script import Action, Call, Mcp, Plan, Request, Say, Shell, Write
from tests.support.model_server.wire import Entry, Json, Response

failure = openai_errors.failure


def entries(body: Json) -> Iterator[Entry]:
    for message in body["messages"]:
        text = "\n".join(wire.texts(message.get("content")))
        if message["role"] == "tool":
            yield "result", text
        elif message["role"] == "user":
            yield "user", text
        else:
            yield "other", text + "".join(json.dumps(call) for call in message.get("tool_calls", []))


def tools(body: Json) -> Iterator[str]:
    return (tool["function"]["name"] for tool in body.get("tools", []))


def call(action: Action, request: Request) -> Call:
    match action:
        case Shell(command):
            return Call("bash", {"command": command, "description": "Scripted command"})
        case Write(path, content):
            return Call("write", {"filePath": path, "content": content})
        case Mcp(tool, arguments, server):
            return Call(f"{server}_{tool}", arguments)
        case Plan(steps):
            todos = [{"content": s, "status": wire.status(done), "priority": "high"} for s, done in steps]
            return Call("todowrite", {"todos": todos})


def answer(reply: Say | Call, thinking: str, request: Request) -> Response:
    deltas: list[Json] = [{"role": "assistant", **({"reasoning_content": thinking} if thinking else {})}]
    if isinstance(reply, Say):
        deltas += [{"content": half} for half in wire.halves(reply.text)]
    else:
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        deltas.append({"tool_calls": [{"index": 0, "id": wire.new_id("call"), "function": function}]})
    chunk = {"id": wire.new_id("chat"), "object": "chat.completion.chunk", "model": request.model}
    last = {"index": 0, "delta": {}, "finish_reason": "stop" if isinstance(reply, Say) else "tool_calls"}
    usage = {"prompt_tokens": wire.INPUT_TOKENS, "completion_tokens": wire.OUTPUT_TOKENS}
    chunks = [{**chunk, "choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    return wire.stream([*chunks, {**chunk, "choices": [last], "usage": usage}], end="data: [DONE]\n\n")
