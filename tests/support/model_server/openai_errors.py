"""The failures that OpenAI's two APIs share."""

import time

from tests.support.model_server import wire
from tests.support.model_server.script import BadKey, Failure, HttpError, Request, UnknownModel, UsageLimit
from tests.support.model_server.wire import Response


def failure(failure: Failure, request: Request) -> Response:
    match failure:
        case BadKey():
            return _invalid(401, "invalid_api_key", "Incorrect API key provided.")
        case UnknownModel():
            message = f"The model `{request.model}` does not exist or you do not have access to it."
            return _invalid(404, "model_not_found", message)
        case UsageLimit(seconds):
            error = {
                "type": "usage_limit_reached",
                "message": "The usage limit has been reached",
                "resets_at": int(time.time()) + seconds,
                "resets_in_seconds": seconds,
            }
            return wire.document(429, {"error": error}, {"retry-after": str(seconds)})
        case HttpError(status, message):
            soon = {"retry-after-ms": "50"}  # without it, OpenCode takes 75 s to give up
            return wire.document(status, {"error": {"type": "server_error", "message": message}}, soon)


def _invalid(status: int, code: str, message: str) -> Response:
    error = {"type": "invalid_request_error", "code": code, "message": message}
    return wire.document(status, {"error": error})
