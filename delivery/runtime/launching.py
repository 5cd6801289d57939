"""Starting a run: its worktree, its order, its tmux session. Repeating it never starts a second agent."""

import json
from pathlib import Path

from delivery.core import names
from delivery.core.task import Choice, Job
from delivery.evidence.prompts import Conflict
from delivery.runtime import briefing, environment, places, publishing
from delivery.runtime.context import Context
from delivery.runtime.run_files import Order
from delivery.workspace import checkout, history, saving
from delivery.workspace.worktree import Worktree

_LONGEST_OTHER_SIDE = 8000


def launch(context: Context) -> None:
    files = context.run_files
    if environment.kept(context.folder) is None:  # a task from openclaw-swarm-core has none
        environment.keep(context.folder, context.env)
    if files.report.exists():
        return
    # The runner waits for its order, so it can load while the worktree is being made.
    context.session().start(
        environment.background_command("delivery.runtime.runner", files.folder, context.env)
    )
    if files.order.exists():
        files.order.touch()  # the time that the runner has to report by is counted from here
    else:
        files.write(_order(context, *open_worktree(context)))


def open_worktree(context: Context) -> tuple[Worktree, list[Conflict]]:
    """The attempt's worktree with all that the run is to start from, kept as it is where it can be."""
    task, git, path = context.task, context.git, Path(context.row.worktree_path or "")
    job = task.running.job if task.running else Job.COLLECT
    access = places.access(context.project, context.settings, context.env)
    worktree, work = Worktree.load(path), task.work_commit
    if worktree:
        worktree.access = access
    in_place = worktree is not None and job in (Job.RESUME, Job.COLLECT)
    if worktree and in_place:
        work = saving.save_unfinished(git, worktree)
    start, base, conflicts = _starting_point(context, work)
    if worktree and in_place and start == work:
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


def _starting_point(context: Context, work: str | None) -> tuple[str, str | None, list[Conflict]]:
    """The work so far with what others pushed merged in, the base if it is known, and what conflicts."""
    task, git = context.task, context.git
    if work is None:
        base = context.fresh_base or context.origin().base(context.base_branch)
        if base != context.row.base_commit:
            context.update(base_commit=base)
        return base, base, []

    known = context.seen.branch
    target = known.base if known else None
    incoming = {}
    if task.pr_number:
        incoming[context.branch] = tip = context.origin().branches.tip(context.branch)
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


def _order(context: Context, worktree: Worktree, conflicts: list[Conflict]) -> Order:
    task, settings = context.task, context.settings
    assert task.running
    with context.database.transaction() as store:
        attempts, corrections = store.attempts(task.id), store.corrections(task.id)
        talked = store.last_conversation(task.id, task.driver)
    prompt = None
    reviewer = task.running.reviewer
    if reviewer:
        prompt, talked = briefing.review_for(context, worktree, corrections), None
    elif task.running.job.needs_agent:
        prompt = briefing.prompt_for(context, worktree, attempts, corrections, conflicts)
        with context.database.transaction() as store:
            attempts[-1].prompt_snapshot = prompt
            store.add(attempts[-1])
    choice = reviewer or Choice(task.driver, task.model)
    driver = settings.driver(choice.driver)
    hosted = context.site.forge != "local"
    return Order(
        root=str(context.project.root),
        task_id=task.id,
        attempt=task.attempt_count,
        worktree=worktree.location,
        log=context.row.log_path or "",
        driver=choice.driver,
        driver_command=driver.command,
        model=choice.model,
        reasoning=driver.reasoning or None,
        conversation=talked.conversation if talked else None,
        counters=json.loads(talked.counters or "{}") if talked else {},
        prompt=prompt,
        corrections=len(corrections),
        subject=briefing.subject_for(context, corrections, conflicts),
        judged=task.judged_commit or worktree.fork,
        conflicts=[file for conflict in conflicts for file in conflict.files],
        setup_command=settings.setup_command,
        check_command=settings.check_command,
        run_hooks=settings.run_hooks,
        timeout_seconds=settings.attempt_timeout_minutes * 60,
        stall_seconds=settings.stall_minutes * 60,
        template=publishing.template(context, worktree.fork)[0] if hosted and not task.pr_number else "",
        screenshots=settings.require_screenshot,
        review=reviewer is not None,
        cost_left=settings.max_cost_usd - (task.cost_usd or 0) if settings.max_cost_usd else None,
        checked=task.checked.commit if task.checked and task.running.checked else None,
    )
