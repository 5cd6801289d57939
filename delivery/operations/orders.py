"""What a person asks `spawn` for: one task, or a plan of several."""

import graphlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from delivery.core import names, sizes
from delivery.core.errors import DeliveryError, UsageError
from delivery.operations import texts
from delivery.workspace import text_files

_MOST_TASKS, _MOST_ENTRANTS = 500, 8
_PLAN_KEYS: dict[str, type] = {
    **dict.fromkeys(("id", "prompt", "prompt_file", "driver", "model", "base", "on"), str),
    **dict.fromkeys(("after", "race"), list),
    **dict.fromkeys(("draft", "fix_base", "team"), bool),
    "issue": int,
    "pr": int,
}


@dataclass(frozen=True)
class Route:
    """Where a task was asked for, and who wants to hear of it."""

    source_session_key: str | None = None
    notify_channel: str | None = None
    notify_target: str | None = None
    notify_account: str | None = None
    progress_notify_enabled: bool | None = None
    progress_notify_interval_minutes: int | None = None

    def validate(self) -> None:
        for text in (self.source_session_key, self.notify_channel, self.notify_target, self.notify_account):
            if text and (text.isspace() or not text.isprintable() or len(text) > 500):
                raise UsageError(f"{text[:80]!r} can't be part of a chat route.", "Give one short line.")
        if (minutes := self.progress_notify_interval_minutes) is not None and not 0 < minutes < 1_000_000:
            raise UsageError("--progress-every takes minutes, 1 or more.", "For none, use --no-progress.")


@dataclass(frozen=True)
class Team:
    template: str = ""
    in_place: bool = False  # for `delivery teams`, which puts the result in the user's checkout


@dataclass(frozen=True)
class NewTask:
    prompt: str | None = None
    task_id: str | None = None
    driver: str = "auto"
    model: str | None = None
    base: str | None = None
    from_here: bool = False
    draft: bool = False
    after: tuple[str, ...] = ()
    issue: int | None = None
    pr: int | None = None
    route: Route = field(default_factory=Route)
    race: tuple[str, ...] = ()  # drivers that each make the first attempt
    fix_base: bool = False
    team: Team | None = None
    on: str | None = None  # the label that a worker must have

    def validate(self) -> None:
        self.route.validate()
        if self.prompt is not None:
            texts.require(self.prompt, "prompt")
        elif not (self.issue or self.pr):
            raise UsageError("There is no prompt.", 'Say what to do: delivery spawn "fix the login test"')
        if self.pr and (self.from_here or self.base or self.draft):
            raise UsageError("--pr takes the pull request as it is, without --from-here, --base or --draft.")
        if self.race and not 2 <= len(self.race) <= _MOST_ENTRANTS:
            raise UsageError(
                f"A race takes 2 to {_MOST_ENTRANTS} drivers.", "For example: --race codex,claude"
            )
        if self.race and (self.driver != "auto" or self.model or self.pr):
            fix = "Set each entrant's model with driver_<name>_model."
            raise UsageError("--race goes with none of --driver, --model and --pr.", fix)
        if self.team and (self.race or self.pr):
            raise UsageError("A team goes with neither --race nor --pr.")
        if self.team and self.on is not None:
            raise UsageError("A team works on this machine, so it does not go with --on.")
        if self.on is not None:
            names.require_label(self.on)
        for name in (*self.after, *([] if self.task_id is None else [self.task_id])):
            names.require_safe(name)
        names.require_model(self.model)


def read_plan(path: Path, defaults: NewTask) -> list[NewTask]:
    """The plan's tasks, each after those that it waits for."""
    text = text_files.read(path, sizes.PLAN, f"The plan {path}")
    document = text_files.toml(text, f"The plan {path}")
    entries = document.pop("task", None) or document.pop("tasks", None)
    if isinstance(entries, dict) and all(isinstance(entry, dict) for entry in entries.values()):
        entries = [{"id": name, **entry} for name, entry in entries.items()]
    if document or not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        cause = (
            f"The plan {path} has the unknown key {min(document)}."
            if document
            else f"The plan {path} has no tasks."
        )
        raise DeliveryError(cause, "Give each task a [[task]] table with an id and a prompt.")
    if len(entries) > _MOST_TASKS:
        raise DeliveryError(f"The plan {path} has over {_MOST_TASKS} tasks.", "Split it.")
    tasks, size = [], len(text.encode())
    for number, entry in enumerate(entries, 1):
        tasks.append(task := _task(entry, f"{path}, task {number}", path.parent, defaults))
        size += len((task.prompt or "").encode()) if "prompt_file" in entry else 0
        sizes.PLAN.require(size, f"The plan {path}, with its prompt files,")
    return in_order(tasks)


def in_order(tasks: Sequence[NewTask]) -> list[NewTask]:
    by_id: dict[str | None, NewTask] = {}
    for task in tasks:
        if by_id.setdefault(task.task_id, task) is not task:
            raise DeliveryError(f"The plan has two tasks with the id {task.task_id}.")
    sorter: graphlib.TopologicalSorter[str | None] = graphlib.TopologicalSorter(dict.fromkeys(by_id, ()))
    for task in tasks:
        sorter.add(task.task_id, *task.after)
    try:
        return [by_id[name] for name in sorter.static_order() if name in by_id]
    except graphlib.CycleError as error:
        raise DeliveryError(
            f"The tasks wait for each other in a cycle: {' -> '.join(error.args[1])}."
        ) from None


def _task(entry: dict[str, Any], place: str, folder: Path, defaults: NewTask) -> NewTask:
    if isinstance(entry.get("after"), str):
        entry["after"] = [entry["after"]]
    for key, value in entry.items():
        if key not in _PLAN_KEYS:
            raise DeliveryError(f"{place}: unknown key {key}.", f"The keys are {', '.join(_PLAN_KEYS)}.")
        if type(value) is not _PLAN_KEYS[key] or (
            type(value) is list and any(type(v) is not str for v in value)
        ):
            kind = {
                str: "quoted text",
                list: "a list of quoted names",
                bool: "true or false",
                int: "a number",
            }
            raise DeliveryError(f"{place}: {key} must be {kind[_PLAN_KEYS[key]]}.")
    sources = {"prompt", "prompt_file"} & entry.keys()
    if "id" not in entry or len(sources) > 1 or not (sources or {"issue", "pr"} & entry.keys()):
        raise DeliveryError(f"{place}: it needs an id, and either a prompt or a prompt_file.")
    file = entry.get("prompt_file")
    if file is not None and not file.isprintable():
        raise DeliveryError(f"{place}: {file[:80]!r} is not the name of a file.", "Separate folders with /.")
    task = NewTask(
        prompt=texts.read(Path(file) if file.startswith("~/") else folder / file, "prompt")
        if file
        else entry.get("prompt"),
        task_id=entry["id"],
        driver=entry.get("driver", defaults.driver),
        model=entry.get("model", defaults.model),
        base=entry.get("base", defaults.base),
        from_here=defaults.from_here,
        draft=entry.get("draft", defaults.draft),
        after=(*defaults.after, *entry.get("after", ())),
        issue=entry.get("issue"),
        pr=entry.get("pr"),
        route=defaults.route,
        on=entry.get("on", defaults.on),
        race=tuple(entry.get("race", () if {"driver", "model", "pr"} & entry.keys() else defaults.race)),
        fix_base=entry.get("fix_base", defaults.fix_base),
        team=(defaults.team or Team()) if entry.get("team", defaults.team) else None,
    )
    try:
        task.validate()
    except DeliveryError as error:
        raise DeliveryError(f"{place}: {error.cause}", error.fix) from None
    return task
