"""An attempt's log, written for a person, in its file and its tmux pane alike."""

import os
import sys
import time
from collections import deque
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

from delivery.agents import events
from delivery.evidence.masking import mask
from delivery.evidence.terminal import plain

_SHOWN_RESULT_LINES = 12
_LONGEST_SHOWN_LINE = 4000
_LARGEST_FILE = 200 << 20


def _in_pane(text: str, style: str) -> None:
    with suppress(OSError):  # the pane may be gone
        os.write(sys.stdout.fileno(), f"\x1b[{style}m{text}\x1b[0m\n".encode(errors="replace"))


class Transcript:
    def __init__(
        self, log: Path, secrets: Collection[str], show: Callable[[str, str], None] = _in_pane
    ) -> None:
        """`show` is given each piece of the log, with its style as ANSI parameters."""
        self.secrets = secrets
        self._show = show
        self.tail: deque[str] = deque(maxlen=40)
        self._log = log.open("ab", buffering=0)
        self._raw = log.with_suffix(".jsonl").open("ab", buffering=0)
        self._in_key = False

    def close(self) -> None:
        self._log.close()
        self._raw.close()

    def clean(self, text: str) -> str:
        return mask(plain(text), self.secrets)

    def heading(self, text: str) -> None:
        self._write(f"== {time.strftime('%H:%M:%S')} {self.clean(text)}", style="1;36")
        self.tail.clear()

    def line(self, text: str, style: str = "") -> None:
        text = "\n".join(line[:_LONGEST_SHOWN_LINE] for line in self._clean_line(text).split("\n"))
        self.tail.extend(text.split("\n"))
        self._write(text, style)

    def raw(self, line: str) -> None:
        if self._raw.tell() < _LARGEST_FILE:
            self._raw.write(mask(line, self.secrets).encode(errors="replace") + b"\n")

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

    def _clean_line(self, text: str) -> str:
        """A private key comes a line at a time, and only its first line says what it is."""
        was_in_key = self._in_key
        if "PRIVATE KEY-----" in text:
            self._in_key = text.rfind("-----BEGIN") > text.rfind("-----END")
        elif was_in_key and " " not in text.strip():
            return "***"
        else:
            self._in_key = False
        return self.clean(text)

    def _short(self, text: str) -> str:
        lines = self.clean(text).strip().split("\n")
        cut = len(lines) - _SHOWN_RESULT_LINES
        return "\n".join([*lines[:_SHOWN_RESULT_LINES], *([f"... {cut} more lines"] if cut > 0 else [])])

    def _write(self, text: str, style: str) -> None:
        if self._log.tell() > _LARGEST_FILE and not text.startswith("== "):
            return
        self._log.write(text.encode(errors="replace") + b"\n")
        self._show(text, style)
