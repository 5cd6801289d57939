"""The `stats` command."""

from typing import TYPE_CHECKING, Annotated

import typer

from delivery.cli import output
from delivery.cli.options import Format, FormatOption, Repo

if TYPE_CHECKING:
    from delivery.operations.stats import Figures


def stats(
    days: Annotated[
        int | None, typer.Option(min=1, max=36500, help="Only tasks spawned this recently.")
    ] = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Show merge rate, attempts and cost per merge, time in each state and your interventions, by driver."""
    from delivery.cli import views
    from delivery.operations.stats import stats as count

    found = count(repo, days)
    if format == Format.JSON:
        output.as_json(found)
    elif not found.total.tasks:
        print("No tasks to count.")
    else:
        columns = [_column(figures) for figures in (*found.drivers.values(), found.total)]
        rows = [(name, *(column.get(name, "-") for column in columns)) for name in columns[-1]]
        views.grid(rows, ("", *found.drivers, "all"))


def _column(figures: "Figures") -> dict[str, str]:
    from delivery.cli.views import duration

    def known(value: float | None, form: str) -> str:
        return "-" if value is None else form.format(value)

    return {
        "tasks": str(figures.tasks),
        "tasks merged": str(figures.merged),
        "tasks abandoned": str(figures.abandoned),
        "merge rate": known(figures.merge_rate, "{:.0%}"),
        "attempts per merge": known(figures.attempts_per_merge, "{:.1f}"),
        "cost reported": known(figures.cost_usd, "${:.2f}"),
        "cost per merge": known(figures.cost_per_merge_usd, "${:.2f}"),
        **{
            f"mean time {state}": duration(time / figures.tasks)
            for state, time in figures.seconds_in_state.items()
        },
        "interventions": str(sum(figures.interventions.values())),
        **{f"  {name}": str(count) for name, count in figures.interventions.items() if count},
    }
