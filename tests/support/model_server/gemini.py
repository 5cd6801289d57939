"""Google's generateContent API, as Gemini CLI uses it."""

import json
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

_RPC = "type.googleapis.com/google.rpc"


def entries(body: Json) -> Iterator[Entry]:
    yield from (("other", text) for text in wire.texts(body.get("systemInstruction", {}).get("parts")))
    for content in body["contents"]:
        for part in content["parts"]:
            if "functionResponse" in part:
                yield "result", "\n".join(map(str, part["functionResponse"]["response"].values()))
            else:
                yield "user" if content["role"] == "user" else "other", part.get("text", json.dumps(part))


def tools(body: Json) -> Iterator[str]:
    return (f["name"] for tool in body.get("tools", []) for f in tool.get("functionDeclarations", []))


def call(action: Action, request: Request) -> Call:
    match action:
        case Shell(command):
            return Call("run_shell_command", {"command": command})
        case Write(path, content):
            return Call("write_file", {"file_path": path, "content": content})
        case Mcp(tool, arguments, server):
            return Call(f"mcp_{server}_{tool}", arguments)
        case Plan(steps):
            todos = [{"description": step, "status": wire.status(done)} for step, done in steps]
            return Call("write_todos", {"todos": todos})


def answer(reply: Say | Call, thinking: str, request: Request) -> Response:
    parts: list[Json] = [{"text": thinking, "thought": True}] if thinking else []
    if isinstance(reply, Say):
        parts += [{"text": half} for half in wire.halves(reply.text)]
    else:
        parts.append({"functionCall": {"name": reply.tool, "args": reply.arguments}})
    if not request.body["stream"]:
        return wire.document(200, _chunk(parts, last=True))
    return wire.stream(_chunk([part], last=part is parts[-1]) for part in parts)


def _chunk(parts: list[Json], *, last: bool) -> Json:
    candidate = {"content": {"role": "model", "parts": parts}}
    if not last:
        return {"candidates": [candidate]}
    usage = {
        "promptTokenCount": wire.INPUT_TOKENS,
        "candidatesTokenCount": wire.OUTPUT_TOKENS,
        "totalTokenCount": wire.INPUT_TOKENS + wire.OUTPUT_TOKENS,
    }
    return {"candidates": [{**candidate, "finishReason": "STOP"}], "usageMetadata": usage}


def failure(failure: Failure, request: Request) -> Response:
    match failure:
        case BadKey():
            # Google answers a bad key with 400, not 401.
            info = {"@type": f"{_RPC}.ErrorInfo", "reason": "API_KEY_INVALID", "domain": "googleapis.com"}
            return _error(400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key.", info)
        case UnknownModel():
            return _error(404, "NOT_FOUND", f"models/{request.model} is not found for API version v1beta.")
        case UsageLimit():
            violations = [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]
            quota = {"@type": f"{_RPC}.QuotaFailure", "violations": violations}
            return _error(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota.", quota)
        case HttpError(status, message):
            return _error(status, "RESOURCE_EXHAUSTED" if status == 429 else "INTERNAL", message)


def _error(code: int, status: str, message: str, *details: Json) -> Response:
    error = {"code": code, "message": message, "status": status, "details": list(details)}
    return wire.document(code, {"error": error})
