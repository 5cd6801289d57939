"""Our hooks in the settings of Claude Code or Gemini, which have one layout. The user's own stay."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from delivery.core.errors import DeliveryError
from delivery.hosts.document import Document
from delivery.hosts.entries import Entry
from delivery.hosts.sessions import LINKS

_END = (
    '"$PPID" 2>/dev/null || cat >/dev/null'  # a missing command must neither fail nor leave the event unread
)


@dataclass(frozen=True)
class Hooks(Entry):
    path: Path
    host: str
    program: Sequence[str]
    events: Mapping[str, str]  # each with its matcher, if any
    before_tool: str  # the event that must run even before the first channel is joined
    more: Mapping[str, str] = field(default_factory=dict)  # what else each hook has
    what: str = "hooks"

    def is_ours(self) -> bool:
        document = Document(self.path)
        return any(any(self._ours(document, event)) for event in self.events)

    def remove(self) -> None:
        document = Document(self.path)
        for event in self.events:
            self._take_out(document, event)
        document.save()
        if self.path.read_bytes() == b"{}\n" and not self.path.is_symlink():  # as we made it
            self.path.unlink()

    def _edited(self) -> Document:
        document = Document(self.path)
        for event, matcher in self.events.items():
            if not isinstance(document.get(("hooks", event)), list | None):
                raise DeliveryError(f"{self.path}: hooks.{event} is not a list.", "Correct it.")
            command = self._command(event)
            found = [
                (group.get("matcher", ""), hook["command"]) for _, group, hook in self._ours(document, event)
            ]
            if found != [(matcher, command)]:
                self._take_out(document, event)
                group = ({"matcher": matcher} if matcher else {}) | {
                    "hooks": [{"type": "command", "command": command, **self.more}]
                }
                document.set(("hooks", event), [*(document.get(("hooks", event)) or []), group])
        return document

    def _command(self, event: str) -> str:
        """Someone who has never joined a channel pays for a shell, and not for Python."""
        guard = "" if event == self.before_tool else f"[ -d ~/{LINKS} ] && "
        return f"{guard}{shlex.join(self.program)} hook {self.host} {_END}"

    def _ours(self, document: Document, event: str) -> Iterator[tuple[tuple[str | int, ...], Any, Any]]:
        """Where each is, its group, and itself."""
        for outer, group in enumerate(_tables(document.get(("hooks", event)))):
            hooks = _tables(group.get("hooks"))
            for inner, hook in enumerate(hooks):
                if f' hook {self.host} "$PPID"' in str(hook.get("command")):
                    yield ("hooks", event, outer, *(("hooks", inner) if hooks[1:] else ())), group, hook

    def _take_out(self, document: Document, event: str) -> None:
        while found := next(self._ours(document, event), None):
            document.delete(found[0])


def _tables(found: Any) -> list[dict[str, Any]]:
    return [each if isinstance(each, dict) else {} for each in found] if isinstance(found, list) else []
