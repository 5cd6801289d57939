"""Following one turn of an agent to its ending, for an attempt and a direct run alike."""

from collections.abc import Callable
from dataclasses import dataclass, field

from delivery.agents.driver import Reader
from delivery.agents.events import Delta, Error, Event, Fault, Result, Text, ToolCall

_LONGEST_LINE = 8000
_KILLED = (128 + 9, 128 + 15)
_LEAVING = (Fault.OTHER, Fault.OVER_BUDGET)  # after these the agent saves its conversation and exits

OnLine = Callable[[str], None]


class _FaultError(Exception):
    """The agent can't recover from this, and some would go on trying for minutes."""


@dataclass
class Heard:
    """How the turn has gone so far. It holds even if `listen` is cut short."""

    result: str | None = None
    error: Error | None = None
    lines: list[str] = field(default_factory=list)  # its last lines of text
    most_lines: int = 20

    @property
    def words(self) -> str:
        return (self.result or "\n".join(self.lines)).strip()

    def listen(
        self,
        run: Callable[[OnLine], int | None],
        reader: Reader,
        *,
        on_raw: OnLine,
        on_event: Callable[[Event], None],
        clean: Callable[[str], str],
    ) -> int | None:
        """`run` starts the agent and hands over its lines. The exit code is None if we ended it."""

        def hear(event: Event) -> None:
            on_event(event)
            self._take(event, clean)

        def on_line(line: str) -> None:
            known, events = self.error, list(reader.read(line))
            if not any(isinstance(event, Delta) for event in events):  # a piece of a secret can't be masked
                on_raw(line)
            for event in events:
                hear(event)
            if self.error is not known and self.error and self.error.fault not in _LEAVING:
                raise _FaultError

        try:
            code = run(on_line)
        except _FaultError:
            return None
        if code is None:
            return None
        for event in reader.finish(code):
            hear(event)
        if not self.error and (code < 0 or code in _KILLED):
            self.error = Error(f"It was killed by signal {abs(code) % 128}.")
        return code

    def _take(self, event: Event, clean: Callable[[str], str]) -> None:
        match event:
            case Text(text) if text.strip():
                self.lines = [*self.lines, clean(text[-_LONGEST_LINE:])][-self.most_lines :]
            case ToolCall():
                self.lines = []  # whatever it asked before, it has gone on
            case Result(text):
                self.result, self.error = clean(text), None
            case Error():
                self.error = event
