"""Gitea's commit statuses as checks, and the Actions logs behind them."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from urllib.parse import urljoin

from delivery.core.errors import UnavailableError
from delivery.core.pulls import Check, CheckState
from delivery.forges.api import Api, Json, unless_refused
from delivery.forges.checks import awaited, in_place_of_log, one_per_name, without_replaced
from delivery.forges.hosted import segment

PAGE = 50  # the most that a site gives by default

_STATES = {
    "success": CheckState.PASSED,
    "skipped": CheckState.PASSED,
    "failure": CheckState.FAILED,
    "error": CheckState.FAILED,
    "warning": CheckState.FAILED,  # versions disagree on whether it passes, so it does not
}
_JOB_PAGE = re.compile(r"/actions/runs/(?P<run>\d+)/jobs/\d+$")
_EVENT = re.compile(r" \((?:push|pull_request\w*)\)$")
_CANCELLED = re.compile(r"Has been cancelled|Cancell?ed after \S+")  # its state says failure
_CHOICE = re.compile(r"\{([^{}]*)\}")


class Statuses:
    def __init__(self, api: Api, repository: str, page: str) -> None:
        self._api = api
        self._repository = repository
        self._page = page

    def checks(self, commit: str, required: Sequence[str] = ()) -> tuple[Check, ...]:
        """`required` holds the globs of branch protection."""
        # The answer's own `state` speaks for one page only, so it is never read.
        path = f"{self._repository}/commits/{segment(commit)}/status"
        statuses = sorted(self._api.items(path, "statuses", limit=PAGE), key=lambda status: status["id"])
        contexts = {status["context"] for status in statuses}
        # Not by context: after Gitea 1.25, two workflow files with one name report side by side.
        if len({status["id"] for status in statuses}) < len(statuses):
            # One status came twice, so the pages shifted under us and another may have slipped between.
            raise UnavailableError(f"The checks of {commit[:12]} changed while we read them.")
        checks = [self._check(commit, status, required) for status in statuses]
        missing = [awaited(glob) for glob in required if not any(matches(glob, name) for name in contexts)]
        return one_per_name([*without_replaced((check.name, check) for check in checks), *missing])

    def log(self, check: Check) -> bytes:
        if job_page := _JOB_PAGE.search(check.url):
            for source in self._log_sources(check, job_page):
                with unless_refused(401, 403, 404):
                    return self._api.download(source)
            return in_place_of_log(check, "Gitea shows this job's log only to the repository's owners.")
        return in_place_of_log(check)

    def _log_sources(self, check: Check, job_page: re.Match[str]) -> Iterator[str]:
        commit = check.run.partition("/")[0]
        for run in self._runs(commit, job_page["run"]):
            for job in self._jobs(run["id"]):
                if "index_in_repo" in run:  # Forgejo's, whose jobs have only a name to go by
                    number = str(run["index_in_repo"])
                    found = number == job_page["run"] and check.name.endswith(f" / {job['name']}")
                else:
                    found = job.get("head_sha") == commit and job["html_url"].endswith(job_page[0])
                if found:
                    yield f"{self._repository}/actions/jobs/{job['id']}/logs"
        # The web page's own download, which serves public repositories. Built on our URL, not the status's.
        yield f"{self._page}{job_page[0]}/logs"

    def _runs(self, commit: str, run_in_url: str) -> list[Json]:
        with unless_refused(403, 404):
            return list(self._api.items(f"{self._repository}/actions/runs", "workflow_runs", head_sha=commit))
        # Only an owner may list runs. Any reader may open one by its id, which the URL's number can be.
        return [{"id": run_in_url}]

    def _jobs(self, run: int | str) -> Iterator[Json]:
        with unless_refused(403, 404):
            yield from self._api.items(f"{self._repository}/actions/runs/{run}/jobs", "jobs", limit=PAGE)

    def _check(self, commit: str, status: Json, required: Sequence[str]) -> Check:
        context, summary, target = status["context"], status["description"] or "", status["target_url"]
        state = _STATES.get(status["status"], CheckState.PENDING)
        return Check(
            # Without its event, a job has the same name on a pull request as on the base.
            name=_EVENT.sub("", context) if _JOB_PAGE.search(target or "") else context,
            state=CheckState.CANCELLED if _CANCELLED.fullmatch(summary) else state,
            required=any(matches(glob, context) for glob in required),
            summary=summary,
            url=urljoin(self._page, target) if target and target.startswith("/") else target or "",
            run=f"{commit}/{status['id']}",
        )


def matches(glob: str, context: str) -> bool:
    """Gitea's globs are the shell's, with {a,b} and backslashes."""
    if choice := _CHOICE.search(glob):
        before, after = glob[: choice.start()], glob[choice.end() :]
        return any(matches(before + option + after, context) for option in choice[1].split(","))
    return glob == context or fnmatchcase(context, re.sub(r"\\(.)", r"[\1]", glob))
