"""What the readers of JSON lines share: they bear any input, and every run gets one ending."""

import json
import re
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from delivery.agents.events import Error, Event, Fault, Plan, Result, Started, ToolCall
from delivery.agents.faults import diagnose
from delivery.agents.invocation import LOST

Record = dict[str, Any]

_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
_COLOUR = r"\x1b\[[0-9;]*m"
_TAIL_LINES = 10
_TAIL_WIDTH = 400
_MAIN_ARGUMENTS = ("command", "file_path", "filePath", "pattern", "url", "query")


class JsonReader(ABC):
    executable: str
    id_pattern: str  # a conversation's id
    lost_pattern: str  # what the CLI prints when it can't resume

    def __init__(self) -> None:
        self.conversation: str | None = None
        self._ending: Result | Error | None = None
        self._tail: deque[str] = deque(maxlen=_TAIL_LINES)

    @abstractmethod
    def record(self, record: Record) -> Iterator[Event]:
        """The events in one JSON line. It may raise on a shape that it doesn't expect."""

    def plain(self, line: str) -> Iterable[Event]:
        """The events in any other line."""
        if text := re.sub(_COLOUR, "", line[:_TAIL_WIDTH]).strip():
            self._tail.append(text)
        return ()

    def exited(self, exit_code: int) -> Iterable[Event]:
        """Whatever was held back until the end."""
        return ()

    def read(self, line: str) -> Iterable[Event]:
        events: list[Event] = []
        with suppress(*_MALFORMED):
            record = _parse(line)
            for event in self.plain(line) if record is None else self.record(record):
                events.append(event)
        return self._admit(events)

    def finish(self, exit_code: int) -> Iterable[Event]:
        events = self._admit(self.exited(exit_code))
        return events if self._ending else [*events, *self._admit([self._death(exit_code)])]

    def started(self, conversation: str) -> Iterator[Started]:
        if self.conversation is None and re.fullmatch(self.id_pattern, conversation):
            self.conversation = conversation
            yield Started(conversation)

    def last_words(self, exit_code: int) -> str:
        how = f"was ended by signal {-exit_code}" if exit_code < 0 else f"exited with code {exit_code}"
        return "\n".join([f"{self.executable} {how} before it finished its turn.", *self._tail])

    def _death(self, exit_code: int) -> Error:
        message = self.last_words(exit_code)
        # Once the conversation runs, stderr can quote a tool's output, which says nothing about the agent.
        if self.conversation is not None:
            return Error(message)
        if LOST in self._tail or re.search(self.lost_pattern, message):
            return Error(message, Fault.RESUME)
        return Error(message, diagnose("\n".join(self._tail)).fault)

    def _admit(self, events: Iterable[Event]) -> list[Event]:
        """The first error stands: what follows it is the same failure, told again."""
        admitted = []
        for event in events:
            if isinstance(event, Result | Error):
                if isinstance(self._ending, Error):
                    continue
                self._ending = event
            admitted.append(event)
        return admitted


def _parse(line: str) -> Record | None:
    with suppress(ValueError, RecursionError):
        if line.startswith("{") and "type" in (record := json.loads(line)):
            return dict(record)
    return None


def text(value: object) -> str:
    """Any JSON value as text that can be printed and stored."""
    if isinstance(value, list) and all(isinstance(block, dict) for block in value):
        return "\n".join(text(block["text"]) for block in value if "text" in block)
    if not isinstance(value, str):
        value = "" if value is None else json.dumps(value, ensure_ascii=False)
    # A CLI that cuts a string in the middle of an emoji leaves half a surrogate pair.
    return value.encode(errors="replace").decode()


def count(counters: Record, *names: str) -> int:
    return sum(int(counters.get(name) or 0) for name in names)


def tool_call(id: object, name: object, arguments: object) -> ToolCall:
    """The input is the command or path where the tool has one, and otherwise its arguments as JSON."""
    if isinstance(arguments, dict):
        arguments = next((arguments[key] for key in _MAIN_ARGUMENTS if key in arguments), arguments)
    return ToolCall(text(id), text(name), text(arguments))


def plan(todos: Iterable[Record], title: str) -> Plan:
    return Plan(tuple((text(todo[title]), todo.get("status") == "completed") for todo in todos))
