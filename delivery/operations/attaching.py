"""Watching an agent in its tmux session, or taking its place."""

import os
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

from delivery.agents import registry
from delivery.agents.driver import Turn
from delivery.core import requests
from delivery.core.decision import Decision
from delivery.core.errors import DeliveryError
from delivery.operations.steering import context_of, record_of, steering
from delivery.runtime import launching, ledger
from delivery.runtime.advance import advance, holding
from delivery.runtime.context import Context
from delivery.runtime.run_files import TICKET
from delivery.store.reader import Record


def attach_command(repo: Path | None, task_id: str) -> list[str]:
    """The command that shows the task's session in this terminal."""
    context = context_of(repo, task_id)
    if context.task.racing:
        raise DeliveryError(
            f"Task {task_id} is in a race.", f"Attach to {' or '.join(context.task.children)}."
        )
    if context.task.away and context.task.running:
        report = context.report()
        fix = f"`delivery logs -f {task_id}` follows it, and --take-over brings it here."
        if not (report and report.worker):
            raise DeliveryError(f"Task {task_id} waits for a worker, and has no session yet.", fix)
        name = f"swarm-{context.attempt_name(context.task.attempt_count)}"
        raise DeliveryError(f"Task {task_id} runs on {report.worker}, in the tmux session {name}.", fix)
    if not (context.row.tmux_session and context.session().exists()):
        fix = f"Read `delivery logs {task_id}`, or open its conversation with --take-over."
        raise DeliveryError(f"Task {task_id} is {context.task.status}, and has no session now.", fix)
    return context.session().attach_command(os.environ)


def take_over(repo: Path | None, task_id: str) -> Record:
    """Pause automation, and open the agent's own view of the conversation. Leaving it hands the task back."""
    context = context_of(repo, task_id)
    task, env = context.task, {**context.env, **{k: v for k, v in os.environ.items() if "TERM" in k}}
    settings = context.settings.driver(task.driver)
    driver = registry.load(task.driver, settings.command)
    driver.interactive(Turn("", "", Path(), Path(), env))  # a driver that has none raises before we pause
    with holding(context):
        ledger.apply(context, requests.take_over)
        advance(context)
        if context.task.running:
            raise DeliveryError(f"The agent of {task_id} has not stopped yet.", "Try again.")
        ledger.apply(context, lambda task: Decision(replace(task, away=False)))
        worktree, _ = launching.open_worktree(context)
    # People leave an agent by pressing Ctrl-C more than once. That must not cut the hand-back short.
    previous = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        options = (task.model, settings.reasoning or None, _conversation(context))
        launch = driver.interactive(Turn("", "", worktree.path, worktree.scratch, env, *options))
        with worktree.enter(
            launch.argv, env | dict(launch.env), agent=driver.files(env), interactive=True
        ) as command:
            subprocess.run(command.argv, cwd=worktree.path, env=command.env)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        with steering(context):
            ledger.apply(context, requests.hand_back)
        signal.signal(signal.SIGINT, previous)
    return record_of(context)


def _conversation(context: Context) -> str | None:
    if any(context.folder.glob(f"*/{TICKET}")):
        return None  # it is in a worker's home
    with context.database.transaction() as store:
        latest = store.last_conversation(context.id, context.task.driver)
    return latest.conversation if latest else None
