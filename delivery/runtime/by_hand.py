"""What a person has edited in an idle task's worktree."""

from pathlib import Path

from delivery.core.decision import Decision
from delivery.core.task import Task
from delivery.runtime import ledger
from delivery.runtime.context import Context
from delivery.workspace import history, saving, staging
from delivery.workspace.worktree import Worktree


def edited(context: Context) -> Worktree | None:
    task, git = context.task, context.git
    worktree = Worktree.load(Path(context.row.worktree_path)) if context.row.worktree_path else None
    if task.running or task.reads_only or not worktree or worktree.opened_at != task.work_commit:
        return None
    return worktree if staging.peek(git, worktree) != history.tree_of(git, worktree.opened_at) else None


def take_in(context: Context) -> None:
    """For a task that is about to get another run, which then starts from those edits too."""
    if worktree := edited(context):
        commit = saving.save_unfinished(context.git, worktree)

        def adopt(task: Task) -> Decision:
            decision = Decision(task)
            decision.set(work_commit=commit)
            decision.note("by_hand", f"Took in the edits made in {worktree.path}.")
            return decision

        ledger.apply(context, adopt)
