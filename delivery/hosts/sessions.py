"""What a host's hooks and our MCP server tell each other about its sessions, in small files.

Every prompt of every session may come here, so this imports next to nothing.
"""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

LINKS = (
    ".openclaw/delivery/linked"  # in the home, where no sandbox looks. A file for each session in a channel
)
CALLS = ".openclaw/delivery/calls"  # whose the next tool call is
TICKET = "_ticket"  # how OpenCode's plugin names a file in CALLS
TEAM_TOOLS = "(channel|mail|board|record)_"


class Session(NamedTuple):
    host: str
    id: str
    hooked: bool = False  # a hook or the plugin reports on it, and brings it its mail
    model: str = ""


class Link(NamedTuple):
    """It only says where to look. Membership is in that repository's database."""

    host: str
    session: str
    repo: str
    pid: int  # of the host that last ran it; 0 once it has ended
    hooked: bool
    claim: str = ""  # mail that the host was given, and that the model may not have seen yet
    pushed: str = ""  # the text of that mail
    cleared_in: int = 0  # the host's pid, between a /clear and the start of the session that follows

    def save(self) -> None:
        _write(_link_file(self.host, self.session), self)

    def remove(self) -> None:
        _link_file(self.host, self.session).unlink(missing_ok=True)


def link_of(host: str, session: str) -> Link | None:
    return _read_link(_link_file(host, session))


def links() -> Iterator[Link]:
    return filter(None, map(_read_link, (Path.home() / LINKS).glob("[!.]*")))


def announce(pid: int, session: Session) -> None:
    """The host with this pid is about to call a tool for this session."""
    _write(Path.home() / CALLS / str(pid), session)


def announced(name: object, *, since: float = 0, once: bool = False) -> Session | None:
    """`name` is a host's pid or a ticket. What is older than `since` was left by another process."""
    if not (str(name).isascii() and str(name).isalnum()):
        return None
    file = Path.home() / CALLS / str(name)
    with suppress(OSError, ValueError, TypeError):
        found = Session(*json.loads(file.read_bytes())) if file.stat().st_mtime >= since else None
        if once:
            file.unlink()
        return found
    return None


def _link_file(host: str, session: str) -> Path:
    name = "".join(c if c.isascii() and (c.isalnum() or c in "-_") else "%" for c in f"{host}-{session}")
    return Path.home() / LINKS / name[:200]


def _read_link(file: Path) -> Link | None:
    with suppress(OSError, ValueError, TypeError):
        return Link(*json.loads(file.read_bytes()))
    return None


def _write(file: Path, fields: Link | Session) -> None:
    for folder in (file.parents[2], file.parents[1], file.parent):
        folder.mkdir(0o700, exist_ok=True)
    draft = file.with_name(f".{os.urandom(8).hex()}")
    draft.write_text(json.dumps(fields))
    draft.replace(file)
