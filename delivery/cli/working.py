"""Commands for running attempts on other machines."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from delivery.cli import output
from delivery.cli.options import Format, FormatOption, Repo


def worker(
    allow: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="A repository to serve; may be repeated.")
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="For `spawn --on`; may be repeated.")
    ] = None,
    driver: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A driver to offer; may be repeated. By default, all that are here."
        ),
    ] = None,
    slots: Annotated[
        int | None, typer.Option(min=1, max=256, help="Attempts at once; by default max_concurrent.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="By default the machine's. It is also a label.")] = None,
    folder: Annotated[
        Path | None,
        typer.Option("--dir", help="For clones and worktrees; by default ~/delivery-worker/NAME."),
    ] = None,
) -> None:
    """Run attempts for other machines. Stop it once to drain it, and twice to hand its work over."""
    from delivery.operations import workers

    def say(text: str) -> None:
        with suppress(OSError):  # it drains when its terminal closes
            output.say(f"{time.strftime('%H:%M:%S')} {output.one_line(text)}")

    workers.serve(
        allow or (), say=say, name=name, labels=label or (), drivers=driver or (), slots=slots, folder=folder
    )
    say("Stopped.")


def workers(repo: Repo = None, format: FormatOption = Format.TEXT) -> None:
    """List the workers that are alive."""
    from delivery.cli import views
    from delivery.operations import workers

    cards = workers.workers(repo)
    if format == Format.JSON:
        output.as_json(cards)
    elif not cards:
        print("No worker is alive. Start one with `delivery worker --allow URL`.")
    else:
        rows = [
            (
                card.name,
                f"{card.busy}/{card.slots}{' draining' * card.draining}",
                *map(", ".join, (card.drivers, card.labels, card.repositories)),
            )
            for card in cards
        ]
        views.grid(rows, ("WORKER", "BUSY", "DRIVERS", "LABELS", "REPOSITORIES"))
