"""GitHub's check runs, workflow runs and commit statuses as one list of checks."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from delivery.core.pulls import Check, CheckState
from delivery.forges.api import Json
from delivery.forges.checks import awaited, one_per_name, without_replaced

_STATES = {
    **dict.fromkeys(("SUCCESS", "NEUTRAL", "SKIPPED"), CheckState.PASSED),
    **dict.fromkeys(
        ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE", "ACTION_REQUIRED"), CheckState.FAILED
    ),
    "CANCELLED": CheckState.CANCELLED,
}


def to_checks(
    contexts: Sequence[Json], suites: Sequence[Json], required: Collection[str]
) -> tuple[Check, ...]:
    runs = sorted((c for c in contexts if c["__typename"] == "CheckRun"), key=lambda run: run["databaseId"])
    # Not by start time, which a queued re-run does not have yet.
    latest = list({(run["name"], *_source(run["checkSuite"])): run for run in runs}.values())
    # Apps leave suites queued for ever on commits that they ignore, so only those of Actions are read.
    workflows = {_source(s): s for s in sorted(suites, key=lambda s: s["databaseId"]) if s["workflowRun"]}
    latest += [run for suite in workflows.values() for run in _masked(suite, runs, latest)]
    latest.sort(key=lambda run: run["databaseId"])
    checks = without_replaced(
        (f"{_source(run['checkSuite'])[0]}/{run['name']}", _of_run(run, workflows, required))
        for run in latest
    )
    checks += [_of_status(c, required) for c in contexts if c["__typename"] == "StatusContext"]
    checks += _unexplained(list(workflows.values()), latest)
    checks += [awaited(name) for name in set(required) - {check.name for check in checks}]
    return one_per_name(checks)


def _source(suite: Json) -> tuple[str, str]:
    if run := suite["workflowRun"]:
        return str(run["workflow"]["databaseId"]), run["event"]  # two files may have one name
    return (suite["app"] or {}).get("slug", ""), ""


def _state(run: Json) -> CheckState:
    finished = run["status"] == "COMPLETED"
    return _STATES.get(run["conclusion"], CheckState.PENDING) if finished else CheckState.PENDING


def _of_run(run: Json, workflows: dict[tuple[str, str], Json], required: Collection[str]) -> Check:
    suite = run["checkSuite"]
    workflow = suite["workflowRun"]
    check = Check(
        name=run["name"],
        state=_state(run),
        required=run.get("isRequired", False) or run["name"] in required,
        summary=run["title"] or "",
        url=run["detailsUrl"] or "",
        run=f"job/{run['databaseId']}/{workflow['databaseId']}" if workflow else f"check/{run['databaseId']}",
    )
    newest = workflows.get(_source(suite))
    if newest and newest["databaseId"] > suite["databaseId"] and newest["status"] != "COMPLETED":
        return replace(check, state=CheckState.PENDING, summary="Its workflow is running again.")
    return check


def _of_status(status: Json, required: Collection[str]) -> Check:
    return Check(
        name=status["context"],
        state=_STATES.get(status["state"], CheckState.PENDING),
        required=status.get("isRequired", False) or status["context"] in required,
        summary=status["description"] or "",
        url=status["targetUrl"] or "",
        run=f"status/{status['id']}/{status['createdAt']}",
    )


def _masked(suite: Json, runs: Sequence[Json], latest: Sequence[Json]) -> list[Json]:
    """Two jobs of one run may have one name, and then look like a job and its re-run. The run knows better."""
    if _state(suite) is not CheckState.FAILED or _states_in(suite, latest) != {CheckState.PASSED}:
        return []
    return [run for run in runs if _is_in(suite, run) and _state(run) is CheckState.FAILED][-1:]


def _is_in(suite: Json, run: Json) -> bool:
    return bool(run["checkSuite"]["databaseId"] == suite["databaseId"])


def _states_in(suite: Json, runs: Sequence[Json]) -> set[CheckState]:
    return {_state(run) for run in runs if _is_in(suite, run)}


def _unexplained(workflows: Sequence[Json], runs: Sequence[Json]) -> Iterator[Check]:
    """Workflows with jobs yet to appear, or that ended before one could. The rollup shows neither."""
    newest = {_source(suite)[0]: suite for suite in sorted(workflows, key=lambda s: s["databaseId"])}
    for suite in workflows:
        jobs, state = _states_in(suite, runs), _state(suite)
        summary = "A job of the workflow could not start. Its page says why."
        if suite["conclusion"] == "ACTION_REQUIRED":
            state, summary = CheckState.PENDING, "A maintainer must approve this workflow before it runs."
        elif state is CheckState.PENDING:
            summary = "The workflow has not finished."
        waiting = state is CheckState.PENDING and state not in jobs
        dropped = state is CheckState.CANCELLED and newest[_source(suite)[0]] is suite
        if waiting or ((state is CheckState.FAILED or dropped) and jobs <= {CheckState.PASSED}):
            workflow = suite["workflowRun"]
            name, run = workflow["workflow"]["name"], f"workflow/{workflow['databaseId']}"
            yield Check(f"{name} (workflow)", state, summary=summary, url=workflow["url"], run=run)
