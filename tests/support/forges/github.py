"""A stand-in GitHub Enterprise Server: its REST routes. GraphQL is in github_graph.py."""

import hmac

from delivery.core.pulls import CheckState, PullState
from tests.support.forges import github_graph as graph
from tests.support.forges.github_schemas import check_request, check_response
from tests.support.forges.records import Change, Run, Suite, time_of
from tests.support.forges.server import Request, Response
from tests.support.forges.stand_in import RefusalError, Routes, StandIn, found, page_of
from tests.support.forges.stand_in_repository import StandInRepository as It
from tests.support.forges.world import READER, US

_ROOT = "/repos/{owner}/{repo}"
route = Routes()


class GitHubHosting(StandIn):
    name = "github"
    owner = "organisation"
    token_variable = "GH_ENTERPRISE_TOKEN"
    pull_ref = "refs/pull/{}/head"
    rate_prefix = "X-RateLimit"

    def sign(self, body: bytes, secret: str) -> dict[str, str]:
        return {"X-Hub-Signature-256": f"sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}"}

    def api(self, repository: It, request: Request) -> Response:
        if (request.method, request.path) == ("POST", "/api/graphql"):
            return Response(200, graph.execute(repository, **request.json))
        root = f"/api/v3/repos/{repository.project}"
        found(request.path.startswith(f"{root}/") or None)
        template, handler, values = route.find(request.method, request.path.removeprefix(root))
        check_request(_ROOT + template, request)
        response = handler(repository, request, *values)
        check_response(_ROOT + template, request.method, response)
        return response


def _change(it: It, number: str) -> Change:
    return found(it.changes.get(int(number)))


def _run(it: It, run_id: str) -> Run:
    return found(next((run for run in it.runs if run.id == int(run_id)), None))


def _suite(it: It, suite_id: str) -> Suite:
    return found(next((suite for suite in it.suites if suite.id == int(suite_id)), None))


def _lower(progress: dict) -> dict:
    return {name: value and value.lower() for name, value in progress.items()}


def _pull(it: It, change: Change) -> dict:
    return {"number": change.number, "html_url": f"{it.site.url}/{it.project}/pull/{change.number}"}


def _workflow_run(it: It, suite: Suite) -> dict:
    file = graph.workflow_of(suite)
    names = {"id": suite.id, "name": file["name"], "workflow_id": file["databaseId"]}
    names |= {"event": suite.event, "run_attempt": suite.attempt}
    url = f"{it.site.url}/{it.project}/actions/runs/{suite.id}"
    return {**names, "html_url": url, **_lower(graph.suite_progress(it, suite))}


def _job(it: It, run: Run) -> dict:
    names = {"id": run.id, "name": run.name, "run_attempt": run.attempt}
    return {
        **names,
        "html_url": f"{it.site.url}/{it.project}/runs/{run.id}",
        **_lower(graph.progress([run.state])),
    }


def _require_write(it: It) -> None:
    if not it.can_write(US):
        raise RefusalError(403, "Must have push access to this repository.")


@route("POST", "/pulls")
def create_pull(it: It, request: Request) -> Response:
    asked = request.json
    owner, _, branch = asked["head"].rpartition(":")
    source = f"{owner}/{it.name}" if owner else it.project
    if branch not in it.tips.get(source, {}) or asked["base"] not in it.tips[it.project]:
        raise RefusalError(422, "Validation Failed", errors=[{"field": "head", "code": "invalid"}])
    if it.open_change(source, branch, asked["base"]):
        raise RefusalError(422, "Validation Failed", errors=[{"message": "A pull request already exists."}])
    change = it.add_change(source, branch, asked["base"], asked["title"], asked["body"], US, asked["draft"])
    return Response(201, _pull(it, change))


@route("PATCH", "/pulls/{pull_number}")
def edit_pull(it: It, request: Request, number: str) -> Response:
    change = _change(it, number)
    change.body = request.json.get("body", change.body)
    change.state = PullState(request.json.get("state", change.state))
    return Response(200, _pull(it, change))


@route("PUT", "/pulls/{pull_number}/merge")
def merge(it: It, request: Request, number: str) -> Response:
    change, method = _change(it, number), request.json["merge_method"]
    _require_write(it)
    if request.json["sha"] != it.tips[change.source][change.branch]:
        raise RefusalError(409, "Head branch was modified. Review and try the merge again.")
    passable = ("CLEAN", "UNSTABLE", *(("BLOCKED", "BEHIND") if it.access == "owner" else ()))
    if graph.merge_state(it, change) not in passable or change.draft or it.merge_queue:
        raise RefusalError(405, "Pull Request is not mergeable")
    if it.squash_only and method != "squash":
        raise RefusalError(405, "This merge method is not allowed on this repository.")
    it.merge(change.number, squash=method == "squash")
    return Response(200, {"merged": True})


@route("POST", "/pulls/{pull_number}/requested_reviewers")
def request_review(it: It, request: Request, number: str) -> Response:
    change, names = _change(it, number), request.json["reviewers"]
    found(it.can_write(US) or None)
    if not all(name != change.author and (it.can_write(name) or name == READER) for name in names):
        raise RefusalError(422, "Reviews may only be requested from collaborators.")
    change.requested = list(dict.fromkeys([*change.requested, *names]))
    return Response(201, _pull(it, change))


@route("POST", "/issues/{issue_number}/comments")
def comment(it: It, request: Request, number: str) -> Response:
    it.comment(_change(it, number).number, request.json["body"], by=US)
    return Response(201, {"body": request.json["body"]})


@route("GET", "/issues/{issue_number}")
def issue(it: It, request: Request, number: str) -> Response:
    if change := it.changes.get(int(number)):
        return Response(
            200, {**_pull(it, change), "pull_request": {"html_url": _pull(it, change)["html_url"]}}
        )
    ticket = found(it.tickets.get(int(number)))
    text = {"title": ticket.title, "body": ticket.body or None, "state": "open" if ticket.open else "closed"}
    return Response(
        200, {"number": int(number), "html_url": f"{it.site.url}/{it.project}/issues/{number}", **text}
    )


@route("PATCH", "/issues/{issue_number}")
def edit_issue(it: It, request: Request, number: str) -> Response:
    _require_write(it)
    found(it.tickets.get(int(number))).open = request.json["state"] == "open"
    return issue(it, request, number)


@route("GET", "/collaborators/{username}/permission")
def permission(it: It, request: Request, person: str) -> Response:
    _require_write(it)
    return Response(200, {"permission": "write" if it.can_write(person) else "read"})


@route("GET", "/rules/branches/{branch}")
def rules(it: It, request: Request, branch: str) -> Response:
    methods = ["squash"] if it.squash_only else ["merge", "squash", "rebase"]
    listed = [
        {"type": "deletion"},
        {"type": "pull_request", "parameters": {"allowed_merge_methods": methods}},
    ]
    return page_of(request, listed if it.rule.ruleset and it.rule.branch == branch else [])


@route("GET", "/commits/{ref}/status")
def statuses(it: It, request: Request, commit: str) -> Response:
    listed = [
        {"id": run.id, "context": run.name, "state": graph.status_state(run).lower()}
        | {"description": run.log[:140], "target_url": None, "created_at": time_of(run.id)}
        for run in it.latest_runs(commit)
        if run.kind == "status"
    ]
    return page_of(request, listed, "statuses")


@route("GET", "/actions/runs")
def workflow_runs(it: It, request: Request) -> Response:
    suites = graph.workflow_runs(it, request.query["head_sha"])
    return page_of(request, [_workflow_run(it, suite) for suite in suites], "workflow_runs")


@route("GET", "/actions/runs/{run_id}")
def workflow_run(it: It, request: Request, run_id: str) -> Response:
    return Response(200, _workflow_run(it, _suite(it, run_id)))


@route("GET", "/actions/runs/{run_id}/jobs")
def jobs(it: It, request: Request, run_id: str) -> Response:
    return page_of(request, [_job(it, run) for run in graph.jobs_of(it, _suite(it, run_id))], "jobs")


@route("POST", "/actions/runs/{run_id}/rerun-failed-jobs")
def rerun(it: It, request: Request, run_id: str) -> Response:
    suite = _suite(it, run_id)
    _require_write(it)
    if graph.suite_progress(it, suite)["status"] != "COMPLETED":
        raise RefusalError(403, "This workflow is already running")
    suite.attempt += 1
    for run in graph.jobs_of(it, suite):
        if run.state is not CheckState.PASSED:
            it.rerun(run)
    return Response(201, {})


@route("GET", "/actions/jobs/{job_id}")
def job(it: It, request: Request, job_id: str) -> Response:
    return Response(200, _job(it, _run(it, job_id)))


@route("GET", "/actions/jobs/{job_id}/logs")
def job_log(it: It, request: Request, job_id: str) -> Response:
    run = _run(it, job_id)
    lines = "".join(f"{time_of(run.id)[:-1]}.0000000Z {line}\n" for line in run.log.splitlines())
    return it.site.redirect_to_storage(f"\ufeff{lines}".encode())


@route("GET", "/check-runs/{check_run_id}")
def check_run(it: It, request: Request, run_id: str) -> Response:
    return Response(200, {"output": {"summary": f"{_run(it, run_id).name} has findings.", "text": None}})


@route("GET", "/check-runs/{check_run_id}/annotations")
def annotations(it: It, request: Request, run_id: str) -> Response:
    lines = enumerate(_run(it, run_id).log.splitlines(), 1)
    place = {"path": "README.md", "annotation_level": "failure"}
    return page_of(request, [{**place, "start_line": line, "message": text} for line, text in lines])
