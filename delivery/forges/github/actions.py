"""What GitHub's REST API knows of CI: logs, re-runs, and checks for tokens that GraphQL turns away."""

from delivery.core.errors import UnavailableError
from delivery.core.pulls import Check
from delivery.forges.api import Api, Json, unless_refused
from delivery.forges.checks import in_place_of_log
from delivery.forges.hosted import segment


class Actions:
    def __init__(self, api: Api, repository: str) -> None:
        self._api = api
        self._repository = repository

    def log(self, check: Check) -> bytes:
        kind, *ids = check.run.split("/")
        if kind == "job":
            with unless_refused(403, 404, 410):  # 410: it has expired
                return self._api.download(f"{self._repository}/actions/jobs/{ids[0]}/logs")
        if kind in ("job", "check"):
            with unless_refused(403, 404):
                return in_place_of_log(check, *self._report(ids[0]))
        return in_place_of_log(check)

    def rerun(self, check: Check) -> bool:
        """Only for Actions: another app's check can be re-requested by that app alone."""
        kind, *ids = check.run.split("/")
        if kind != "job":
            return False
        job, run = f"{self._repository}/actions/jobs/{ids[0]}", f"{self._repository}/actions/runs/{ids[1]}"
        with unless_refused(403, 404):
            workflow = self._api.get(run)
            # One re-run covers all of a workflow's failed jobs, so this job's may be under way already.
            if workflow["run_attempt"] > self._api.get(job)["run_attempt"]:
                return True
            if workflow["status"] != "completed":
                raise UnavailableError(f"GitHub can run {check.name} again only when its workflow has ended.")
            self._api.send("POST", f"{run}/rerun-failed-jobs")
            return True
        return False

    def contexts_and_suites(self, commit: str) -> tuple[list[Json], list[Json]]:
        """In GraphQL's shapes. Fine-grained tokens cannot read check runs, but can read jobs and statuses."""
        runs = self._api.items(
            f"{self._repository}/actions/runs", "workflow_runs", head_sha=commit, per_page=100
        )
        suites = [_suite(run) for run in runs]
        path = f"{self._repository}/commits/{segment(commit)}/status"
        contexts = [_status(status) for status in self._api.items(path, "statuses", per_page=100)]
        for suite in suites:
            path = f"{self._repository}/actions/runs/{suite['workflowRun']['databaseId']}/jobs"
            contexts += [_check_run(job, suite) for job in self._api.items(path, "jobs", per_page=100)]
        return contexts, suites

    def _report(self, check_run: str) -> list[str]:
        path = f"{self._repository}/check-runs/{check_run}"
        output = self._api.get(path)["output"]
        annotations = [
            f"{note['path']}:{note['start_line']}: {note['annotation_level']}: {note['message']}"
            for note in self._api.items(f"{path}/annotations", per_page=100)
        ]
        return [output["summary"], output["text"], *annotations]


def _progress(found: Json) -> Json:
    return {"status": (found["status"] or "").upper(), "conclusion": (found["conclusion"] or "").upper()}


def _suite(run: Json) -> Json:
    file = {"databaseId": run["workflow_id"], "name": run["name"]}
    workflow = {"event": run["event"], "url": run["html_url"], "workflow": file}
    return {"databaseId": run["id"], "workflowRun": {"databaseId": run["id"], **workflow}, **_progress(run)}


def _check_run(job: Json, suite: Json) -> Json:
    names = {"databaseId": job["id"], "name": job["name"], "title": "", "detailsUrl": job["html_url"]}
    return {"__typename": "CheckRun", "checkSuite": suite, **names, **_progress(job)}


def _status(status: Json) -> Json:
    renamed = {"state": status["state"].upper(), "targetUrl": status["target_url"]}
    return status | renamed | {"__typename": "StatusContext", "createdAt": status["created_at"]}
