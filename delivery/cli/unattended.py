"""Commands for when nobody is at the terminal."""

from typing import Annotated

import typer

from delivery.cli import options, output
from delivery.cli.options import Format, FormatOption, Repo, TaskArgument, TaskOption
from delivery.core.errors import DeliveryError, UsageError

_NEWEST = 20


def notify(
    task: TaskArgument = None,
    task_id: TaskOption = None,
    test: Annotated[bool, typer.Option("--test", help="Send a test message, and wait for it.")] = False,
    retry: Annotated[bool, typer.Option("--retry", help="Try what is unsent again now.")] = False,
    notify_channel: Annotated[str | None, typer.Option(help="With --test: the chat channel.")] = None,
    notify_target: Annotated[str | None, typer.Option(help="With --test: who to send to.")] = None,
    notify_account: Annotated[str | None, typer.Option(help="With --test: the account to send from.")] = None,
    source_session_key: Annotated[str | None, typer.Option(help="With --test: a chat's session.")] = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """List the notifications that were sent or are waiting, or send a test message."""
    from delivery.cli import views
    from delivery.operations import notices, orders

    name = options.optional_task(task, task_id)
    route = orders.Route(source_session_key, notify_channel, notify_target, notify_account)
    if test and retry:
        raise UsageError("--test and --retry can't be combined.")
    if route != orders.Route() and (name or not test):
        raise UsageError("A route goes with --test, and without a task.")
    if test:
        tried = notices.try_routes(repo, route, name)
        if format == Format.JSON:
            output.as_json(tried)
        for each in tried:
            if format == Format.TEXT and not each.error:
                output.say(f"{'Dry run for' if each.dry_run else 'Sent to'} {each.recipient}.")
        if errors := [f"{each.recipient}: {each.error}" for each in tried if each.error]:
            raise DeliveryError(" ".join(errors))
        return
    found = notices.resend(repo, name) if retry else notices.notices(repo, name)
    if format == Format.JSON:
        output.as_json(found)
    elif retry:
        print(
            f"Trying {len(found)} again; `delivery notify` shows how it went."
            if found
            else "Nothing is unsent."
        )
    elif not found:
        print("There are no notifications.")
    else:
        shown = [each for each in found[:-_NEWEST] if each["state"] in notices.UNSENT] + found[-_NEWEST:]
        rows = [(each["task_id"], *views.notice_row(each)) for each in shown]
        views.grid(rows, ("TASK", "TIME", "EVENT", "TO", "STATE", "DETAIL"))


def schedule(
    install: Annotated[bool, typer.Option("--install", help="Put the entries in your crontab.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take them out again.")] = False,
    every: Annotated[int, typer.Option(min=1, max=59, help="Minutes between monitor passes.")] = 2,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Print, install or remove this repository's cron entries: monitor, and a daily cleanup."""
    from delivery.operations import schedule as cron

    if install and remove:
        raise UsageError("--install and --remove can't be combined.")
    if install:
        done = cron.install(repo, every)
        outcome = "Installed in your crontab." if done.changed else "These were installed already."
    elif remove:
        done = cron.remove(repo)
        outcome = "Removed from your crontab." if done.changed else "This repository has no entries."
    else:
        done = cron.Scheduled(cron.entries(repo, every), changed=False)
        outcome = "`delivery schedule --install` puts these in your crontab."
    if format == Format.JSON:
        output.as_json(done)
        return
    for entry in done.entries:
        output.say(entry)
    for note in (outcome, *done.notes):
        output.note(note)
