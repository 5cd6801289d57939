"""The agent's part of a run."""

import re
from collections import deque
from dataclasses import asdict, dataclass, field
from pathlib import Path

from delivery.agents import events, registry
from delivery.agents.driver import Turn
from delivery.agents.events import Fault
from delivery.agents.hearing import Heard, OnLine
from delivery.core.observation import Ending, Outcome
from delivery.runtime.steps import OverdueError, Steps

_LONGEST_SUMMARY = 8000
_LONGEST_VERDICT = 200_000
_ENDINGS = {
    Fault.LOGIN: Ending.LOGIN,
    Fault.MODEL: Ending.MODEL,
    Fault.USAGE_LIMIT: Ending.USAGE_LIMIT,
    Fault.OUTAGE: Ending.OUTAGE,
    Fault.OVER_BUDGET: Ending.OVER_BUDGET,
}
_MARKED_QUESTION = re.compile(r"^[ \t*_`>#]*QUESTION[*_`]*:[*_`]*\s*(.+)", re.MULTILINE | re.DOTALL)
_ASKING = re.compile(
    r"[?\uff1f][\s*_)\"']*(?:[\[(][\w/ ]{1,30}[\])])?[\s:>]*$|[\[(]y(?:es)?/no?[\])][\s:]*$", re.I
)


class _OverBudgetError(Exception):
    pass


@dataclass
class Said(Heard):
    """What came of the turn. Only git says whether the work is done."""

    trouble: Outcome | None = None  # set if the agent did not get to finish
    texts: deque[str] = field(default_factory=lambda: deque(maxlen=1000))  # a verdict may take many lines

    @property
    def marked_question(self) -> str:
        found = _MARKED_QUESTION.search(self.words)
        return " ".join(found[1].split())[:1000] if found else ""

    @property
    def question(self) -> str:
        last = self.words.rpartition("\n")[2][-1000:]
        return self.marked_question or (last.strip() if _ASKING.search(last) else "")


def take_turn(steps: Steps, prompt: str, instructions: str) -> Said:
    order = steps.order
    step, doing = ("review", "reviews it") if order.review else ("agent", "is at work")
    steps.begin(step, f"Attempt {order.attempt} of {order.task_id}: {order.driver} {doing}")
    steps.report.conversation, steps.report.counters = order.conversation, dict(order.counters)
    said = _run(steps, prompt, instructions, order.conversation)
    if said.error and said.error.fault == Fault.RESUME:
        steps.transcript.heading("The conversation could not be resumed; starting a new one")
        steps.report.conversation, steps.report.counters = None, {}
        said = _run(steps, prompt, instructions, None)
    steps.report.summary = said.words[-_LONGEST_SUMMARY:]
    return said


def _run(steps: Steps, prompt: str, instructions: str, conversation: str | None) -> Said:
    if not steps.order.member:
        return _listen(steps, prompt, instructions, conversation, ())
    from delivery.runtime.teams.tool_socket import serving

    with serving(steps) as tools:
        return _listen(steps, prompt, instructions, conversation, tools)


def _listen(
    steps: Steps, prompt: str, instructions: str, conversation: str | None, tools: tuple[str, ...]
) -> Said:
    order, worktree, said = steps.order, steps.worktree, Said()
    driver = registry.load(order.driver, order.driver_command)
    turn = Turn(
        prompt,
        instructions,
        worktree.path,
        worktree.scratch,
        steps.env,
        order.model,
        order.reasoning,
        conversation,
        read_only=order.read_only,
        confined=worktree.access.enabled,
        tools=tools,
        cost_left=order.cost_left,
    )
    launch, reader, before = driver.launch(turn), driver.reader(), dict(steps.report.counters)
    argv = [_located(launch.argv[0], worktree.path, Path(order.root)), *launch.argv[1:]]

    def run(on_line: OnLine) -> int:
        return steps.run(
            argv,
            on_line,
            stdin=launch.stdin,
            env=launch.env,
            agent=driver.files(steps.env),
            user_command=order.driver_command,
        )

    try:
        steps.report.exit_code = said.listen(
            run,
            reader,
            on_raw=steps.transcript.raw,
            on_event=lambda event: _record(steps, said, event, before),
            clean=steps.transcript.clean,
        )
    except OverdueError as overdue:
        said.trouble = _overdue(steps, said, overdue)
    except _OverBudgetError:
        said.trouble = Outcome(Ending.OVER_BUDGET, "The agent was stopped at max_cost_usd.")
    if said.error and not said.trouble:
        said.trouble = _failed(steps, said.error, driver.login_hint)
    return said


def _located(program: str, worktree: Path, root: Path) -> str:
    """A relative program that git does not track is only in the user's checkout."""
    return str(root / program) if "/" in program and not (worktree / program).exists() else program


def _record(steps: Steps, said: Said, event: events.Event, before: dict[str, float]) -> None:
    report = steps.report
    steps.transcript.event(event)
    match event:
        case events.Started(conversation):
            report.conversation = conversation
            steps.files.write(report)
        case events.Text(text) if steps.order.review:
            said.texts.append(steps.transcript.clean(text)[-_LONGEST_VERDICT:])
        # Only once it goes on working: a turn that has ended is paid for, and worth having.
        case events.ToolCall() if steps.order.cost_left is not None:
            if report.usage.get("cost_usd", 0) >= steps.order.cost_left:
                raise _OverBudgetError
        case events.Error(fault=Fault.OVER_BUDGET):
            # Counted as any less, the task would be resumed and stopped for ever.
            report.usage["cost_usd"] = max(report.usage.get("cost_usd", 0), steps.order.cost_left or 0)
        case events.Usage():
            totals = {name: value for name, value in asdict(event).items() if isinstance(value, int | float)}
            report.counters |= {name: totals[name] for name in event.cumulative if name in totals}
            for name, total in totals.items():
                earlier = before.get(name, 0) if name in event.cumulative else 0
                report.usage[name] = total - earlier if total >= earlier else total
            steps.files.write(report)


def _overdue(steps: Steps, said: Said, overdue: OverdueError) -> Outcome | None:
    if said.result is not None:
        return None  # it had finished, and only failed to exit
    evidence = "\n".join(steps.transcript.tail)
    if overdue.ending == Ending.TIMED_OUT:
        return Outcome(Ending.TIMED_OUT, f"The agent timed out after {overdue.minutes}.", evidence)
    last = said.words.rpartition("\n")[2][-300:]
    reason = f"The agent stalled: no output or changed file for {overdue.minutes}."
    return Outcome(
        Ending.STALLED,
        f"{reason} Its last output: {last}" if last else reason,
        evidence,
        question=said.question,
    )


def _failed(steps: Steps, error: events.Error, login_hint: str) -> Outcome:
    order = steps.order
    message = " ".join(steps.transcript.clean(error.message).split())[:500].rstrip(".")
    retry = f"delivery retry {order.task_id}"
    reason = {
        Fault.LOGIN: f"{order.driver} is not logged in ({message}). Fix: {login_hint}; then `{retry}`.",
        Fault.MODEL: f"{order.driver} rejects the model ({message}). Run `{retry} --model NAME`.",
        Fault.USAGE_LIMIT: f"{order.driver} reached its usage limit ({message}).",
        Fault.OUTAGE: f"{order.driver} could not reach its model ({message}).",
        Fault.OVER_BUDGET: "The agent stopped at max_cost_usd.",
    }.get(error.fault, f"{order.driver} failed: {message}.")
    evidence = "\n".join(steps.transcript.tail)
    return Outcome(
        _ENDINGS.get(error.fault, Ending.AGENT_FAILED), reason, evidence, resets_at=error.resets_at
    )
