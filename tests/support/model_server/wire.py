"""What the server needs from each vendor's format."""

import json
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from tests.support.model_server.script import Action, Call, Failure, Request, Say

Json = dict[str, Any]
Entry = tuple[Literal["user", "result", "other"], str]

INPUT_TOKENS = 100
OUTPUT_TOKENS = 20


@dataclass(frozen=True)
class Response:
    status: int
    body: str
    headers: Mapping[str, str] = field(default_factory=dict)


class Wire(Protocol):
    def entries(self, body: Json) -> Iterable[Entry]: ...

    def tools(self, body: Json) -> Iterable[str]: ...

    def call(self, action: Action, request: Request) -> Call: ...

    def answer(self, reply: Say | Call, thinking: str, request: Request) -> Response: ...

    def failure(self, failure: Failure, request: Request) -> Response: ...


def document(status: int, body: Json, headers: Mapping[str, str] | None = None) -> Response:
    return Response(status, json.dumps(body), {"content-type": "application/json", **(headers or {})})


def stream(events: Iterable[Json], end: str = "") -> Response:
    frames = (
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    )
    return Response(200, "".join(frames) + end, {"content-type": "text/event-stream"})


def texts(content: str | list[Json] | None) -> list[str]:
    """The text in a message's content, which is either a string or a list of parts."""
    if isinstance(content, str):
        return [content]
    return [part["text"] for part in content or [] if "text" in part]


def halves(text: str) -> tuple[str, str]:
    """Text is sent in two pieces, as a real model streams it."""
    return text[: len(text) // 2], text[len(text) // 2 :]


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:16]}"


def status(done: bool) -> str:
    return "completed" if done else "pending"
