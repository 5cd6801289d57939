"""The `stop` and `resume` commands."""

from typing import Annotated

import typer

from delivery.cli import output
from delivery.cli.options import Format, FormatOption, Repo


def stop(
    interrupt: Annotated[
        bool,
        typer.Option("--interrupt", help="Also end the agents at work. Their work is kept, and resumed."),
    ] = False,
    reason: Annotated[str, typer.Option(help="A note for whoever finds it stopped.")] = "",
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Pause every task and team in the repository until `delivery resume`, across restarts too."""
    from delivery.operations import halting

    stopped = halting.stop(repo, interrupt=interrupt, reason=reason)
    if format == Format.JSON:
        output.as_json(stopped)
        return
    print("Stopped: nothing starts, is pushed or is merged until `delivery resume`.")
    if stopped.interrupted:
        output.say(f"Interrupted: {', '.join(stopped.interrupted)}")
    if stopped.finishing:
        output.say(f"Still at work: {', '.join(stopped.finishing)}. `delivery stop --interrupt` ends them.")
    for name, error in stopped.errors.items():
        output.note(f"{name}: {error}")


def resume(repo: Repo = None, format: FormatOption = Format.TEXT) -> None:
    """Lift `delivery stop`. What waited for another reason still waits."""
    from delivery.operations import halting

    resumed = halting.resume(repo)
    if format == Format.JSON:
        output.as_json({"resumed": resumed})
    else:
        print("Resumed." if resumed else "Nothing was stopped.")
