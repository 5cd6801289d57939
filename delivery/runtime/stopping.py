"""Ending a run from outside, or clearing up after one that died: it gets an outcome, and its work is kept."""

from contextlib import ExitStack
from pathlib import Path

from delivery.core.errors import DeliveryError, UnavailableError
from delivery.core.observation import Ending, Outcome
from delivery.core.states import FINISHED
from delivery.core.task import Hold
from delivery.runtime.context import Context
from delivery.runtime.run_files import Report
from delivery.workspace import processes, saving, staging
from delivery.workspace.files import is_locked, locked
from delivery.workspace.worktree import Worktree

_TRIES = 4


def stop(context: Context) -> None:
    files = context.run_files
    if context.task.away:
        from delivery.cluster import sending

        sending.recall(context)
        return
    with ExitStack() as stack:
        _take_lock(context, stack)
        report = context.report() or Report()
        processes.end(report.family)
        if report.outcome is None:
            report.outcome = _salvage(context, report)
            files.write(report)


def _take_lock(context: Context, stack: ExitStack) -> None:
    lock = context.run_files.lock
    for _ in range(_TRIES):
        report = context.report()
        # With an outcome the runner is leaving by itself, and may be this very process.
        if report and not report.outcome and is_locked(lock):
            processes.end(processes.birth_of(report.pid))
        try:
            stack.enter_context(locked(lock, timeout=0.5))
        except BlockingIOError:
            continue
        return
    raise UnavailableError("The runner has not ended yet.")


def _salvage(context: Context, report: Report) -> Outcome:
    task, files = context.task, context.run_files
    worktree, commit = Worktree.load(Path(context.row.worktree_path or "")), None
    crash = report.crash
    if worktree and report.pid:
        try:
            if report.step in ("set-up", "check"):
                staging.set_aside(context.git, worktree)
            commit = report.finished_commit or saving.save_unfinished(context.git, worktree)
        except DeliveryError as error:
            crash = f"The work could not be committed, and stays in {worktree.path}. {error}"
    heard = files.read_order().corrections if files.order.exists() else 0
    asked = task.hold == Hold.TAKEN_OVER or heard < task.corrections or task.status in FINISHED
    asked = asked or task.paused_run == task.run
    if crash:
        ending, reason = Ending.BROKEN, context.masked(crash)
    elif asked:
        ending, reason = Ending.INTERRUPTED, "It was stopped on request."
    elif report.disk_was_full:
        ending, reason = Ending.DISK_FULL, "The disk was full. The work so far was kept."
    elif not report.pid:
        ending, reason = Ending.UNSTARTED, "The runner never started. If that goes on, run `delivery doctor`."
    else:
        ending = Ending.INTERRUPTED
        reason = "The attempt was lost: its runner or tmux session ended. Its work was kept."
    return Outcome(
        ending,
        reason,
        commit=commit,
        finished=commit is not None and commit == report.finished_commit,
        corrections=heard,
        cost_usd=report.usage.get("cost_usd"),
    )
