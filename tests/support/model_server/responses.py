"""OpenAI's Responses API, as Codex uses it."""

import json
from collections.abc import Iterator

from tests.support.model_server import openai_errors, wire
from tests.support.model_server.script import Action, Call, Mcp, Plan, Request, Say, Shell, Write
from tests.support.model_server.wire import Entry, Json, Response

failure = openai_errors.failure


def entries(body: Json) -> Iterator[Entry]:
    yield "other", body.get("instructions", "")
    for item in body["input"]:
        if item.get("type", "").endswith("_call_output"):
            yield "result", "\n".join(wire.texts(item["output"]))
        elif "content" in item:
            yield "user" if item.get("role") == "user" else "other", "\n".join(wire.texts(item["content"]))
        elif item.get("type") != "additional_tools":
            yield "other", json.dumps(item)


def tools(body: Json) -> Iterator[str]:
    extra = [
        tool for item in body["input"] if item.get("type") == "additional_tools" for tool in item["tools"]
    ]
    for tool in [*body.get("tools", []), *extra]:
        yield from (inner.get("name", inner["type"]) for inner in tool.get("tools", [tool]))


def call(action: Action, request: Request) -> Call:
    direct = _direct(action)
    if "exec" not in request.tools or direct.tool in request.tools:
        return direct
    # Newer models are offered one tool, which runs JavaScript that calls the others.
    return Call("exec", f"text(await tools.{direct.tool}({json.dumps(direct.arguments)}))")


def _direct(action: Action) -> Call:
    match action:
        case Shell(command):
            return Call("exec_command", {"cmd": command})
        case Write(path, content):
            added = "".join(f"+{line}\n" for line in content.splitlines())
            return Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch")
        case Mcp(tool, arguments, server):
            return Call(f"mcp__{server}__{tool}", arguments)
        case Plan(steps):
            return Call("update_plan", {"plan": [{"step": s, "status": wire.status(d)} for s, d in steps]})


def answer(reply: Say | Call, thinking: str, request: Request) -> Response:
    summary = [{"type": "summary_text", "text": thinking}]
    items = [{"type": "reasoning", "id": wire.new_id("rs"), "summary": summary}] if thinking else []
    usage = {
        "input_tokens": wire.INPUT_TOKENS,
        "output_tokens": wire.OUTPUT_TOKENS,
        "total_tokens": wire.INPUT_TOKENS + wire.OUTPUT_TOKENS,
    }
    response = {"id": wire.new_id("resp")}
    return wire.stream(
        [
            {"type": "response.created", "response": response},
            *({"type": "response.output_item.done", "item": item} for item in [*items, _item(reply)]),
            {"type": "response.completed", "response": {**response, "usage": usage}},
        ]
    )


def _item(reply: Say | Call) -> Json:
    if isinstance(reply, Say):
        content = [{"type": "output_text", "text": reply.text}]
        return {"type": "message", "id": wire.new_id("msg"), "role": "assistant", "content": content}
    named = {"call_id": wire.new_id("call"), "name": reply.tool}
    if isinstance(reply.arguments, str):
        return {"type": "custom_tool_call", **named, "input": reply.arguments}
    return {"type": "function_call", **named, "arguments": json.dumps(reply.arguments)}
