"""The relay between a bound OpenCode session and the inbox. OpenCode's plugin starts it, and they talk in JSON lines.

In: `idle`, `busy`, `asks` and `ended`, as `event`. Out: `prompt`, `abort` and `warn`.
"""

import json
import sys
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from delivery.chat import commands
from delivery.chat.wording import phrase
from delivery.core.errors import DeliveryError
from delivery.operations.messaging import accounts, inbox, replies
from delivery.operations.messaging.inbox import Taken

_TICK_SECONDS = 0.2


class _Relay:
    def __init__(self, conversation: str) -> None:
        self._conversation, self._idle = conversation, False
        self._events = SimpleQueue[dict[str, Any] | None]()
        self._warned = set[str]()
        threading.Thread(target=self._read, daemon=True).start()

    def serve(self) -> None:
        while inbox.is_bound(self._conversation):
            self._warn()
            if not self._next() and self._idle:
                with inbox.taking(self._conversation) as taken:
                    if taken:
                        inbox.settle(taken.message, self._carry_out(taken))

    def _carry_out(self, taken: Taken) -> str:
        message, aborted = taken.message, False
        try:
            inbox.require_runnable(taken.account)
        except DeliveryError as error:
            return phrase("failed", error)
        _say(prompt=commands.tagged(taken.account, message), mode=taken.account.mode)
        replies.say(message, phrase("started"))
        while (event := self._next()).get("event") != "ended":
            if event.get("event") == "asks":
                replies.say(message, phrase("needs_terminal", event["text"]))
            if not aborted and (aborted := inbox.get(message.id).stop):
                _say(abort=True)
        if aborted or event.get("aborted"):
            return phrase("stopped")
        if event.get("error"):
            return phrase("failed", event["error"])
        return f"{phrase('finished')}\n{event.get('text', '')}".strip()

    def _warn(self) -> None:
        ours = [each for each in accounts.status("whatsapp") if each.conversation == self._conversation]
        problems = {
            f"{each.account}: {each.problem}" for each in ours if each.problem and each.state != "connecting"
        }
        for problem in problems - self._warned:
            _say(warn=problem)
        self._warned = problems

    def _next(self) -> dict[str, Any]:
        try:
            event = self._events.get(timeout=_TICK_SECONDS)
        except Empty:
            return {}
        if event is None:
            raise EOFError
        self._idle = {"idle": True, "busy": False}.get(event["event"], self._idle)
        return event

    def _read(self) -> None:
        for line in sys.stdin.buffer:
            self._events.put(json.loads(line))
        self._events.put(None)


def relay(conversation: str) -> None:
    """Until no account is bound to the session, or OpenCode ends."""
    with suppress(BlockingIOError, EOFError), inbox.listening(conversation):
        for each in accounts.status("whatsapp"):
            if each.conversation == conversation:  # the machine may have been restarted
                with suppress(DeliveryError):  # which the session is then warned of
                    accounts.start("whatsapp", each.account)
        _Relay(conversation).serve()


def _say(**fields: object) -> None:
    print(json.dumps(fields), flush=True)
