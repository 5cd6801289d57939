"""Single files of ours, in a folder that a host shares with the user: the slash command, and a plugin."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from delivery.hosts.document import write_through
from delivery.hosts.folders import backup_name
from delivery.hosts.host import Condition

COMMAND = "delivery-channel"
_SUMMARY = "Create, join or leave a channel with your other agents"
_PROMPT = """\
The user typed this about delivery channels: {words}

Call the one tool of the `delivery` MCP server that it asks for, and say what it answered.

- `create CHANNEL ROLE [PURPOSE]`: channel_join, with create=true
- `join CHANNEL ROLE`: channel_join
- `leave`: channel_leave
- `status`, or nothing: channel_status. If you have no such tool, you are in no channel.

Ask for a channel or a role that is missing. After joining, follow the role that the answer gives you, if any.
"""


@dataclass(frozen=True)
class File:
    what: str
    path: Path
    text: str

    def condition(self) -> Condition:
        if not os.path.lexists(self.path):
            return Condition.MISSING
        return Condition.OK if self._found() == self.text.encode() else Condition.DIFFERS

    def install(self) -> Path | None:
        kept = self._set_aside_if_edited()
        write_through(self.path, self.text.encode(), new_mode=0o644)
        write_through(self._stamp, _digest(self.text.encode()), new_mode=0o644)
        return kept

    def is_ours(self) -> bool:
        return self._stamp.is_file() or self.condition() == Condition.OK

    def remove(self) -> Path | None:
        kept = self._set_aside_if_edited()
        self.path.unlink(missing_ok=True)
        self._stamp.unlink(missing_ok=True)
        return kept

    @property
    def _stamp(self) -> Path:
        """A digest of what we wrote, which tells an older version from an edit."""
        return self.path.with_name(f".{self.path.name}.installed")

    def _found(self) -> bytes:
        return self.path.read_bytes() if self.path.is_file() else b""

    def _set_aside_if_edited(self) -> Path | None:
        older = self._stamp.is_file() and self._stamp.read_bytes() == _digest(self._found())
        if older or self.condition() != Condition.DIFFERS:
            return None
        return self.path.rename(backup_name(self.path))


def markdown_command(folder: Path) -> File:
    text = f"---\ndescription: {_SUMMARY}\n---\n{_PROMPT.format(words='$ARGUMENTS')}"
    return File(f"command /{COMMAND}", folder / f"{COMMAND}.md", text)


def toml_command(folder: Path) -> File:
    text = f"description = '{_SUMMARY}'\nprompt = '''\n{_PROMPT.format(words='{{args}}')}'''\n"
    return File(f"command /{COMMAND}", folder / f"{COMMAND}.toml", text)


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
