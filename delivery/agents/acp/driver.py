"""An ACP agent as a driver.

The client, bridge.py, runs in the sandbox as the agent's parent and prints our own events. So it is launched
and read like any other driver, and nothing that the agent says is acted on outside.
"""

import json
import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from typing import NamedTuple, get_args

from delivery.agents import encoding
from delivery.agents.acp.wire import Job
from delivery.agents.command import words
from delivery.agents.driver import BuiltIn, Launch, Reader, Turn
from delivery.agents.events import Event, Started
from delivery.agents.invocation import message
from delivery.agents.stream import JsonReader, Record
from delivery.core.errors import DeliveryError
from delivery.workspace.processes import module_command
from delivery.workspace.sandbox.policy import AgentFiles


class _Server(NamedTuple):
    command: str
    package: str = ""  # of the adapter, where the agent does not speak ACP itself
    mode: str | None = None
    read_only_mode: str | None = None
    model_is_option: bool = False  # rather than something to set in the session
    has_tools: bool = (
        False  # the plain driver's `serve` gives it the turn's, with a longer timeout than ACP can
    )


_SERVERS = {
    "codex-acp": _Server("codex-acp", "@agentclientprotocol/codex-acp", has_tools=True),
    # Its first mode, `auto`, has a second model judge each call, and would not ask us.
    "claude-acp": _Server("claude-agent-acp", "@agentclientprotocol/claude-agent-acp", mode="default"),
    # A session that it loads keeps its mode, whatever the default is now.
    "opencode-acp": _Server("opencode acp", read_only_mode="delivery-read-only", has_tools=True),
    "gemini-acp": _Server("gemini --acp", model_is_option=True),
}


class AcpAgent:
    def __init__(self, name: str, command: str | None, agent: BuiltIn | None) -> None:
        """`agent` is the plain driver of the same agent, which knows its files. The user's own has none."""
        setting = f"driver_{name.replace('-', '_')}_command"
        self.name, self._agent = name, agent
        self._server = _SERVERS.get(name, _Server(""))
        self._argv = words(command or self._server.command, setting)
        self.executable = self._argv[0]
        self.login_hint = agent.login_hint if agent else f"log {self.executable} in"
        self.reports_cost = bool(agent and agent.reports_cost)
        if command or not agent:
            self.install_hint = f"install {self.executable}, or correct {setting}"
        elif self._server.package:
            self.install_hint = shlex.join(("npm", "install", "-g", self._server.package))
        else:
            self.install_hint = agent.install_hint

    def launch(self, turn: Turn) -> Launch:
        served = self._agent.serve(turn, self._argv) if self._agent else Launch(self._argv)
        job = Job(
            *(message(turn), turn.conversation, turn.permissions, turn.read_only, turn.confined),
            model=None if self._server.model_is_option else turn.model,
            reasoning=turn.reasoning,
            mode=(turn.read_only and self._server.read_only_mode) or self._server.mode,
            tools=() if self._server.has_tools else turn.tools,
        )
        bridge = module_command("delivery.agents.acp.bridge", "acp", "pydantic")
        return Launch((*bridge, *served.argv), json.dumps(asdict(job)) + "\n", served.env, listens=True)

    def interactive(self, turn: Turn) -> Launch:
        if self._agent:
            return self._agent.interactive(turn)
        raise DeliveryError(
            f"The driver {self.name} is your own ACP agent, which has no interactive view here.",
            "Steer it with `delivery redirect`.",
        )

    def reader(self) -> Reader:
        return _Reader(os.path.basename(self.executable))  # noqa: PTH119

    def files(self, env: Mapping[str, str]) -> AgentFiles:
        # An adapter brings its own copy of the agent.
        return replace(self._agent.files(env), programs=()) if self._agent else AgentFiles()


class _Reader(JsonReader):
    id_pattern = r"[!-~]{1,200}"
    lost_pattern = r"(?!)"  # the bridge says so itself

    def __init__(self, executable: str) -> None:
        super().__init__()
        self.executable = executable

    def record(self, record: Record) -> Iterator[Event]:
        event: Event = encoding.decode(record, get_args(Event))
        yield from self.started(event.conversation) if isinstance(event, Started) else (event,)
