"""Starting a run: its worktree, its order, its tmux session. Repeating it never starts a second agent."""

from pathlib import Path

from delivery.core import names, results
from delivery.core.task import Job
from delivery.evidence.prompts import Conflict
from delivery.runtime import environment, ledger, places
from delivery.runtime.context import Context
from delivery.runtime.ordering import order_for
from delivery.runtime.run_files import stamp
from delivery.workspace import checkout, history, saving
from delivery.workspace.worktree import Worktree

_LONGEST_OTHER_SIDE = 8000


def launch(context: Context) -> None:
    files = context.run_files
    if environment.kept(context.folder) is None:  # a task from openclaw-swarm-core has none
        environment.keep(context.folder, context.env)
    if files.report.exists():
        return
    if context.task.away:
        from delivery.cluster import sending

        sending.send(context, *starting_point(context, context.task.work_commit))
        return
    # The runner waits for its order, so it can load while the worktree is being made.
    context.session().start(
        environment.background_command("delivery.runtime.runner", files.folder, context.env)
    )
    if not files.order.exists():
        files.write(order_for(context, *open_worktree(context)))
    stamp(files.order)  # the time that the runner has to report by is counted from here


def open_worktree(context: Context) -> tuple[Worktree, list[Conflict]]:
    """The attempt's worktree with all that the run is to start from, kept as it is where it can be."""
    task, git, path = context.task, context.git, Path(context.row.worktree_path or "")
    job = task.running.job if task.running else Job.COLLECT
    access = places.access(context.project, context.settings, context.env)
    worktree, work = Worktree.load(path), task.work_commit
    if worktree:
        worktree.access = access
    in_place = worktree is not None and job in (Job.RESUME, Job.COLLECT)
    if worktree and in_place and not task.reads_only:
        work = saving.save_unfinished(git, worktree)
    start, base, conflicts = starting_point(context, work)
    if worktree and in_place and start == worktree.opened_at:
        return worktree, conflicts
    if worktree:
        saving.save_everything(git, worktree)

    if path.parent.is_relative_to(context.project.root):
        context.project.ignore(path.parent)
    number = task.attempt_count
    fork = history.fork_point(git, start, base, context.row.base_commit)
    refs = (names.attempt_branch(task.id, number), names.kept_ref(task.id, number))
    worktree = Worktree(str(path), str(context.project.repository), *refs, access, fork, opened_at=fork)
    checkout.create(git, worktree, start)
    return worktree, conflicts


def starting_point(context: Context, work: str | None) -> tuple[str, str | None, list[Conflict]]:
    """The work so far with what others pushed merged in, the base if it is known, and what conflicts."""
    task, git = context.task, context.git
    if work is None:
        base = context.fresh_base or context.origin().base(context.base_branch)
        if base != context.row.base_commit:
            context.update(base_commit=base)
        return base, base, []

    known = context.seen.branch
    target = known.base if known else None
    incoming: dict[str, str | None] = {}
    if task.seat and task.parent:
        from delivery.runtime.teams import turns

        work, incoming = turns.sources(context, work)
    if task.pr_number:
        incoming[context.branch] = tip = context.origin().branches.tip(context.branch)
        if tip != task.head and task.running and task.running.job == Job.RECHECK:
            ledger.apply(context, results.joined)
        if tip and work == task.head:
            work = tip  # nothing of ours is unpublished, so follow even a rewritten branch
    if (task.running and task.running.with_base) or not (target or context.row.base_commit):
        target = context.origin().merge_target(context.base_branch)
    if task.running and task.running.with_base:
        incoming[context.base_branch] = target
    conflicts = []
    for name, other in incoming.items():
        if other:
            before = work
            work, files = history.bring_in(git, work, other, f"Merge {name} into {context.branch}")
            if files:
                shown = (
                    "log",
                    "-p",
                    "--no-ext-diff",
                    "--no-textconv",
                    "--format=%n%h %s",
                    f"{before}..{other}",
                )
                theirs = git(*shown, "--", *(f":(literal){file}" for file in files[:50]))
                conflicts.append(Conflict(name, files, context.masked(theirs[:_LONGEST_OTHER_SIDE])))
    return work, target, conflicts
