"""Sums over many tasks, worked out by SQLite."""

from pathlib import Path

from delivery.store.reader import Record, query

# Entrants count towards the task that they race for.
_TASKS = """WITH chosen AS (
    SELECT id, coalesce(driver, 'unknown') AS driver, status, coalesce(attempt_count, 0) AS attempts,
        json_extract(machine, '$.cost_usd') AS cost, status IN ('merged', 'abandoned') AS finished
    FROM tasks WHERE json_extract(machine, '$.parent') IS NULL AND coalesce(created_at, '') >= ?)"""


def outcomes(path: Path, since: str) -> list[Record]:
    sums = """SELECT driver, count(*) AS tasks, sum(status = 'merged') AS merged,
        sum(status = 'abandoned') AS abandoned, sum(attempts * finished) AS finished_attempts,
        sum(cost) AS cost, sum(iif(finished, cost, NULL)) AS finished_cost,
        sum(finished AND attempts AND cost IS NULL) AS unpriced FROM chosen GROUP BY driver"""
    return query(path, f"{_TASKS} {sums}", since)


def events(path: Path, since: str) -> list[Record]:
    counts = """SELECT driver, event_type AS name, count(*) AS amount
        FROM chosen JOIN task_events ON task_id = chosen.id GROUP BY 1, 2"""
    return query(path, f"{_TASKS} {counts}", since)


def seconds(path: Path, since: str) -> list[Record]:
    """The time spent in each state that is not final, up to now."""
    stays = """, stays AS (
        SELECT driver, new_status AS name, julianday(created_at) AS began,
            lead(julianday(created_at), 1, iif(finished, NULL, julianday('now')))
            OVER (PARTITION BY task_id ORDER BY task_events.id) AS ended
        FROM chosen JOIN task_events ON task_id = chosen.id WHERE new_status != '')
        SELECT driver, name, round(total(max(ended - began, 0)) * 86400) AS amount FROM stays
        WHERE name NOT IN ('merged', 'abandoned') GROUP BY 1, 2"""
    return query(path, _TASKS + stays, since)
