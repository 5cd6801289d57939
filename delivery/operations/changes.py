"""What a task has changed."""

import os
from pathlib import Path

from delivery.core import names
from delivery.operations.reports import records
from delivery.runtime import project
from delivery.workspace import history, staging
from delivery.workspace.git import Git
from delivery.workspace.worktree import Worktree


def diff(repo: Path | None, task_id: str, *, stat: bool = False) -> str:
    """The work against its base, as a patch. While an agent is at work, its edits so far are included."""
    where = project.find(repo)
    task, git = records(where, task_id)[0], Git(where.root, os.environ)
    worktree = Worktree.load(Path(task["worktree_path"])) if task["run"] and task["worktree_path"] else None
    work = worktree.opened_at if worktree else task["work_commit"]
    if task["run"] and not task["worktree_path"]:  # on a worker, whose checkpoints move this branch
        branch = names.attempt_branch(task_id, task["attempt_count"])
        work = history.resolve(git, f"refs/heads/{branch}") or work
    work = work or history.resolve(git, f"refs/heads/{task['branch']}")
    if not work:
        return ""
    base = task["judged_base"] or history.resolve(git, f"refs/heads/{task['base_branch']}")
    if not task["base_commit"] and not base:
        return ""
    fork = history.fork_point(git, work, base, task["base_commit"], worktree.fork if worktree else None)
    tree = staging.peek(git, worktree) if worktree else work
    text = history.patch(git, fork, tree, *(["--stat"] if stat else ["-p", "--binary"]))
    return text and text + "\n"
