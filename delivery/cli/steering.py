"""Commands that steer one task."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from delivery.cli import options, output
from delivery.cli.options import Format, FormatOption, Repo, TaskArgument, TaskOption
from delivery.core.errors import DeliveryError, UsageError

Message = Annotated[str | None, typer.Option("--message", "-m", help="What to tell the agent.")]


def _report(task: Mapping[str, Any], format: Format) -> None:
    if format == Format.JSON:
        output.as_json(task)
    else:
        output.say(output.headline(task))


def redirect(
    task: TaskArgument = None,
    words: Annotated[
        str | None, typer.Argument(metavar="MESSAGE", help="The message.", show_default=False)
    ] = None,
    task_id: TaskOption = None,
    message: Message = None,
    message_file: Annotated[
        Path | None, typer.Option(help="A file with the message; - is standard input.")
    ] = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Tell the agent something: interrupt it, answer its question, or ask for a follow-up."""
    from delivery.operations import steering, texts

    filed = texts.read(message_file, "message") if message_file else None
    given = [text for text in (words, message, filed) if text is not None]
    if len(given) != 1:
        raise UsageError("Give the message once.", 'For example: delivery redirect ID -m "use the new API"')
    _report(steering.redirect(repo, options.task(task, task_id), given[0]), format)


def attach(
    task: TaskArgument = None,
    task_id: TaskOption = None,
    take_over: Annotated[
        bool, typer.Option("--take-over", help="Pause automation and talk to the agent yourself.")
    ] = False,
    repo: Repo = None,
) -> None:
    """Watch the agent in its tmux session (Ctrl-b d leaves), or take its conversation over."""
    from delivery.operations import attaching

    name = options.task(task, task_id)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise DeliveryError("attach needs a terminal.", f"Use `delivery logs -f {name}`.")
    if take_over:
        output.note("Automation is paused until you leave the agent. Your changes are then checked.")
        _report(attaching.take_over(repo, name), Format.TEXT)
    else:
        argv = attaching.attach_command(repo, name)
        os.execve(
            argv[0], argv, {k: v for k, v in os.environ.items() if k != "TMUX" or "switch-client" in argv}
        )


def retry(
    task: TaskArgument = None,
    task_id: TaskOption = None,
    driver: Annotated[str | None, typer.Option(help="Go on with another driver.")] = None,
    model: Annotated[str | None, typer.Option(help="Go on with another model.")] = None,
    message: Message = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Go on with a task that stopped, from its work so far, with new attempts and your present environment."""
    from delivery.operations import steering

    _report(
        steering.retry(repo, options.task(task, task_id), driver=driver, model=model, message=message), format
    )


def kill(
    task: TaskArgument = None,
    task_id: TaskOption = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Abandon a task and end its processes. Its work is kept."""
    from delivery.operations import steering

    killed = steering.kill(repo, options.task(task, task_id))
    _report({**killed.task, "kept_on": killed.kept_on}, format)
    if format == Format.TEXT and killed.kept_on:
        output.say(f"Its work is kept on {' and '.join(killed.kept_on)}")


def review(
    task: TaskArgument = None,
    task_id: TaskOption = None,
    approve: Annotated[bool, typer.Option("--approve", help="Approve the present commit.")] = False,
    request_changes: Annotated[
        bool, typer.Option("--request-changes", help="Send the agent back to work.")
    ] = False,
    message: Message = None,
    reviewer: Annotated[
        str | None, typer.Option("--as", help="The reviewer; by default git's user.name.")
    ] = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Review a task's pull request on the local forge."""
    from delivery.operations import steering

    if approve == request_changes or (request_changes and message is None):
        raise UsageError("Give either --approve, or --request-changes with a message.")
    name = options.task(task, task_id)
    _report(steering.review(repo, name, approve=approve, message=message or "", reviewer=reviewer), format)


def accept(
    task: TaskArgument = None,
    task_id: TaskOption = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Release the holds on a task's present commit, such as weakened tests, or hand it a red base."""
    from delivery.operations import steering

    _report(steering.accept(repo, options.task(task, task_id)), format)


def merge(
    task: TaskArgument = None,
    task_id: TaskOption = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Merge a ready task: exactly the commit that passed its gates."""
    from delivery.operations import merging

    merged = merging.merge(repo, options.task(task, task_id), tell=output.note)
    if format == Format.TEXT and merged["status"] == "merged":
        output.say(
            f"{merged['id']}: merged into {merged['base_branch']}. `delivery cleanup` removes its worktrees."
        )
    else:
        _report(merged, format)
