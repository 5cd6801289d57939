"""The user's own driver: any command that takes a prompt on stdin and edits its working directory."""

import shlex
from collections.abc import Iterable, Mapping

from delivery.agents.driver import Launch, Reader, Turn
from delivery.agents.events import Event, Text
from delivery.core.errors import DeliveryError
from delivery.workspace.sandbox.policy import AgentFiles


class OwnCommand:
    reports_cost = False

    def __init__(self, name: str, command: str) -> None:
        setting = f"driver_{name.replace('-', '_')}_command"
        self.name = name
        self._argv = words(command, setting)
        self.executable = self._argv[0]
        self.install_hint = f"install {self.executable}, or correct {setting}"
        self.login_hint = f"log {self.executable} in"

    def launch(self, turn: Turn) -> Launch:
        env = {
            "DELIVERY_INSTRUCTIONS": turn.instructions,
            "DELIVERY_MODEL": turn.model,
            "DELIVERY_REASONING": turn.reasoning,
            "DELIVERY_MCP_COMMAND": shlex.join(turn.tools) or None,
            "DELIVERY_READ_ONLY": "1" if turn.read_only else None,
        }
        return Launch(
            self._argv, turn.prompt, {key: value for key, value in env.items() if value is not None}
        )

    def interactive(self, turn: Turn) -> Launch:
        raise DeliveryError(
            f"The driver {self.name} is your own command, which has no interactive view.",
            "Steer it with `delivery redirect`.",
        )

    def reader(self) -> Reader:
        return _Lines()

    def files(self, env: Mapping[str, str]) -> AgentFiles:
        return AgentFiles()


class _Lines:
    def read(self, line: str) -> Iterable[Event]:
        return (Text(line),)

    def finish(self, exit_code: int) -> Iterable[Event]:
        # An exit code has no agreed meaning here, and the attempt is judged by git.
        return ()


def words(command: str, setting: str) -> tuple[str, ...]:
    try:
        found = shlex.split(command)
    except ValueError as error:
        raise DeliveryError(f"{setting} can't be split into words: {error}.", "Check its quotes.") from None
    if not found or not found[0]:
        raise DeliveryError(f"{setting} names no program.", "Give it a command, or remove it.")
    return tuple(found)
