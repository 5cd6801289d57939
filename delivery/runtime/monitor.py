"""A pass over every task that is not settled. One bad task never stops the others."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from delivery.core.decision import Decision
from delivery.core.errors import DeliveryError
from delivery.core.states import FINISHED
from delivery.core.task import Task
from delivery.forges.forge import Forge
from delivery.runtime import ledger, project, retention, watching
from delivery.runtime.advance import advance, holding
from delivery.runtime.context import Context, Runtime
from delivery.runtime.lanes import Lanes
from delivery.runtime.observe import Look
from delivery.runtime.screening import restless
from delivery.store import reader
from delivery.store.database import timestamp

_PATIENCE_SECONDS = 10


@dataclass
class Pass:
    moves: list[tuple[str, str, str]] = field(default_factory=list)  # task, old state, new state
    errors: dict[str, str] = field(default_factory=dict)
    looked_at: int = 0
    pause: float = 0  # what the forges' rate limits ask for


def run_pass(
    runtime: Runtime, ids: Sequence[str] | None = None, lanes: Lanes | None = None, *, tidy: bool = False
) -> Pass:
    """A caller that lives on gives its own `lanes`, and the pass then leaves a slow task under way.

    `tidy` may take minutes, so it is not for a pass that a person waits on.
    """
    result, jobs = Pass(), lanes or Lanes()
    contexts = _load(runtime, reader.unsettled(runtime.project.database) if ids is None else ids, result)
    looks = _look_at_all(contexts, result)
    for context in restless(runtime, contexts, looks):
        jobs.run(context.id, partial(_advance_one, context, looks.get(context.id), result))
    if result.moves:  # a slot may have come free, or a merge released a task that came earlier
        for context in _ready_to_start(runtime, result):
            jobs.run(context.id, partial(_advance_one, context, None, result))
    if tidy and retention.is_due(runtime.project):
        jobs.run("", partial(_tidy, runtime, result))
    if not lanes:
        jobs.finish()
    if runtime.project.outbox.exists():  # last, so that what the pass has made untrue is not sent
        from delivery.runtime.notices.dispatch import start_couriers

        start_couriers(runtime.project)
    return Pass(result.moves.copy(), result.errors.copy(), len(contexts), result.pause)  # a lane may add more


def after_run(root: Path, task_id: str) -> None:
    """The runner's last act: advance its task, then any that waited for its slot."""
    where = project.find(root)
    try:
        context = Runtime(where).task(task_id)
        _advance_one(context, None, Pass(), patience=None)
        look_after_parent(context)
        start_waiting(context.runtime)
    finally:
        watching.revive(where, task_id)


def look_after_parent(context: Context) -> None:
    if context.task.parent:
        _advance_one(context.runtime.task(context.task.parent), None, Pass(), patience=None)


def start_waiting(runtime: Runtime) -> None:
    for context in _ready_to_start(runtime, Pass()):
        _advance_one(context, None, Pass(), patience=1)


def _ready_to_start(runtime: Runtime, result: Pass) -> Iterator[Context]:
    """Screened again after each that has started, since it may have taken the last slot."""
    waiting = restless(runtime, _load(runtime, reader.waiting_to_start(runtime.project.database), result), {})
    while waiting:
        yield (context := waiting.pop(0))
        if context.task.running:
            waiting = restless(runtime, waiting, {})


def _load(runtime: Runtime, ids: Sequence[str], result: Pass) -> list[Context]:
    with runtime.database.transaction() as store:
        rows = {row.id: row for row in store.tasks(ids)}
    contexts = []
    for task_id in ids:
        try:
            contexts.append(Context(runtime, task_id, rows.get(task_id)))
        except Exception as error:
            result.errors[task_id] = _explain(runtime, error)
    return contexts


def _tidy(runtime: Runtime, result: Pass) -> None:
    try:
        result.errors |= retention.tidy(runtime)
    except Exception as error:
        result.errors[""] = _explain(runtime, error)


def _look_at_all(contexts: Sequence[Context], result: Pass) -> dict[str, Look]:
    """One batch of requests for each forge."""
    batches: dict[Forge, list[Context]] = {}
    awake = set()  # the sites that have not asked us to stay away
    for context in contexts:
        if context.task.pr_number and not context.task.pending and context.task.status not in FINISHED:
            with suppress(Exception):  # advancing the task meets the same error, and reports it
                if context.site not in awake:
                    context.forge()
                    awake.add(context.site)
                batches.setdefault(context.runtime.forge(context.site, context.env), []).append(context)
    looks: dict[str, Look] = {}
    for forge, batch in batches.items():
        try:
            found = forge.observe({each.task.pr_number or 0: each.seen.pull for each in batch})
            looks |= {each.id: found[each.task.pr_number or 0] for each in batch}
        except DeliveryError as error:
            looks |= {each.id: error for each in batch}
        except Exception:  # each task then asks for itself, and only the bad one fails
            continue
        result.pause = max(result.pause, forge.pause())
    return looks


def _advance_one(
    context: Context, look: Look | None, result: Pass, patience: float | None = _PATIENCE_SECONDS
) -> None:
    before = context.task
    try:
        with holding(context, patience):
            old = context.task.status
            try:
                advance(context, look if context.task == before else None)
            except Exception as error:
                result.errors[context.id] = cause = context.masked(_explain(context.runtime, error))
                if not watching.will_pass(error):
                    ledger.apply(context, lambda task: _stuck(task, cause))
            if context.task.status != old:
                result.moves.append((context.id, old, context.task.status))
    except BlockingIOError:
        pass  # another process is advancing it
    except Exception as error:
        result.errors[context.id] = _explain(context.runtime, error)


def _stuck(task: Task, cause: str) -> Decision:
    decision = Decision(task)
    decision.wait(f"you: {cause}", person=True)
    return decision


def _explain(runtime: Runtime, error: Exception) -> str:
    if isinstance(error, DeliveryError | OSError):
        return str(error)
    log = runtime.project.state / "errors.log"
    with (
        suppress(OSError),
        log.open("a" if not log.exists() or log.stat().st_size < 1 << 20 else "w") as file,
    ):
        file.write(f"{timestamp()}\n{''.join(traceback.format_exception(error))}\n")
    return f"Unexpected {type(error).__name__}; the details are in {log}."
