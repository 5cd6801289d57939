"""An attempt's log, written for a person, in its file and its tmux pane alike."""

import json
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from delivery.agents import events
from delivery.evidence.masking import KeyLines, mask
from delivery.evidence.terminal import plain
from delivery.workspace.capped_log import CappedLog

_SHOWN_RESULT_LINES = 12
_LONGEST_SHOWN_LINE = 4000


def _in_pane(text: str, style: str) -> None:
    with suppress(OSError):  # the pane may be gone
        os.write(sys.stdout.fileno(), f"\x1b[{style}m{text}\x1b[0m\n".encode(errors="replace"))


def _raw_remark(text: str) -> str:
    return json.dumps({"type": "delivery", "text": text})


class Transcript:
    def __init__(
        self,
        log: Path,
        secrets: Collection[str],
        show: Callable[[str, str], None] = _in_pane,
        *,
        new_turn: bool = False,
    ) -> None:
        """`show` is given each piece of the log, with its style as ANSI parameters.

        With `new_turn`, what the log holds already does not count towards its limit.
        """
        self.secrets = secrets
        self._show = show
        self.tail: deque[str] = deque(maxlen=40)
        self._files = [path.open("ab", buffering=0) for path in (log, log.with_suffix(".jsonl"))]
        used = [0 if new_turn else file.tell() for file in self._files]
        self._log = CappedLog(self._files[0], used=used[0])
        self._raw = CappedLog(self._files[1], used=used[1], remark=_raw_remark)
        self._keys, self._raw_keys = KeyLines(), KeyLines()

    def close(self) -> None:
        self._settle()
        for file in self._files:
            file.close()

    def clean(self, text: str) -> str:
        return mask(plain(text), self.secrets)

    def heading(self, text: str) -> None:
        self._settle()
        self._log.insist(text := f"== {time.strftime('%H:%M:%S')} {self.clean(text)}")
        self._show(text, "1;36")
        self.tail.clear()

    def line(self, text: str, style: str = "") -> None:
        lines = [line[:_LONGEST_SHOWN_LINE] for line in self.clean(self._keys.hide(text)).split("\n")]
        self.tail.extend(lines)
        if self._log.add(text := "\n".join(lines)):
            self._show(text, style)

    def raw(self, line: str) -> None:
        self._raw.add(mask(self._raw_keys.hide(line), self.secrets))

    def event(self, event: events.Event) -> None:
        match event:
            case events.Text(text):
                self.line(text)
            case events.Thinking(text):
                self.line(f"(thinking) {text}", "2;3")
            case events.ToolCall(name=name, input=given):
                self.line(f"> {name}: {self._short(given)}", "33")
            case events.ToolResult(output=output, ok=ok) if output.strip() or not ok:
                text = self._short(output) if ok else f"(failed) {self._short(output)}"
                self.line("\n".join(f"    {line}" for line in text.split("\n")), "2" if ok else "31")
            case events.Plan(steps):
                self.line("\n".join(f"[{'x' if done else ' '}] {step}" for step, done in steps), "36")
            case events.Error(message):
                self.line(f"error: {message}", "1;31")

    def _short(self, text: str) -> str:
        lines = self.clean(text).strip().split("\n")
        cut = len(lines) - _SHOWN_RESULT_LINES
        return "\n".join([*lines[:_SHOWN_RESULT_LINES], *([f"... {cut} more lines"] if cut > 0 else [])])

    def _settle(self) -> None:
        self._log.settle()
        self._raw.settle()
