"""Gathering what the agent is told at the start of a run."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from delivery.core import escalation, names
from delivery.core.task import Job
from delivery.evidence import prompts
from delivery.evidence.prompts import Conflict, Past, Retry
from delivery.runtime.context import Context
from delivery.store.tables import AttemptRow
from delivery.workspace import history
from delivery.workspace.worktree import Worktree

_LONGEST_SUMMARY = 600


def prompt_for(
    context: Context,
    worktree: Worktree,
    attempts: Sequence[AttemptRow],
    corrections: Sequence[str],
    conflicts: Sequence[Conflict],
) -> str:
    task = context.task
    retry, request = None, context.row.prompt_text or ""
    resumed = (
        task.running is not None and task.running.job == Job.RESUME and attempts[-1].ended_at is not None
    )
    if task.seat:
        from delivery.runtime.teams import turns

        request = turns.prompt(context)
        if resumed and not conflicts:  # just another turn
            return prompts.prompt(request, corrections, None, resumed=False)
    if task.attempt_count > 1 or task.feedback or conflicts or task.pr_number:
        # An older failure has been mended since, and feedback and conflicts have parts of their own.
        fresh = any(setback.attempt == task.attempt_count - 1 for setback in task.setbacks)
        failure = task.failure if fresh and task.failure and task.failure.evidence else None
        unmended = task.checked.failure if task.checked else None
        failure = failure if failure and failure.log else unmended or failure
        retry = Retry(
            task.attempt_count,
            task.max_attempts,
            [_past(attempt) for attempt in attempts[:-1]],
            failure,
            _share(failure.log, worktree) if failure else "",
            task.feedback,
            conflicts,
            escalation.repeats(replace(task, attempt_count=task.attempt_count - 1)),
            task.fix_base,
        )
    return prompts.prompt(request, corrections, retry, resumed=resumed and not task.seat)


def review_for(context: Context, worktree: Worktree, corrections: Sequence[str]) -> str:
    """The reviewer is told what was asked and what changed, and nothing of what the author said."""
    patch = context.masked(history.patch(context.git, worktree.fork, worktree.opened_at))
    file = worktree.scratch / "change.diff"  # the worktree is new, so no agent has left a link here
    file.write_bytes(content := patch.encode(errors="replace"))
    return prompts.review(context.row.prompt_text or "", corrections, content.decode(), str(file))


def subject_for(context: Context, corrections: Sequence[str], conflicts: Sequence[Conflict]) -> str:
    task = context.task
    if conflicts:
        return f"Merge {conflicts[-1].branch} into {context.branch}"
    if task.running and task.running.job == Job.COLLECT:
        return "Add the changes made by hand"
    if task.judged_commit is None or (task.attempt_count == 1 and not task.pr_number):
        return context.row.title or task.id
    if task.feedback:
        return "Address review feedback"
    failed = any(setback.attempt == task.attempt_count - 1 for setback in task.setbacks)
    return (
        context.masked(names.title(corrections[-1]))
        if corrections and not failed
        else "Fix the failing check"
    )


def _past(attempt: AttemptRow) -> Past:
    tried = " ".join((attempt.summary or "").split())[-_LONGEST_SUMMARY:]
    return Past(attempt.attempt_no, attempt.driver or "", tried, attempt.reason or "unknown")


def _share(log: str, worktree: Worktree) -> str:
    """Copy the log to where the sandbox can read it."""
    if not (log and Path(log).is_file()):
        return ""
    target = worktree.scratch / "failure.log"
    if target.is_dir() and not target.is_symlink():
        return ""
    target.unlink(missing_ok=True)  # it may be a link by now
    shutil.copyfile(log, target)
    return str(target)
