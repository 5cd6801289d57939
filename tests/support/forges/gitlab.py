"""A stand-in GitLab: its REST routes. GitLab publishes no full schema, so nothing checks these but us."""

import email
import re
from urllib.parse import unquote

from delivery.core.pulls import PullState, Verdict
from tests.support.forges import gitlab_views as views
from tests.support.forges.git import git
from tests.support.forges.records import Change, Remark, Run, next_id, time_of
from tests.support.forges.server import Request, Response
from tests.support.forges.stand_in import RefusalError, Routes, StandIn, found, page_of
from tests.support.forges.stand_in_repository import StandInRepository as It
from tests.support.forges.world import BOT, PEOPLE, READER, US

_PROJECT = re.compile(r"/api/v4/projects/([^/]+)(.*)")
_COMMAND = re.compile(r"^/(close|merge|request_review)(?: (.*))?$\n?", re.MULTILINE | re.IGNORECASE)
route = Routes()


class GitLabHosting(StandIn):
    name = "gitlab"
    owner = "group/subgroup"
    token_variable = "GITLAB_TOKEN"
    pull_ref = "refs/merge-requests/{}/head"
    rate_prefix = "RateLimit"

    def sign(self, body: bytes, secret: str) -> dict[str, str]:
        return {"X-Gitlab-Token": secret}

    def api(self, repository: It, request: Request) -> Response:
        if match := re.fullmatch(r"/api/v4/users/(\d+)", request.path):
            return Response(200, {"bot": PEOPLE[int(match[1]) - 1] == BOT})
        _project(repository, request)
        _, handler, values = route.find(request.method, _PROJECT.fullmatch(request.path)[2])
        answer = handler(repository, request, *values)
        return (
            answer
            if isinstance(answer, Response)
            else Response(201 if request.method == "POST" else 200, answer)
        )


def _project(it: It, request: Request) -> str:
    named = unquote(found(_PROJECT.fullmatch(request.path))[1])
    return found(next((path for path, number in it.projects.items() if named in (path, str(number))), None))


def _change(it: It, number: str) -> Change:
    return found(it.changes.get(int(number)))


def _run(it: It, job_id: str) -> Run:
    return found(next((run for run in it.runs if run.id == int(job_id) and run.kind == "job"), None))


def _runs(it: It, pipeline_id: str) -> list[Run]:
    return it.latest_runs(found(next((s for s in it.suites if s.id == int(pipeline_id)), None)).commit)


def _obey(it: It, change: Change, text: str) -> str:
    """Run the quick actions in a text, and return the rest of it."""
    for command, arguments in _COMMAND.findall(text.replace("\r", "")):
        if command.lower() == "request_review":
            names = [
                name for name in re.findall(r"@(\S+)", arguments) if it.can_write(name) or name == READER
            ]
            change.requested = list(dict.fromkeys([*change.requested, *names]))
        else:
            (it.merge if command.lower() == "merge" else it.close)(change.number)
    return _COMMAND.sub("", text.replace("\r", ""))


def _require_mergeable(it: It, change: Change, request: Request) -> None:
    if not it.can_write(US):
        raise RefusalError(401, "401 Unauthorized")
    if request.json["sha"] != it.tips[change.source][change.branch]:
        raise RefusalError(409, "SHA does not match HEAD of source branch")
    if views.merge_status(it, change) != "mergeable" or (it.squash_only and not request.json["squash"]):
        raise RefusalError(405, "405 Method Not Allowed")


@route("GET", "")
def project(it: It, request: Request) -> dict:
    return views.project(it, _project(it, request))


@route("GET", "/members/all/{user}")
def member(it: It, request: Request, user: str) -> dict:
    name = PEOPLE[int(user) - 1]
    return {
        "access_level": found(30 if it.can_write(name) or name == BOT else 20 if name == READER else None)
    }


@route("GET", "/repository/branches/{branch}")
def branch(it: It, request: Request, name: str) -> dict:
    return {"commit": {"id": found(it.tips[it.project].get(name))}}


@route("GET", "/repository/commits/{sha}")
def commit(it: It, request: Request, sha: str) -> dict:
    return {"parent_ids": git(it.bare(), "log", "-1", "--format=%P", sha).split()}


@route("GET", "/repository/commits/{sha}/statuses")
def statuses(it: It, request: Request, sha: str) -> Response:
    return page_of(request, [views.job(it, run) for run in it.latest_runs(sha) if run.kind != "bridge"])


@route("GET", "/repository/compare")
def compare(it: It, request: Request) -> dict:
    old, new = request.query["from"], request.query["to"]
    paths = git(it.bare(), "diff", "--name-only", f"{old}...{new}").splitlines()
    return {"diffs": [{"new_path": path, "diff": it.diff(old, new, path)} for path in paths]}


@route("GET", "/merge_requests")
def merge_requests(it: It, request: Request) -> Response:
    asked = request.query
    changes = [change for change in reversed(it.changes.values()) if change.branch == asked["source_branch"]]
    changes = [change for change in changes if asked["state"] == "all" or change.state is PullState.OPEN]
    return page_of(request, [views.listed_request(it, change) for change in changes])


@route("POST", "/merge_requests")
def create(it: It, request: Request) -> dict:
    asked, source = request.json, _project(it, request)
    assert asked["target_project_id"] == it.projects[it.project]
    names, title = (source, asked["source_branch"], asked["target_branch"]), asked["title"]
    if asked["source_branch"] not in it.tips[source]:
        raise RefusalError(400, {"source_branch": ["does not exist"]})
    if other := it.open_change(*names):
        raise RefusalError(
            409, [f"Another open merge request already exists for this source branch: !{other.number}"]
        )
    change = it.add_change(*names, title, "", US, title.startswith("Draft:"))
    change.body = _obey(it, change, asked["description"])
    return views.listed_request(it, change)


@route("GET", "/merge_requests/{iid}")
def merge_request(it: It, request: Request, number: str) -> dict:
    change = _change(it, number)
    counted = "include_diverged_commits_count" in request.query
    return views.merge_request(it, change) | (
        {"diverged_commits_count": it.behind_by(change)} if counted else {}
    )


@route("PUT", "/merge_requests/{iid}")
def edit(it: It, request: Request, number: str) -> dict:
    change = _change(it, number)
    change.body = _obey(it, change, request.json.get("description", change.body))
    if request.json.get("state_event") == "close":
        it.close(change.number)
    return views.merge_request(it, change)


@route("PUT", "/merge_requests/{iid}/merge")
def merge(it: It, request: Request, number: str) -> dict:
    change = _change(it, number)
    assert not it.merge_queue, "this would jump the merge train"
    _require_mergeable(it, change, request)
    it.merge(change.number, squash=request.json["squash"])
    return views.merge_request(it, change)


@route("POST", "/merge_trains/merge_requests/{iid}")
def board_train(it: It, request: Request, number: str) -> list:
    change = _change(it, number)
    _require_mergeable(it, change, request)
    if change.queued:
        raise RefusalError(409, "Merge request is already set to Auto-Merge")
    change.queued = True
    return [{"status": "idle"}]


@route("GET", "/merge_trains/merge_requests/{iid}")
def train_car(it: It, request: Request, number: str) -> dict:
    if not it.can_write(US):
        raise RefusalError(403, "403 Forbidden")
    return found({"status": "fresh"} if _change(it, number).queued else None)


@route("GET", "/merge_requests/{iid}/approvals")
def approvals(it: It, request: Request, number: str) -> dict:
    change = _change(it, number)
    approved = [{"user": views.user(name)} for name in change.standing(Verdict.APPROVED)]
    return {"approved_by": approved, "approvals_left": it.approvals_left(change)}


@route("GET", "/merge_requests/{iid}/reviewers")
def reviewers(it: It, request: Request, number: str) -> Response:
    return page_of(request, views.reviewers(_change(it, number)))


@route("GET", "/merge_requests/{iid}/versions")
def versions(it: It, request: Request, number: str) -> Response:
    known = reversed(_change(it, number).versions)
    return page_of(
        request, [{"id": at, "head_commit_sha": head, "created_at": time_of(at)} for at, head, _ in known]
    )


@route("GET", "/merge_requests/{iid}/discussions")
def discussions(it: It, request: Request, number: str) -> Response:
    if int(number) in it.broken:
        raise RefusalError(500, "500 Internal Server Error")
    return page_of(request, views.discussions(_change(it, number)))


@route("POST", "/merge_requests/{iid}/notes")
@route("POST", "/merge_requests/{iid}/discussions/{discussion}/notes")
def note(it: It, request: Request, number: str, discussion: str = "") -> Response:
    change = _change(it, number)
    thread = (
        found(next((t for t in change.threads if f"t{t.id}" == discussion), None)) if discussion else None
    )
    if not (body := _obey(it, change, request.json["body"])):
        return Response(202, {"commands_changes": {}})
    change.remarks.append(Remark(US, body, thread))
    return Response(201, {"body": body})


@route("GET", "/pipelines")
def pipelines(it: It, request: Request) -> Response:
    suites = [suite for suite in reversed(it.suites) if suite.commit == request.query["sha"]]
    return page_of(request, [views.pipeline(it, suite) for suite in suites])


@route("GET", "/pipelines/{id}/{kind}s")
def jobs(it: It, request: Request, pipeline_id: str, kind: str) -> Response:
    assert kind in ("job", "bridge")
    return page_of(request, [views.job(it, run) for run in _runs(it, pipeline_id) if run.kind == kind])


@route("GET", "/jobs/{id}/trace")
def trace(it: It, request: Request, job_id: str) -> Response:
    return it.site.redirect_to_storage(_run(it, job_id).log.encode())


@route("POST", "/jobs/{id}/retry")
def retry(it: It, request: Request, job_id: str) -> dict:
    run = _run(it, job_id)
    if run not in it.latest_runs(run.commit) or not it.can_write(US):
        raise RefusalError(403, "403 Forbidden - Job is not retryable")
    it.rerun(run)
    return views.job(it, it.runs[-1])


@route("GET", "/issues/{iid}")
def issue(it: It, request: Request, number: str) -> dict:
    ticket = found(it.tickets.get(int(number)))
    text = {
        "title": ticket.title,
        "description": ticket.body or None,
        "state": "opened" if ticket.open else "closed",
    }
    return {"web_url": f"{it.site.url}/{it.project}/-/issues/{number}", **text}


@route("PUT", "/issues/{iid}")
def edit_issue(it: It, request: Request, number: str) -> dict:
    found(it.tickets.get(int(number))).open = request.json["state_event"] != "close"
    return issue(it, request, number)


@route("POST", "/uploads")
def upload(it: It, request: Request) -> dict:
    form = email.message_from_bytes(
        f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode() + request.body
    )
    (part,) = (
        part for part in form.get_payload() if part.get_param("name", header="content-disposition") == "file"
    )
    path = f"/-/project/{it.projects[it.project]}/uploads/{next_id()}/{part.get_filename()}"
    it.uploads[it.site.url + path] = part.get_payload(decode=True)
    return {"full_path": path}
