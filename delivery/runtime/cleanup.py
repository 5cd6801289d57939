"""Removing what finished tasks leave behind. Every step is planned first, so a dry run is exact."""

import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from delivery.core import names
from delivery.core.states import State
from delivery.runtime.context import Context
from delivery.runtime.project import Project
from delivery.runtime.run_files import TICKET
from delivery.store.database import timestamp
from delivery.workspace import checkout, history, saving, user_checkout
from delivery.workspace.git import Git
from delivery.workspace.worktree import Worktree, side_of

_OLD_SCRIPTS = (
    *("spawn-agent.sh", "redirect-agent.sh", "kill-agent.sh", "check-agents.sh", "cleanup.sh", "status.sh"),
    *("run-agent.sh", "setup.sh", "AGENTS.md", "active-tasks.json"),
)


@dataclass(frozen=True)
class Step:
    task_id: str | None
    removes: str  # worktree, branch, remote ref, channel or file
    name: str
    kept_on: str  # the ref or path that holds its contents afterwards
    run: Callable[[], object]


def clean(context: Context) -> Iterator[Step]:
    """Each step, once it is taken. The caller holds the task."""
    for step in list(plan(context)):
        step.run()
        yield step
    context.update(cleaned_at=timestamp())


def plan(context: Context) -> Iterator[Step]:
    if context.task.lead and context.task.status == State.MERGED:
        from delivery.runtime.teams import seats

        if seats.is_done_with(context):
            yield Step(context.id, "channel", context.id, "its archive", partial(seats.archive, context))
    for name in context.task.children:
        yield from plan(context.runtime.task(name))
    git, checked_out = context.git, user_checkout.worktrees(context.git)
    with context.database.transaction() as store:
        attempts = [attempt for attempt in store.attempts(context.id) if attempt.worktree_path]
    ours = {Path(attempt.worktree_path or "") for attempt in attempts}
    last_ref = names.kept_ref(context.id, context.task.attempt_count)
    for attempt in attempts:
        path, ref = Path(attempt.worktree_path or ""), names.kept_ref(context.id, attempt.attempt_no)
        if path.exists() or side_of(path).exists() or path in checked_out:
            yield Step(context.id, "worktree", str(path), ref, partial(_remove_worktree, context, path, ref))
    # One made by openclaw-swarm-core, which had no sandbox.
    old = Path(context.row.worktree_path or context.project.root).resolve()
    if old in checked_out and old not in (*ours, context.project.root, context.project.here) and old.is_dir():
        ours.add(old)
        yield Step(
            context.id, "worktree", str(old), last_ref, partial(_remove_old_worktree, git, old, last_ref)
        )

    branches = {attempt.branch or "": names.kept_ref(context.id, attempt.attempt_no) for attempt in attempts}
    if context.task.status == State.MERGED and context.branch == names.pull_branch(context.id):
        branches[context.branch] = last_ref
    in_use = {branch for path, branch in checked_out.items() if path not in ours}
    for branch, ref in branches.items():
        if branch not in in_use and history.resolve(git, f"refs/heads/{branch}"):
            yield Step(context.id, "branch", branch, ref, partial(_remove_branch, git, branch, ref))
    yield from _remote_refs(context)


def awaiting_workers(project: Project) -> list[str]:
    """The tasks that lost a worker, which pushes its last work whenever it is back."""
    found = set()
    for file in project.state.glob(f"tasks/*/*/{TICKET}"):
        from delivery.cluster import sending

        if sending.may_get_more(file.parent):
            found.add(file.parents[1].name.replace("%2F", "/"))
    return sorted(found)


def late(context: Context, *, dry_run: bool) -> Iterator[Step]:
    """Take in what was pushed after the task was cleaned. The caller holds the task."""
    for step in list(_remote_refs(context)):
        if not dry_run:
            step.run()
        yield step


def _remote_refs(context: Context) -> Iterator[Step]:
    if any(context.folder.glob(f"*/{TICKET}")):
        from delivery.cluster import sending

        yield from (Step(context.id, "remote ref", *each) for each in sending.leftovers(context))


def legacy(project: Project, *, dry_run: bool) -> Iterator[Step]:
    backup = project.state / f"legacy.bak.{time.strftime('%Y%m%d%H%M%S')}"

    def move(file: Path) -> None:
        backup.mkdir(exist_ok=True)
        shutil.move(file, backup / file.name)

    for file in (project.state / name for name in _OLD_SCRIPTS):
        if file.is_symlink() or file.exists():
            step = Step(None, "file", str(file), str(backup), partial(move, file))
            if not dry_run:
                step.run()
            yield step


def _remove_worktree(context: Context, path: Path, ref: str) -> None:
    if worktree := Worktree.load(path):
        saving.save_everything(context.git, worktree)
    elif head := history.resolve(context.git, f"worktrees/{path.name}/HEAD"):
        history.keep(context.git, ref, head)  # half made, or deleted by hand
    checkout.remove(context.project.repository, path)


def _remove_old_worktree(git: Git, path: Path, ref: str) -> None:
    history.keep(git, ref, user_checkout.snapshot(git.at(path), "Uncommitted work"))
    git("worktree", "remove", "--force", path)


def _remove_branch(git: Git, branch: str, ref: str) -> None:
    tip = git("rev-parse", f"refs/heads/{branch}")
    held = history.resolve(git, ref)
    history.keep(git, ref, *([held] if held else []), tip)
    git("update-ref", "-d", f"refs/heads/{branch}", tip)
