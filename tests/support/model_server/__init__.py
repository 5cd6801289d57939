"""A scripted model on loopback that the four real agent CLIs can talk to.

    def script(request: Request) -> Reply:
        if request.step > 0:
            return Say("Done.")
        return Shell("echo fixed > a.txt" if "RETRY_CONTEXT" in request.prompt else "echo broken > a.txt")

    with ModelServer(script) as server:
        agent = real_agents.configure("codex", home, server.url)
        ...
        assert "expected fixed" in server.requests[-1].prompt

`steps(Shell(...), Say(...))` is the script that answers every user message in the same way, and
`server.script` can be replaced at any time. `server.wait_for(test)` blocks until a request passes `test`.

Replies: Shell, Write, Plan, Mcp and Call use a tool; Say ends the turn; Think comes before another reply; Hang
never answers; BadKey, UnknownModel, UsageLimit and HttpError fail in each vendor's own format.
"""

from tests.support.model_server.script import (
    BadKey,
    Call,
    Hang,
    HttpError,
    Mcp,
    Plan,
    Reply,
    Request,
    Say,
    Script,
    Shell,
    Think,
    UnknownModel,
    UsageLimit,
    Write,
    steps,
)
from tests.support.model_server.server import ModelServer

__all__ = [
    "BadKey",
    "Call",
    "Hang",
    "HttpError",
    "Mcp",
    "ModelServer",
    "Plan",
    "Reply",
    "Request",
    "Say",
    "Script",
    "Shell",
    "Think",
    "UnknownModel",
    "UsageLimit",
    "Write",
    "steps",
]
