"""Writing down all that one run needs."""

import json
from dataclasses import replace

from delivery.core.task import Choice
from delivery.evidence.prompts import Conflict
from delivery.runtime import briefing, publishing, settings_sources
from delivery.runtime.context import Context
from delivery.runtime.run_files import Order
from delivery.workspace.worktree import Worktree


def order_for(context: Context, worktree: Worktree, conflicts: list[Conflict]) -> Order:
    task, settings = context.task, context.settings
    assert task.running
    with context.database.transaction() as store:
        attempts, corrections = store.attempts(task.id), store.corrections(task.id)
        talked = store.last_conversation(task.id, task.driver)
    if task.lead and talked and talked.attempt_no <= task.lead.last_attempt:
        talked = None  # the master's, which never writes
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
    limit = context.rules.max_cost_usd
    order = Order(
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
        foreign=settings_sources.has_tracked_commands(context.project),
        run_hooks=settings.run_hooks,
        timeout_seconds=settings.attempt_timeout_minutes * 60,
        stall_seconds=settings.stall_minutes * 60,
        template=publishing.template(context, worktree.fork)[0] if hosted and not task.pr_number else "",
        screenshots=settings.require_screenshot,
        read_only=task.reads_only,
        review=reviewer is not None,
        cost_left=limit - (task.cost_usd or 0) if limit else None,
        checked=task.checked.commit if task.checked and task.running.checked else None,
        push=[context.site.push_remote or "", context.branch, task.head or ""] if hosted else [],
    )
    if not task.seat:
        return order
    from delivery.runtime.teams import seats

    # One part alone may well fail the check, which is for the team's whole result.
    withheld = sorted(seats.configuration(context).key_variables)
    return replace(order, member=True, withheld=withheld, check_command="", template="", push=[])
