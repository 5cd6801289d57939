"""One turn of a conversation, from the restore point to the list of files changed."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

from delivery.agents import events, registry
from delivery.agents.driver import Driver, Turn
from delivery.agents.events import Fault
from delivery.agents.hearing import Heard
from delivery.core.errors import DeliveryError
from delivery.core.names import title
from delivery.evidence.masking import secret_values
from delivery.runtime.direct import briefing
from delivery.runtime.direct.agent_process import AgentProcess
from delivery.runtime.direct.conversation import Conversation, Facts
from delivery.runtime.direct.entries import Asked, Ended, Entry, FileChange, Mode, Note, Status
from delivery.runtime.direct.order import Order, policy_for
from delivery.runtime.direct.places import state_folder
from delivery.runtime.direct.recorder import Recorder
from delivery.workspace.in_place.survey import survey

_LONGEST_ANSWER = 2000  # lines, from the user's own command, whose whole output is its answer


def take(
    conversation: Conversation,
    order: Order,
    on_event: Callable[[Entry], None],
    on_text: Callable[[str, str], None],
    stop: threading.Event,
) -> Ended:
    """Raises only before the turn has begun. After that, a failure is how it ended."""
    sandbox, changes = order.settings.sandbox, None
    with (
        conversation.held(),
        closing(Recorder(conversation, secret_values(order.env), on_event, on_text)) as recorder,
    ):
        log, heard = recorder.transcript, Heard(most_lines=_LONGEST_ANSWER)
        with ExitStack() as stack:
            if order.mode != Mode.PLAN or not sandbox:
                from delivery.runtime.direct.changes import tracked

                label = f"{order.mode} {conversation.name}: {log.clean(title(order.task))}"
                changes = stack.enter_context(
                    tracked(order.workdir, state_folder(order.env), label, confined=sandbox)
                )
            session = _begin(recorder, order)
            while changes and changes.notes:
                recorder.add(Note(changes.notes.pop(0)))
            try:
                controls = changes.controls if changes else survey(order.workdir).controls
                driver = registry.load(order.driver, order.settings.driver(order.driver).command)
                with policy_for(order, conversation.folder, driver, controls) as policy:
                    process = AgentProcess(
                        conversation, policy, sandbox, time.monotonic() + order.timeout, stop
                    )
                    status, error = _work(recorder, heard, order, session, driver, process)
            except (DeliveryError, OSError) as failure:
                status, error = Status.FAILED, str(failure)
        files: tuple[FileChange, ...] = changes.files if changes else ()
        for note in changes.notes if changes else ():
            recorder.add(Note(note))
        if order.mode == Mode.PLAN and files and status == Status.DONE:
            status = Status.FAILED
            error = "Files changed during a plan, which only the sandbox can prevent. Set sandbox=on."
        point = changes.restore_point if changes else None
        ended = Ended(status, heard.words, log.clean(error), files, point, time.time())
        recorder.add(ended)
        return ended


def _begin(recorder: Recorder, order: Order) -> str | None:
    """Returns the agent's session, if this agent has one for the conversation."""
    first = Facts(str(order.workdir), recorder.transcript.clean(title(order.task)), order.named)
    with recorder.conversation.changing(first) as facts:
        if facts.workdir != first.workdir:
            raise DeliveryError(f"The conversation {recorder.conversation.name} was just begun elsewhere.")
        if registry.agent_of(facts.driver) != registry.agent_of(order.driver):
            facts.session = None
        facts.driver, facts.model, facts.status, facts.turns = order.driver, order.model, "", facts.turns + 1
    recorder.add(Asked(order.task, order.mode, order.driver, order.model, time.time(), order.permissions))
    return facts.session


def _work(
    recorder: Recorder, heard: Heard, order: Order, session: str | None, driver: Driver, process: AgentProcess
) -> tuple[Status, str]:
    conversation, log = recorder.conversation, recorder.transcript

    def start(session: str | None) -> int | None:
        prompt = order.task if session else briefing.with_recap(order.task, conversation.exchanges())
        turn = Turn(
            *(prompt, briefing.INSTRUCTIONS[order.mode], order.workdir, conversation.folder / "scratch"),
            *(order.env, order.model, order.reasoning, session),
            read_only=order.mode == Mode.PLAN,
            confined=order.settings.sandbox,
            moved=False,
            team=order.mode == Mode.TEAMS,
            permissions=order.permissions,
            deltas=True,
        )
        run = partial(process.run, driver.launch(turn))
        return heard.listen(run, driver.reader(), on_raw=log.raw, on_event=recorder.add, clean=log.clean)

    code = None if process.is_due() else start(session)
    if session and heard.error and heard.error.fault == Fault.RESUME and not process.cut_short:
        recorder.add(Note("The agent could not resume its session, so it is told what was said before."))
        heard.error = None
        code = start(None)
    if process.cut_short == Status.TIMED_OUT:
        more = f"Go on with --conversation {conversation.name}, or give a longer --timeout."
        return Status.TIMED_OUT, f"{order.driver} timed out after {order.timeout:g} s. {more}"
    if process.cut_short:
        return Status.STOPPED, f"The run was stopped. Go on with --conversation {conversation.name}."
    if heard.error:
        return Status.FAILED, _explain(heard.error, driver)
    # There is no commit to judge the user's own command by, so here its exit code counts.
    if code and heard.result is None:
        return Status.FAILED, f"{order.driver} exited with code {code}. Its output is in {conversation.log}."
    return Status.DONE, ""


def _explain(error: events.Error, driver: Driver) -> str:
    message = " ".join(error.message.split())[:500].rstrip(".")
    return {
        Fault.LOGIN: f"{driver.name} is not logged in ({message}). Fix: {driver.login_hint}.",
        Fault.MODEL: f"{driver.name} rejects the model ({message}). Name another with --model.",
        Fault.USAGE_LIMIT: f"{driver.name} reached its usage limit ({message}). Wait, or use another --driver.",
        Fault.OUTAGE: f"{driver.name} could not reach its model ({message}). Try again.",
    }.get(error.fault, f"{driver.name} failed: {message}.")
