"""A person's chat with an agent in a project: turns with attachments, and following them as they run."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pydantic import Base64Bytes

from delivery.agents import encoding
from delivery.agents.events import Delta, Text, ToolCall, ToolResult
from delivery.core import names, sizes
from delivery.core.cutting import counted
from delivery.core.errors import DeliveryError
from delivery.operations import conversations, direct, texts
from delivery.operations.feeds import Feed, Sampled, file_stamp
from delivery.runtime import project, settings_sources
from delivery.runtime.direct.conversation import Conversation
from delivery.runtime.direct.entries import Asked, Entry
from delivery.runtime.project import Project
from delivery.workspace.files import remove_tree

_MOST_FILES = 10
_LONGEST_SHOWN = 20_000  # of a tool's input or output
_STREAM_OVER_ACP = ("codex", "opencode")  # their own commands print a message only once it is whole


@dataclass(frozen=True)
class Attachment:
    name: str
    content: Base64Bytes


def send(
    repo: Path,
    text: str,
    began: Callable[[str], None],
    name: str | None = None,
    mode: Literal["plan", "exec", "teams"] = "plan",
    driver: str = "auto",
    model: str | None = None,
    ask: bool = False,
    files: Sequence[Attachment] = (),
) -> None:
    """Take a whole turn. `began` is told the conversation's name once the message is on its record."""
    texts.require(text, "message")
    where = project.find(repo)
    conversation = Conversation.at(name or names.suggest(text, os.urandom(3).hex()), os.environ)
    timeout = settings_sources.load(where, os.environ).attempt_timeout_minutes * 60
    if mode == "teams":
        from delivery.operations import team_chat, teams

        if files:
            raise DeliveryError("A team can't be given attachments.", "Put them in the project's folder.")
        run = teams.TeamRun(text, where.root, driver, model or None, timeout)
        return team_chat.take(conversation, run, lambda: began(conversation.name))
    folder = _save(conversation, files) if files else None
    listed = "".join(f"\n- {path}" for path in sorted(folder.iterdir())) if folder else ""
    request = direct.DirectRun(
        mode,
        f"{text}\n\nAttached files:{listed}" if listed else text,
        None if name else where.root,
        driver,
        model or None,
        timeout=timeout,
        conversation=conversation.name,
        acp=driver in _STREAM_OVER_ACP,
        permissions="ask" if ask else "allow",
    )
    try:
        direct.run(
            request, lambda e: began(conversation.name) if isinstance(e, Asked) else None, limited=False
        )
    except DeliveryError:
        if folder:
            remove_tree(folder if conversation.facts() else conversation.folder)
        raise


def make_task(repo: Path, name: str, addition: str | None = None, from_here: bool = False) -> object:
    """Spawn a task that carries out what the conversation arrived at, with the same agent."""
    from delivery.operations import orders, spawning

    prompt, _ = conversations.as_task(name, addition or None, limited=False)
    last = conversations.summary(name, limited=False)
    asked = orders.NewTask(prompt, driver=last.driver, model=last.model, from_here=from_here)
    return spawning.spawn(repo, [asked])[0]


def _save(conversation: Conversation, files: Sequence[Attachment]) -> Path:
    """In a new folder, because the agent may have left links in the old ones."""
    if len(files) > _MOST_FILES:
        raise DeliveryError(f"A message takes {_MOST_FILES} files at most.", sizes.UPLOAD.fix)
    sizes.UPLOAD.require(sum(len(file.content) for file in files), "What is attached")
    with conversation.held():
        (scratch := conversation.folder / "scratch").mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix="attached-", dir=scratch))
        for file in files:
            name = "".join(c if c.isprintable() and c != "/" else "_" for c in file.name[-60:])
            path = folder / (name if name.strip(".") else "file")
            while path.exists():
                path = path.with_name(f"_{path.name}")
            path.write_bytes(file.content)
    return folder


class Chats(Feed):
    """The conversations in a project's folder, latest first, each with its requests that wait."""

    def __init__(self, where: Project) -> None:
        self._root, self._running = where.root, list[Conversation]()
        self._stamp = Sampled(self._look)

    def stamp(self) -> object:
        return self._stamp()

    def read(self) -> object:
        found = [c for c in conversations.listed(limited=False) if Path(c.workdir).is_relative_to(self._root)]
        self._running = [Conversation.at(each.name, os.environ) for each in found if each.status == "running"]
        asks = {each.name: conversations.waiting(each.name, limited=False) for each in self._running}
        return [{**vars(each), "asks": asks.get(each.name, [])} for each in found]

    def _look(self) -> object:
        folders = [file_stamp(each.folder) for each in Conversation.all(os.environ)]
        return folders, [(each.running, file_stamp(each.folder / "events.jsonl")) for each in self._running]


class Chat(Feed):
    """One conversation's record from a cursor on."""

    def __init__(self, name: str, after: int = 0) -> None:
        self._conversation, self._after = Conversation.at(name, os.environ), after
        folder = self._conversation.folder
        self._files = [folder / "events.jsonl", folder / "facts.json"]
        self._running = True

    def stamp(self) -> object:
        # A turn that begins writes to the record, so the lock is only looked at for one that may have died.
        return [*map(file_stamp, self._files)], self._running and self._conversation.running

    def read(self) -> object:
        conversation = self._conversation
        summary = conversations.summary(conversation.name, limited=False)
        found = list(conversation.entries(self._after))
        self._running, self._after = summary.status == "running", found[-1][0] if found else self._after
        whole = max((cursor for cursor, entry in found if isinstance(entry, Text)), default=0)
        entries = [
            {**encoding.encode(_shown(entry)), "cursor": cursor}
            for cursor, entry in found
            if cursor > whole
            or not isinstance(entry, Delta)  # pieces are of no use once their message is there
        ]
        return {"summary": summary, "entries": entries}


def _shown(entry: Entry) -> Entry:

    if isinstance(entry, ToolCall):
        return replace(entry, input=counted(entry.input, _LONGEST_SHOWN, "\n"))
    if isinstance(entry, ToolResult):
        return replace(entry, output=counted(entry.output, _LONGEST_SHOWN, "\n"))
    return entry
