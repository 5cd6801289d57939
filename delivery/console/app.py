"""The routes: the page, one call of an operation, and the stream."""

from typing import Any

import anyio
from pydantic import BaseModel, ValidationError
from pydantic_core import to_json
from sse_starlette import EventSourceResponse
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from delivery.console import calls, stream, worker
from delivery.console.guard import TICKET_PATH, Guard, Keys
from delivery.console.pages import Pages
from delivery.core.errors import DeliveryError, UsageError, complaint


class _Body(BaseModel):
    project: str = ""
    arguments: dict[str, Any] = {}
    feeds: dict[str, dict[str, Any]] = {}


def build(keys: Keys) -> ASGIApp:
    routes = [
        Route(TICKET_PATH, lambda _: JSONResponse(keys.token), methods=["POST"]),
        Route("/api/stream", _follow, methods=["POST"]),
        Route("/api/{name}", _call, methods=["POST"]),
        Route("/{name:path}", Pages().serve),
    ]
    handlers = dict.fromkeys((DeliveryError, OSError, Exception), _refuse)
    return Guard(Starlette(routes=routes, exception_handlers=handlers), keys)


async def _call(request: Request) -> Response:
    name, body = request.path_params["name"], await _body(request)
    if name not in calls.BRIEF | calls.DETACHED:
        raise UsageError(f"The console has no operation named {name[:80]!r}.")
    call = calls.call if name in calls.BRIEF else worker.call
    answer = await anyio.to_thread.run_sync(call, name, body.project, body.arguments, abandon_on_cancel=True)
    return Response(to_json(answer), media_type="application/json")


async def _follow(request: Request) -> Response:
    body = await _body(request)
    if unknown := body.feeds.keys() - calls.FEEDS.keys():
        raise UsageError(f"The console has no feed named {min(unknown)[:80]!r}.")
    return EventSourceResponse(stream.events(body.project, body.feeds), sep="\n")


async def _body(request: Request) -> _Body:
    try:
        return _Body.model_validate_json(await request.body())
    except ValidationError as error:
        raise UsageError(f"The request is malformed: {error.errors()[0]['msg']}.") from None


def _refuse(_: Request, error: Exception) -> Response:
    status = 400 if isinstance(error, UsageError) else 409 if isinstance(error, DeliveryError) else 500
    return JSONResponse({"error": complaint(error)}, status)
