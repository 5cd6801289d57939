"""Rules about checks that hold on every hosted forge."""

from collections.abc import Iterable

from delivery.core.pulls import Check, CheckState

_WORST_FIRST = (CheckState.FAILED, CheckState.PENDING, CheckState.CANCELLED, CheckState.PASSED)


def one_per_name(checks: Iterable[Check]) -> tuple[Check, ...]:
    """Where checks share a name, as one job does on a push and on its pull request, the worst stands."""
    chosen: dict[str, Check] = {}
    for check in sorted(checks, key=lambda c: (c.name, not c.required, _WORST_FIRST.index(c.state))):
        chosen.setdefault(check.name, check)
    return tuple(chosen.values())


def without_replaced(runs: Iterable[tuple[str, Check]]) -> list[Check]:
    """Given (job, check) oldest first, drop each cancelled run that a later run of its job stands in for."""
    kept: list[Check] = []
    later: set[tuple[str, bool]] = set()
    for job, check in reversed(list(runs)):
        if check.state is not CheckState.CANCELLED or not {(job, True), (job, check.required)} & later:
            kept.append(check)
        later.add((job, check.required))
    return kept


def awaited(name: str) -> Check:
    return Check(name, CheckState.PENDING, required=True, summary="Required, and has not reported yet.")


def in_place_of_log(check: Check, *details: str) -> bytes:
    parts = (f"{check.name}: {check.state}", check.summary, *details, check.url)
    return "".join(f"{part}\n" for part in parts if part).encode(errors="replace")
