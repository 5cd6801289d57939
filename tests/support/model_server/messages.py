"""Anthropic's Messages API, as Claude Code uses it."""

import json
import time
from collections.abc import Iterator

from tests.support.model_server import wire
from tests.support.model_server.script import (
    Action,
    BadKey,
    Call,
    Failure,
    HttpError,
    Mcp,
    Plan,
    Request,
    Say,
    Shell,
    UnknownModel,
    UsageLimit,
    Write,
)
from tests.support.model_server.wire import Entry, Json, Response


def entries(body: Json) -> Iterator[Entry]:
    yield from (("other", text) for text in wire.texts(body.get("system")))
    for message in body["messages"]:
        content = message["content"]
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            yield _entry(message["role"], block)


def _entry(role: str, block: Json) -> Entry:
    if block["type"] == "tool_result":
        return "result", "\n".join(wire.texts(block.get("content")))
    text = block.get("text", json.dumps(block))
    return "user" if role == "user" and not text.startswith("<system-reminder>") else "other", text


def tools(body: Json) -> Iterator[str]:
    return (tool["name"] for tool in body.get("tools", []))


def call(action: Action, request: Request) -> Call:
    match action:
        case Shell(command):
            return Call("Bash", {"command": command})
        case Write(path, content):
            return Call("Write", {"file_path": path, "content": content})
        case Mcp(tool, arguments, server):
            return Call(f"mcp__{server}__{tool}", arguments)
        case Plan(steps):
            todos = [{"content": s, "activeForm": s, "status": wire.status(done)} for s, done in steps]
            return Call("TodoWrite", {"todos": todos})


def answer(reply: Say | Call, thinking: str, request: Request) -> Response:
    stop = "end_turn" if isinstance(reply, Say) else "tool_use"
    usage = {"input_tokens": wire.INPUT_TOKENS, "output_tokens": wire.OUTPUT_TOKENS}
    message = {"id": wire.new_id("msg"), "type": "message", "role": "assistant", "model": request.model}
    blocks = list(_blocks(reply, thinking))
    if not request.body.get("stream"):
        content = [block for block, _ in blocks]
        return wire.document(200, {**message, "content": content, "stop_reason": stop, "usage": usage})
    events: list[Json] = [{"type": "message_start", "message": {**message, "content": [], "usage": usage}}]
    for index, (block, deltas) in enumerate(blocks):
        empty = {key: type(value)() for key, value in block.items() if key in ("text", "thinking", "input")}
        events.append({"type": "content_block_start", "index": index, "content_block": {**block, **empty}})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage})
    return wire.stream([*events, {"type": "message_stop"}])


def _blocks(reply: Say | Call, thinking: str) -> Iterator[tuple[Json, list[Json]]]:
    if thinking:
        block: Json = {"type": "thinking", "thinking": thinking, "signature": "c2NyaXB0ZWQ="}
        yield block, [{"type": "thinking_delta", "thinking": thinking}]
    if isinstance(reply, Say):
        deltas = [{"type": "text_delta", "text": half} for half in wire.halves(reply.text)]
        yield {"type": "text", "text": reply.text}, deltas
    else:
        block = {"type": "tool_use", "id": wire.new_id("toolu"), "name": reply.tool, "input": reply.arguments}
        yield block, [{"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}]


def failure(failure: Failure, request: Request) -> Response:
    match failure:
        case BadKey():
            return _error(401, "authentication_error", "invalid x-api-key")
        case UnknownModel():
            return _error(404, "not_found_error", f"model: {request.model}")
        case UsageLimit(seconds):
            headers = {
                "retry-after": str(seconds),
                "anthropic-ratelimit-unified-status": "rejected",
                "anthropic-ratelimit-unified-reset": str(int(time.time()) + seconds),
                "anthropic-ratelimit-unified-representative-claim": "five_hour",
            }
            message = "This request would exceed your account's rate limit. Please try again later."
            return _error(429, "rate_limit_error", message, headers)
        case HttpError(status, message):
            return _error(status, "rate_limit_error" if status == 429 else "api_error", message)


def _error(status: int, kind: str, message: str, headers: dict[str, str] | None = None) -> Response:
    return wire.document(status, {"type": "error", "error": {"type": kind, "message": message}}, headers)
