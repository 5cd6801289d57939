"""One turn of an ACP session, as its client."""

import asyncio
import json
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema
from pydantic import ValidationError

from delivery import __version__
from delivery.agents import encoding
from delivery.agents.acp.updates import Translator
from delivery.agents.acp.wire import Job
from delivery.agents.events import Answer, Error, Event, Fault, Permission, Result, Started
from delivery.agents.faults import diagnose
from delivery.agents.stream import text

_AUTH_REQUIRED = -32000
_LOOKING = ("read", "search", "think")
# ACP has no field for a tool's server. These are the titles that Claude Code and Gemini give, and the usual name.
_TEAM_TOOL = r"team: [\w.-]+|[\w.-]+ \(team MCP Server\)|mcp__team__[\w.-]+"
_CUT_SHORT = {
    "cancelled": "The turn was cancelled.",
    "refusal": "The model refused to go on.",
    "max_tokens": "The model reached its limit of tokens.",
    "max_turn_requests": "The agent reached its limit of requests for one turn.",
}


class _FailedError(Exception):
    def __init__(self, message: str, fault: Fault = Fault.OTHER) -> None:
        self.error = Error(message, fault)


async def converse(agent: "subprocess.Popen[bytes]") -> bool:
    """False if the agent left in the middle, when its own last words say why."""
    loop, output = asyncio.get_running_loop(), asyncio.StreamReader()
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(output), agent.stdout)
    pipe, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), agent.stdin
    )
    client = _Client(Job(**json.loads(sys.stdin.readline())))
    connection = acp.connect_to_agent(
        cast(acp.Client, client), asyncio.StreamWriter(pipe, protocol, None, loop), output
    )

    def listen() -> None:
        for line in sys.stdin:
            asyncio.run_coroutine_threadsafe(client.obey(connection, json.loads(line)), loop)

    threading.Thread(target=listen, daemon=True).start()
    ending: list[Event] = []
    try:
        ending = [await client.turn(connection)]
    except _FailedError as failure:
        ending = [failure.error]
    except acp.RequestError as error:
        ending = [_diagnose(error)]
    except ValidationError as error:
        ending = [Error(f"Its answer is not valid ACP: {error}")]
    except ConnectionError:
        pass
    _print([*client.updates.flush(), *ending])
    with suppress(ConnectionError):
        await connection.close()
    pipe.close()
    return bool(ending)


class _Client:
    """It offers no file system or terminal, so the agent uses its own, in the sandbox."""

    def __init__(self, job: Job) -> None:
        self.job, self.updates = job, Translator()
        self._session: str | None = None  # set when the prompt goes out; a load replays the past before that
        self._cancelled = False
        self._waiting: dict[str, asyncio.Future[bool | None]] = {}

    async def turn(self, agent: acp.Agent) -> Result | Error:
        hello = await agent.initialize(
            acp.PROTOCOL_VERSION, client_info=schema.Implementation(name="delivery", version=__version__)
        )
        if hello.protocol_version != acp.PROTOCOL_VERSION:
            return Error(f"It speaks version {hello.protocol_version} of ACP, not {acp.PROTOCOL_VERSION}.")
        session, offer = await self._open(agent, hello)
        _print([Started(session)])
        await self._configure(agent, session, offer)
        if self._cancelled:
            return Error(_CUT_SHORT["cancelled"])
        self._session = session
        reply = await agent.prompt(
            session_id=session, prompt=[schema.TextContentBlock(type="text", text=self.job.prompt)]
        )
        _print(self.updates.flush())
        return (
            Result(self.updates.said)
            if reply.stop_reason == "end_turn"
            else Error(_CUT_SHORT[reply.stop_reason])
        )

    async def _open(self, agent: acp.Agent, hello: schema.InitializeResponse) -> tuple[str, Any]:
        cwd, earlier = os.environ.get("PWD") or str(Path.cwd()), self.job.conversation
        servers: list[Any] = []
        if tools := self.job.tools:
            servers.append(schema.McpServerStdio(name="team", command=tools[0], args=[*tools[1:]], env=[]))
        if earlier is None:
            new = await agent.new_session(cwd=cwd, mcp_servers=servers)
            return new.session_id, new
        if not (hello.agent_capabilities and hello.agent_capabilities.load_session):
            raise _FailedError("The agent can't load a session.", Fault.RESUME)
        try:
            return earlier, await agent.load_session(cwd=cwd, session_id=earlier, mcp_servers=servers)
        except acp.RequestError as error:
            # If the login is what's wrong, a new session will say so.
            raise _FailedError(_diagnose(error).message, Fault.RESUME) from None

    async def _configure(self, agent: acp.Agent, session: str, offer: Any) -> None:
        if self.job.mode:
            await agent.set_session_mode(session_id=session, mode_id=self.job.mode)
        options = {option.category: option.id for option in getattr(offer, "config_options", None) or ()}
        if self.job.model:
            if "model" not in options:
                raise _FailedError("The agent offers no choice of model over ACP.", Fault.MODEL)
            try:
                await agent.set_config_option(options["model"], session, self.job.model)
            except acp.RequestError as error:
                raise _FailedError(f"{self.job.model}: {_diagnose(error).message}", Fault.MODEL) from None
        if self.job.reasoning and "thought_level" in options:
            await agent.set_config_option(options["thought_level"], session, self.job.reasoning)

    async def obey(self, agent: acp.Agent, line: dict[str, Any]) -> None:
        if line.get("cancel"):
            self._cancelled = True
            if self._session:
                await agent.cancel(session_id=self._session)
        for id in list(self._waiting) if self._cancelled else [line["request"]]:
            if waiting := self._waiting.pop(id, None):
                waiting.set_result(line.get("allowed"))

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if session_id == self._session:
            _print(self.updates.update(update.model_dump(exclude_none=True)))

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        _print(self.updates.tool(tool_call.model_dump(exclude_none=True), asking=True))
        call, id = self.updates.call(tool_call.tool_call_id), os.urandom(4).hex()
        allowed = self._by_policy(call.name, tool_call.title or "")
        _print([Permission(id, call.name, call.input, waits=allowed is None)])
        if allowed is None:
            self._waiting[id] = asyncio.get_running_loop().create_future()
            allowed = await self._waiting[id]
        # "Always" would be written into the agent's settings, or the project's.
        kinds = ("allow_once",) if allowed else ("reject_once", "reject_always")
        chosen = next((option for kind in kinds for option in options if option.kind == kind), None)
        _print([Answer(id, bool(allowed and chosen))])
        if chosen is None or self._cancelled:
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen.option_id)
        return schema.RequestPermissionResponse(outcome=outcome)

    def _by_policy(self, kind: str, title: str) -> bool | None:
        """None leaves it to a person."""
        if self.job.tools and kind == "other" and re.fullmatch(_TEAM_TOOL, title):
            return not self._cancelled
        harmless = kind in _LOOKING or (self.job.confined and kind in ("execute", "fetch"))
        if self._cancelled or (self.job.read_only and not harmless):
            return False
        return {"allow": True, "deny": False}.get(self.job.permissions)


def _diagnose(error: acp.RequestError) -> Error:
    message = f"{error} {text(error.data)}".strip()
    if error.code == _AUTH_REQUIRED:
        return Error(message, Fault.LOGIN)
    return diagnose(
        message, error.code if 400 <= error.code < 600 else None
    )  # Gemini passes on the HTTP status


def _print(events: Iterable[Event]) -> None:
    for event in events:
        print(json.dumps(encoding.encode(event)), flush=True)
