"""The tools by which an agent that the user runs is a member of a channel, and who it is.

| Host | Whose a call is |
|---|---|
| Claude Code, Gemini | The hook that runs before the call says so, under the host's pid |
| OpenCode | One server has many sessions, so the plugin adds a ticket that works once |
| Codex | It is in the request's `_meta` |
| Any other | This server process's |
"""

import os
import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from delivery.core.errors import DeliveryError
from delivery.hosts import sessions
from delivery.hosts.sessions import TICKET as TICKET
from delivery.hosts.sessions import Session
from delivery.operations import channels, limits, linking
from delivery.operations.channels import Caller as Member
from delivery.operations.tools import answers, members
from delivery.operations.tools.tool import Tool
from delivery.runtime import project
from delivery.runtime.direct.places import require_workdir
from delivery.team.roles import Group

_HOSTS = ("claude-code", "codex", "gemini", "opencode", "openclaw")  # how their clients' names begin
_PUSHED = "Mail is brought to you between turns. To wait for some within a turn, call mail_receive."
_PULLED = "Nothing brings you mail: call mail_receive before you stop, with `wait` if you expect some."


class Connection:
    """One host's use of one server process."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder, self._pid, self._since = (
            folder,
            os.getppid(),
            time.time() - 2,
        )  # file times can be coarse
        self._own = linking.NAMELESS + secrets.token_hex(16)
        self._pin = os.environ.pop("DELIVERY_PIN", "")  # no task that we start may have it
        self._served: set[tuple[str, str]] = set()
        self._joined = False

    def session(
        self, client: str = "", meta: Mapping[str, Any] | None = None, ticket: object = None
    ) -> Session:
        host = next((name for name in _HOSTS if client.lower().startswith(name)), "")
        if ticket is not None:
            if found := sessions.announced(f"t{ticket}", once=True):
                return found
            raise DeliveryError(f"{TICKET} is not an argument.", "Call again without it.")
        if found := sessions.announced(self._pid, since=self._since):
            return found
        if host == "codex" and meta and (named := meta.get("sessionId") or meta.get("threadId")):
            turn = meta.get("x-codex-turn-metadata")
            if meta.get("threadId", named) != named:  # a subagent, with a server and maybe a model of its own
                return Session(host, str(named))
            found = Session(
                host, str(named), model=str(turn.get("model", "")) if isinstance(turn, dict) else ""
            )
        elif host == "claude-code":  # with its hooks off
            found = Session("claude", os.environ.get("CLAUDE_CODE_SESSION_ID") or self._own)
        else:
            found = Session(host or "".join(filter(str.isprintable, client))[:40] or "mcp", self._own)
        self._served.add((found.host, found.id))
        return found

    def tools(self, whose: Callable[[], Session]) -> dict[Group, list[Tool]]:
        """The first is `channel_join`."""

        def channel_join(
            channel: Annotated[str, "The channel's name."],
            role: Annotated[str, "Your name in it, such as builder or reviewer."],
            create: Annotated[bool, "Make the channel if there is none; you then lead it."] = False,
            purpose: Annotated[str, "With create: what it is for."] = "",
            folder: Annotated[Path | None, "The repository, only if you were not started in it."] = None,
        ) -> answers.Answer:
            """Create or join a channel, to work with the user's other running agents. Only when the user asks.
            You keep your model and permissions, and gain tools for mail, a work board and records."""
            session = whose()
            repo = self._repository(session, folder)
            arrival = linking.join(
                repo, session, self._pid, channel, role, create=create, purpose=purpose, pin=self._pin
            )
            self._joined = True
            return _welcome(arrival, session)

        found = {
            group: [members.bound(operation, lambda: self._member(whose())) for operation in operations]
            for group, operations in members.OPERATIONS.items()
        }
        found[Group.MAIL].insert(0, Tool(channel_join))
        return found

    def wants_all(self, client: str) -> bool:
        """Until a channel is in sight, `channel_join` is the only one of these tools worth a model's context."""
        if self._joined or self._pin or client.startswith("codex"):  # Codex never asks for the list again
            return True
        with suppress(DeliveryError, OSError):
            root = str(project.find(self._folder).root)
            return any(linking.member_at(link) for link in sessions.links() if link.repo == root)
        return False

    def close(self) -> None:
        """A host without hooks can't say that its session has ended, and nor can one that was killed."""
        sessions.announced(self._pid, once=True)
        mine = [link for link in sessions.links() if link.pid == self._pid]
        for link in mine:
            if not link.hooked and (link.host, link.session) in self._served:
                with suppress(DeliveryError, OSError):
                    linking.has_ended(link)
        if any(link.hooked for link in mine):
            linking.outlive(self._pid)

    def _member(self, session: Session) -> Member:
        link = sessions.link_of(session.host, session.id)
        member = link and linking.member_at(link)
        if not member and self._pin:
            member, link = channels.identify(self._repository(session, None), pin=self._pin), None
        if not member:
            cause = "This session is in no channel: it never joined, has left or was removed, or the channel is closed."
            raise DeliveryError(cause, "If the user wants you in one, call channel_join.")
        own = (session.host, session.id) in self._served
        if not link or (own and link.pid != self._pid):  # resumed, and no hook has said so
            linking.attach(member, session, self._pid)
        return member

    def _repository(self, session: Session, folder: Path | None) -> Path:
        """Starting an agent in a folder is leave to join a channel there. A chat's folder is nobody's choice."""
        home = None
        with suppress(DeliveryError):
            home = project.find(self._folder).root
        if not (home or folder):
            raise DeliveryError("This agent was not started in a git repository.", "Name one as `folder`.")
        with suppress(DeliveryError):
            chat = session.host == "openclaw" or limits.from_chat()
            if home and not chat and (not folder or project.find(limits.resolved(folder)).root == home):
                require_workdir(home, os.environ)
                return home
        return limits.require_allowed_repository(folder or home)


def _welcome(arrival: linking.Arrival, session: Session) -> str:
    where = arrival.channel
    others = [
        f"{each.role} ({each.activity or each.mode})" for each in where.members if each.role != where.you
    ]
    lead = any(each.lead for each in where.members if each.role == where.you)
    lines = [
        f"You are {where.you} in the channel {where.name}{', and lead it' if lead else ''}.",
        f"The others: {', '.join(others)}." if others else "Nobody else has joined yet.",
        f"Open items: {where.open_items}. Unread messages: {where.unread}.",
        _PUSHED if session.hooked else _PULLED,
    ]
    if arrival.brief:
        lines.append(f"\nYour role, from the team that the user chose:\n{arrival.brief}")
    return "\n".join(lines)
