"""The `spawn` command."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from delivery.cli import output
from delivery.cli.options import Format, FormatOption, Repo
from delivery.core.errors import DeliveryError, UsageError

_CHAT = "Notifications"


def _chat(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(help=help, rich_help_panel=_CHAT)
    return option


def spawn(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="PROMPT", help="What to do, in quotes.", show_default=False)
    ] = None,
    prompt: Annotated[str | None, typer.Option(help="The prompt, as an option.")] = None,
    prompt_file: Annotated[
        Path | None, typer.Option(help="A file with the prompt; - is standard input.")
    ] = None,
    task_id: Annotated[str | None, typer.Option(help="By default, made from the prompt.")] = None,
    driver: Annotated[
        str, typer.Option(help="auto, codex, claudecode, opencode, gemini-cli or your own.")
    ] = "auto",
    model: Annotated[str | None, typer.Option(help="By default the agent's own.")] = None,
    race: Annotated[
        str | None, typer.Option(help="Drivers, such as codex,claude, that all try; the first to pass wins.")
    ] = None,
    team: Annotated[
        bool, typer.Option("--team", help="Have a master split the job among specialists.")
    ] = False,
    template: Annotated[str | None, typer.Option(help="The same, with this saved team.")] = None,
    on: Annotated[
        str | None, typer.Option(metavar="LABEL", help="Run on a worker with this label or name.")
    ] = None,
    fix_base: Annotated[
        bool, typer.Option("--fix-base", help="A check that fails on the base too is this task's to mend.")
    ] = False,
    base: Annotated[str | None, typer.Option(help="The branch to start from and merge into.")] = None,
    from_here: Annotated[
        bool, typer.Option("--from-here", help="Include your branch and uncommitted edits.")
    ] = False,
    wait: Annotated[
        bool, typer.Option("--wait", help="Follow the task until it is ready or needs you.")
    ] = False,
    draft: Annotated[bool, typer.Option("--draft", help="Open the pull request as a draft.")] = False,
    issue: Annotated[
        int | None, typer.Option(min=1, help="Take this issue as the prompt; close it on merge.")
    ] = None,
    pr: Annotated[int | None, typer.Option(min=1, help="Adopt this pull request.")] = None,
    after: Annotated[
        list[str] | None, typer.Option(help="Start once this task is merged; may be repeated.")
    ] = None,
    plan: Annotated[Path | None, typer.Option("--from", help="Start every task in this TOML plan.")] = None,
    from_conversation: Annotated[
        str | None, typer.Option(help="Carry out what this conversation of `delivery plan` arrived at.")
    ] = None,
    source_session_key: Annotated[str | None, _chat("The chat session that asked.")] = None,
    notify_channel: Annotated[str | None, _chat("The chat channel to answer on.")] = None,
    notify_target: Annotated[str | None, _chat("Who to answer.")] = None,
    notify_account: Annotated[str | None, _chat("The account to answer from.")] = None,
    progress_every: Annotated[int | None, _chat("Minutes between progress lines.")] = None,
    no_progress: Annotated[
        bool, typer.Option("--no-progress", help="No progress lines.", rich_help_panel=_CHAT)
    ] = False,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Start a task: an agent works in its own worktree until the change is ready to merge."""
    from delivery.operations import limits, orders, spawning, texts

    if words and words[1:]:
        fix = (
            f"Put the prompt in quotes: delivery spawn {json.dumps(' '.join(words)[:80], ensure_ascii=False)}"
        )
        raise UsageError(f"There are {len(words)} arguments, and spawn takes one.", fix)
    if sum(source is not None for source in (words, prompt, prompt_file, plan)) > 1:
        raise UsageError(
            "The prompt was given more than once.", "Use one of PROMPT, --prompt, --prompt-file and --from."
        )
    if plan and (task_id or issue or pr):
        raise UsageError("A plan names its own tasks.", "Put --task-id, --issue and --pr in the file.")
    text = texts.read(prompt_file, "prompt") if prompt_file else words[0] if words else prompt
    limited = limits.bind_spawn(source_session_key)
    if from_conversation is not None:
        from delivery.operations import conversations

        if plan:
            raise UsageError("A plan names its own tasks.", "Use one of --from and --from-conversation.")
        text, workdir = conversations.as_task(from_conversation, text, limited=limited)
        repo = repo or workdir
    if limited:
        repo = limits.require_allowed_repository(repo)
    route = orders.Route(
        source_session_key or os.environ.get("OPENCLAW_SESSION_KEY"),
        *(notify_channel, notify_target, notify_account, False if no_progress else None, progress_every),
    )
    asked = orders.NewTask(
        text, task_id, driver, model, base, from_here, draft, tuple(after or ()), issue, pr, route
    )
    asked = replace(asked, race=() if race is None else tuple(race.split(",")), fix_base=fix_base)
    asked = replace(asked, team=orders.Team(template or "") if team or template else None, on=on)
    spawned = spawning.spawn(repo, orders.read_plan(plan, asked) if plan else [asked])

    notes = [note for each in spawned for note in each.notes]
    notes += [
        f"Task {each.task['id']} was there already; nothing changed." for each in spawned if not each.created
    ]
    for note in dict.fromkeys(notes):
        output.note(note)
    _report([each.task for each in spawned], repo, format, several=plan is not None, wait=wait)
    for each in spawned:
        if each.created and each.task["status"] == "abandoned":
            raise DeliveryError(output.situation(each.task))


def _report(
    tasks: list[dict[str, object]], repo: Path | None, format: Format, *, several: bool, wait: bool
) -> None:
    if format == Format.TEXT and not several:
        names = {"task_id": "id", "session": "tmux_session", "worktree": "worktree_path", "log": "log_path"}
        keys = ("task_id", "driver", "model", "session", "branch", "worktree", "log", "status", "waiting_on")
        values = {key: tasks[0][names.get(key, key)] for key in keys}
        output.pairs({**values, "model": values["model"] or "default"})
    if wait:
        from delivery.cli.looking import follow

        follow(repo, [str(task["id"]) for task in tasks], format, several=several)
    elif format == Format.JSON:
        output.as_json(tasks if several else tasks[0])
    elif several:
        from delivery.cli import views

        views.tasks(tasks)
