"""A GitLab pipeline's jobs as checks."""

from collections.abc import Iterator
from dataclasses import replace

from delivery.core.pulls import Check, CheckState
from delivery.forges.api import Api, Json, unless_refused
from delivery.forges.checks import awaited, in_place_of_log, one_per_name

PAGE = 100

_STATES = {
    "success": CheckState.PASSED,
    "skipped": CheckState.PASSED,
    "failed": CheckState.FAILED,
    "canceled": CheckState.CANCELLED,
}
_AT_REST = ("success", "skipped", "manual", "scheduled")
_WHOLE = "pipeline"
_DEEPEST = 3


class Pipelines:
    def __init__(self, api: Api) -> None:
        self._api = api

    def of_commit(self, project: str, commit: str) -> tuple[Check, ...]:
        found = self._api.get(f"{project}/pipelines", sha=commit, order_by="id", sort="desc", per_page=1)
        return one_per_name(self._checks(found[0], required=False)) if found else ()

    def of_merge_request(self, request: Json, project: Json) -> tuple[Check, ...]:
        pipeline = request.get("head_pipeline")
        required = bool(project["only_allow_merge_if_pipeline_succeeds"])
        if not pipeline or not self._tests(pipeline, request["sha"]):
            return (awaited(_WHOLE),) if required else ()
        if (
            required
            and pipeline["status"] == "skipped"
            and not project.get("allow_merge_on_skipped_pipeline")
        ):
            return (replace(awaited(_WHOLE), summary="The pipeline was skipped, and one must succeed."),)
        return one_per_name(self._checks(pipeline, required=required))

    def log(self, check: Check) -> bytes:
        if job := _job_path(check):
            with unless_refused(403, 404):
                return self._api.download(f"{job}/trace") or in_place_of_log(check)
        return in_place_of_log(check)

    def rerun(self, check: Check) -> bool:
        if job := _job_path(check):
            with unless_refused(403, 404):
                self._api.send("POST", f"{job}/retry")
                return True
        return False

    def _tests(self, pipeline: Json, head: str) -> bool:
        """`head_pipeline` lags behind a push. It may also run on a merge of the head into the base."""
        if pipeline["sha"] == head:
            return True
        if not pipeline["ref"].endswith(("/merge", "/train")):
            return False
        merged = self._api.get(f"/projects/{pipeline['project_id']}/repository/commits/{pipeline['sha']}")
        return head in merged["parent_ids"]

    def _checks(self, pipeline: Json, *, required: bool, depth: int = 0) -> list[Check]:
        project = f"/projects/{pipeline['project_id']}"
        path = f"{project}/pipelines/{pipeline['id']}"
        jobs = list(self._api.items(f"{path}/jobs", per_page=PAGE))
        bridges = list(self._api.items(f"{path}/bridges", per_page=PAGE))
        checks = [_check(job, f"job/{pipeline['project_id']}/{job['id']}", required) for job in jobs]
        for bridge in bridges:
            checks += self._triggered(_with_child(bridge, pipeline), required, depth)
        if depth == 0:
            outside = self._outside(pipeline, {job["name"] for job in (*jobs, *bridges)})
            checks += [_check(status, f"status/{status['id']}", required) for status in outside]
        whole = _check(pipeline | {"name": _WHOLE}, f"pipeline/{pipeline['id']}", required)
        # A pipeline with a bad configuration fails without a job, and one that is starting has none yet.
        if whole.state is not CheckState.PASSED and all(check.state is CheckState.PASSED for check in checks):
            checks.append(whole)
        return checks

    def _triggered(self, bridge: Json, required: bool, depth: int) -> list[Check]:
        """A trigger job has no log. When it fails, the jobs of the pipeline that it started say why."""
        check = _check(bridge, f"bridge/{bridge['id']}", required)
        if check.state is CheckState.FAILED and bridge["downstream_pipeline"] and depth < _DEEPEST:
            with unless_refused(403, 404):
                inner = self._checks(bridge["downstream_pipeline"], required=check.required, depth=depth + 1)
                if failed := [job for job in inner if job.state is CheckState.FAILED]:
                    return [replace(job, name=f"{check.name} / {job.name}") for job in failed]
        return [check]

    def _outside(self, pipeline: Json, jobs: set[str]) -> Iterator[Json]:
        """The statuses that a CI outside GitLab added to the pipeline."""
        path = f"/projects/{pipeline['project_id']}/repository/commits/{pipeline['sha']}/statuses"
        for status in self._api.items(path, pipeline_id=pipeline["id"], per_page=PAGE):
            if status["name"] not in jobs and status.get("pipeline_id", pipeline["id"]) == pipeline["id"]:
                yield status


def _with_child(bridge: Json, parent: Json) -> Json:
    """Unless it has a `strategy`, a trigger job succeeds as soon as its child pipeline exists."""
    child = bridge["downstream_pipeline"]
    ours = bridge["status"] == "success" and child and child["project_id"] == parent["project_id"]
    return bridge | {"status": child["status"]} if ours and child["status"] not in _AT_REST else bridge


def _check(job: Json, run: str, required: bool) -> Check:
    state = _STATES.get(job["status"], CheckState.PENDING)
    summary = job.get("yaml_errors") or job.get("failure_reason") or job.get("description") or ""
    optional = job.get("allow_failure", False)
    if optional and job["status"] in ("failed", "canceled", "manual"):
        state, summary = CheckState.PASSED, f"Optional: {job['status']}."
    elif job["status"] == "manual":
        summary = "Waits for someone to start it."
    url = job.get("web_url") or job.get("target_url") or ""
    return Check(job["name"], state, required and not optional, summary, url, run)


def _job_path(check: Check) -> str | None:
    kind, *ids = check.run.split("/")
    return f"/projects/{ids[0]}/jobs/{ids[1]}" if kind == "job" else None
