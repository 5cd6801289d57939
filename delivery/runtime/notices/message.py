"""A message, with our words kept apart from outside text until a sender says how it shows them."""

import json
import re
from collections.abc import Collection
from dataclasses import asdict, dataclass, replace

from delivery.evidence.masking import mask
from delivery.evidence.terminal import plain

_LONGEST_TEXT = 600  # a whole message then fits in Discord's 2,000 characters
_LINK = re.compile(r"https?://[\w.:-]+/[\w./%-]*", re.ASCII)

Line = tuple[str, ...]  # our words, with a {} for each of the outside texts that follow


@dataclass(frozen=True)
class Message:
    lines: tuple[Line, ...]
    advice: tuple[Line, ...] = ()  # good only while the task stays as it was

    def late(self, status: str) -> "Message":
        return replace(self, advice=((f"Since then the task has moved on, to {status}.",),))

    def as_text(self) -> str:
        return "\n".join(ours.format(*theirs) for ours, *theirs in (*self.lines, *self.advice))

    def as_markdown(self) -> str:
        return "\n".join(ours.format(*map(_code, theirs)) for ours, *theirs in (*self.lines, *self.advice))

    def dump(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def load(text: str) -> "Message":
        return Message(**{name: tuple(map(tuple, lines)) for name, lines in json.loads(text).items()})


def tidy(text: str, secrets: Collection[str]) -> str:
    """Outside text as one short line. It is masked before it is cut, which could hide a secret's shape."""
    line = " ".join(mask(plain(text), secrets).encode(errors="replace").decode().split())
    half = _LONGEST_TEXT // 2
    return line if len(line) <= _LONGEST_TEXT else f"{line[:half]} ... {line[-half:]}"


def link(label: str, url: str) -> Line:
    return (f"{label}: {url}",) if _LINK.fullmatch(url) else (f"{label}: {{}}", url)


def _code(text: str) -> str:
    # Chat services disagree about longer fences, so no backtick stays inside.
    return "`{}`".format(text.replace("`", "'") or " ")
