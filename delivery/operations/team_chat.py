"""A team's run as one turn of a conversation."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace

from delivery.agents.events import ToolCall, ToolResult
from delivery.core.errors import DeliveryError
from delivery.core.names import title
from delivery.evidence.masking import secret_values
from delivery.operations import reports, teams
from delivery.operations.halting import require_going
from delivery.runtime import project
from delivery.runtime.direct import briefing
from delivery.runtime.direct.agent_process import STOP
from delivery.runtime.direct.conversation import Conversation, Facts
from delivery.runtime.direct.entries import Asked, Ended, Mode, Note, Status
from delivery.runtime.direct.recorder import Recorder

_TOOL = "team"  # the turn's one tool call, whose id is the team's task


def take(conversation: Conversation, request: teams.TeamRun, began: Callable[[], None]) -> None:
    """The message starts a team, or goes to the one that the last turn left unfinished."""
    text, stop, facts = request.task or "", threading.Event(), conversation.facts()
    require_going(where := project.find(request.workdir))
    if facts and facts.workdir != str(where.root):
        raise DeliveryError(
            f"A team works on all of {where.root}, and this chat is in {facts.workdir}.", "Start a new chat."
        )
    with (
        conversation.held(),
        closing(
            Recorder(conversation, secret_values(os.environ), lambda _: None, lambda *_: None)
        ) as recorder,
    ):
        log, task = recorder.transcript, ""
        if (earlier := _unfinished(conversation)) and reports.records(where, earlier)[0][
            "status"
        ] != "merged":
            request = replace(request, resume=earlier)
        elif exchanges := conversation.exchanges():
            request = replace(request, task=f"{text}\n\n{briefing.recap(exchanges)}")

        def on_start(name: str) -> None:
            nonlocal task
            task, started = name, reports.records(where, name)[0]
            with conversation.changing(Facts(str(where.root), log.clean(title(text)), named=True)) as facts:
                facts.driver, facts.model, facts.status = started["driver"], started["model"], ""
                facts.session, facts.turns = None, facts.turns + 1  # so the next agent is told of this turn
            recorder.add(Asked(text, Mode.TEAMS, facts.driver, facts.model, time.time()))
            recorder.add(ToolCall(name, _TOOL, text))
            threading.Thread(target=_await_stop, args=(conversation, stop), daemon=True).start()
            began()

        try:
            done = teams.run(
                request, lambda line: recorder.add(Note(line)), limited=False, on_start=on_start, stop=stop
            )
            ended = Ended(
                Status(done.status), done.text, done.error, done.files, done.restore_point, time.time()
            )
        except (DeliveryError, OSError) as error:
            if not task:
                raise
            ended = Ended(Status.FAILED, "", log.clean(str(error)), (), None, time.time())
        finally:
            stop.set()
        recorder.add(ToolResult(task, ended.error or ended.text, ended.status == Status.DONE))
        recorder.add(ended)


def _unfinished(conversation: Conversation) -> str | None:
    task, mode = None, None
    for _, entry in conversation.entries():
        match entry:
            case Asked():
                task, mode = None, entry.mode
            case Ended(status=Status.DONE):
                task = None
            case ToolCall() if (mode, entry.name) == (Mode.TEAMS, _TOOL):
                task = entry.id
    return task


def _await_stop(conversation: Conversation, stop: threading.Event) -> None:
    while not stop.wait(0.1):
        with suppress(OSError):
            if STOP in conversation.collect():
                stop.set()
