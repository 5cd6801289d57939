"""How tasks have fared, by driver."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from delivery.core.states import State
from delivery.runtime import project
from delivery.store import totals
from delivery.store.reader import Record
from delivery.store.times import timestamp

# Event -> what it is called here. A merge is left out: it is meant to be a person's act.
_INTERVENTIONS = {
    "correction": "redirect",
    **{name: name for name in ("retry", "review", "accept", "take_over", "kill")},
}


@dataclass(frozen=True)
class Figures:
    """What is "per merge" is all that finished tasks used, abandoned ones too. None is unknown."""

    tasks: int
    merged: int
    abandoned: int
    merge_rate: float | None
    attempts_per_merge: float | None
    cost_usd: float | None  # as far as agents reported it
    cost_per_merge_usd: float | None
    seconds_in_state: dict[str, float]
    interventions: dict[str, int]


@dataclass(frozen=True)
class Stats:
    total: Figures
    drivers: dict[str, Figures]  # a task counts for the driver that had it last


def stats(repo: Path | None, days: int | None = None) -> Stats:
    """Merge rate, attempts and cost per merge, time in each state and a person's interventions."""
    path = project.find(repo).database
    since = timestamp(time.time() - days * 86400) if days else ""
    tables = [read(path, since) for read in (totals.outcomes, totals.seconds, totals.events)]
    drivers = {
        name: _figures(*([row for row in rows if row["driver"] == name] for rows in tables))
        for name in sorted(row["driver"] for row in tables[0])
    }
    return Stats(_figures(*tables), drivers)


def _figures(outcomes: Sequence[Record], seconds: Sequence[Record], events: Sequence[Record]) -> Figures:
    def total(column: str) -> int:
        return sum(row[column] or 0 for row in outcomes)

    merged, abandoned = total("merged"), total("abandoned")
    stays, counts = _added(seconds), _added(events)
    return Figures(
        tasks=total("tasks"),
        merged=merged,
        abandoned=abandoned,
        merge_rate=merged / (merged + abandoned) if merged + abandoned else None,
        attempts_per_merge=total("finished_attempts") / merged if merged else None,
        cost_usd=total("cost") if any(row["cost"] is not None for row in outcomes) else None,
        cost_per_merge_usd=total("finished_cost") / merged if merged and not total("unpriced") else None,
        seconds_in_state={state.value: stays[state] for state in State if state in stays},
        interventions={name: counts[kind] for kind, name in _INTERVENTIONS.items()},
    )


def _added(rows: Sequence[Record]) -> Counter[str]:
    sums: Counter[str] = Counter()
    for row in rows:
        sums[row["name"]] += row["amount"]
    return sums
