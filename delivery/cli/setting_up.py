"""Commands for the first day."""

from typing import Annotated

import typer

from delivery.cli import output
from delivery.cli.options import Format, FormatOption, Repo
from delivery.core.errors import DeliveryError


def init(
    setup: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Save this as setup_command, such as 'npm ci'.")
    ] = None,
    check: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Save this as check_command, such as 'npm test'.")
    ] = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Create the repository's database and settings file. The first spawn does this too."""
    from delivery.operations.setup import init as initialise

    done = initialise(repo, setup=setup, check=check)
    if format == Format.JSON:
        output.as_json(done)
        return
    output.pairs(
        {key: getattr(done, key) for key in ("database", "settings", "setup_command", "check_command")}
    )
    for note in done.notes:
        output.note(note)


def doctor(
    repo: Repo = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="Leave out the agents' logins, their services and the hosts.")
    ] = False,
    format: FormatOption = Format.TEXT,
) -> None:
    """Try git, tmux, the sandbox, the agents and the forge, and say how to mend what fails."""
    from delivery.cli import views
    from delivery.operations.doctor import doctor as examine

    findings = examine(repo, quick=quick)
    if format == Format.JSON:
        output.as_json(findings)
    else:
        views.grid([(each.level, each.subject, each.text) for each in findings])
    if problems := [each for each in findings if each.level == "problem"]:
        raise DeliveryError(" ".join(each.text for each in problems))


def demo(
    driver: Annotated[
        str | None, typer.Option(help="Use this real agent in place of the scripted one.")
    ] = None,
) -> None:
    """Run the whole loop on a throwaway repository. It needs no account or network."""
    from delivery.cli.table import COLOURS
    from delivery.operations.demo import demo as run

    def tell(state: str, text: str) -> None:
        label = typer.style(f"{state:>15}", fg=COLOURS.get(state, "yellow"))
        for line in text.strip().splitlines():
            typer.echo(f"{label}  {output.one_line(line)}")
            label = " " * 15

    agent = f"the real {driver}" if driver else "a bundled scripted agent, not a model"
    output.say(f"This demo uses {agent}. Git, tmux, the check and the database are real.\n")
    shown = run(driver, tell)
    output.say(
        f"\n{shown.patch}\n\nMerged after {shown.attempts} attempts. The throwaway repository is gone."
    )
    print('Next, in a repository of yours: delivery spawn "fix X"')
