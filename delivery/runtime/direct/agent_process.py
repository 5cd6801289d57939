"""One start of an agent in the user's folder: run it, pass on answers, and stop it when it is time."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from queue import SimpleQueue
from typing import IO

from delivery.agents.acp import wire
from delivery.agents.driver import Launch
from delivery.agents.hearing import OnLine
from delivery.runtime.direct.conversation import Conversation
from delivery.runtime.direct.entries import Status
from delivery.workspace import processes
from delivery.workspace.sandbox.launch import confined
from delivery.workspace.sandbox.policy import Policy

STOP, ANSWER, YES = "stop", "answer-", "yes"  # the words in a conversation's inbox
_SECONDS_TO_CANCEL = 5


class _OverError(Exception):
    pass


@dataclass
class AgentProcess:
    conversation: Conversation
    policy: Policy
    sandbox: bool
    deadline: float
    stop: threading.Event
    cut_short: Status | None = None

    def run(self, launch: Launch, on_line: OnLine) -> int | None:
        """The exit code, or None if we had to end it."""
        policy = replace(self.policy, env={**self.policy.env, **launch.env})
        lines: SimpleQueue[str] = SimpleQueue()
        patience = 0.0

        def on_tick(_quiet: float) -> None:
            nonlocal patience
            for name, word in self.conversation.collect().items():
                if name == STOP:
                    self.stop.set()
                else:
                    lines.put(wire.answer(name.removeprefix(ANSWER), word == YES))
            if not self.cut_short and self.is_due() and launch.listens:
                lines.put(wire.CANCEL)
                patience = time.monotonic() + _SECONDS_TO_CANCEL
            if self.cut_short and time.monotonic() > patience:
                raise _OverError

        with suppress(_OverError), ExitStack() as stack:
            command = stack.enter_context(confined(policy, launch.argv, enabled=self.sandbox))
            lines.put(launch.stdin)
            return processes.supervise(
                command if self.sandbox else processes.kept(command),
                policy.workdir,
                on_line=on_line,
                on_tick=on_tick,
                stdin=stack.enter_context(_fed(lines)) if launch.listens else launch.stdin,
                alone=False,  # a server runs several turns at once
            )
        return None

    def is_due(self) -> bool:
        if self.stop.is_set():
            self.cut_short = Status.STOPPED
        elif time.monotonic() > self.deadline:
            self.cut_short = Status.TIMED_OUT
        return self.cut_short is not None


@contextmanager
def _fed(lines: SimpleQueue[str]) -> Iterator[IO[bytes]]:
    """A pipe that a thread fills, so that an agent which does not read can't hold up the timeout."""
    reading, writing = os.pipe()

    def feed() -> None:
        with suppress(BrokenPipeError), os.fdopen(writing, "wb") as pipe:
            for line in iter(lines.get, ""):
                pipe.write(line.encode())
                pipe.flush()

    threading.Thread(target=feed, daemon=True).start()
    try:
        with os.fdopen(reading, "rb") as pipe:
            yield pipe
    finally:
        lines.put("")
