"""The stand-in GitHub's GraphQL objects. Queries run against the published schema with these as data."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

import graphql

from delivery.core.pulls import CheckState, PullState, Verdict
from tests.support.forges.git import GitError, git
from tests.support.forges.github_schemas import checked_query, schema
from tests.support.forges.records import Change, Opinion, Remark, Run, Suite, Thread, time_of
from tests.support.forges.stand_in_repository import StandInRepository
from tests.support.forges.world import BOT, OUTSIDER, READER, TEAMMATE, US

_CONCLUSIONS = {CheckState.PASSED: "SUCCESS", CheckState.FAILED: "FAILURE", CheckState.CANCELLED: "CANCELLED"}
# A reader looks like a writer here, and a writer whose membership is private like a stranger.
_ASSOCIATIONS = {READER: "MEMBER", TEAMMATE: "NONE", OUTSIDER: "CONTRIBUTOR", BOT: "NONE"}


class TypedError(Exception):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def execute(repository: StandInRepository, query: str, variables: dict) -> dict:
    document, points = checked_query(query)
    repository.points += points
    result = graphql.execute_sync(
        schema(), document, Graph(repository).root(), variable_values=variables, field_resolver=_resolve
    )
    for error in result.errors or ():
        if not isinstance(error.original_error, TypedError):
            raise error
    errors = [
        {"type": e.original_error.kind, "path": e.path, "message": e.message} for e in result.errors or ()
    ]
    return {"data": result.data, **({"errors": errors} if errors else {})}


def _resolve(source: dict, info: graphql.GraphQLResolveInfo, **arguments: Any) -> Any:
    value = source[info.field_name]  # a field that the stand-in lacks is an error, not null
    return value(**arguments) if callable(value) else value


def _connection(items: Sequence[Any]) -> Callable[..., dict]:
    def page(first: int = 0, last: int = 0, after: str | None = None, orderBy: object = None) -> dict:
        start = len(items) - last if last else int(after or 0)
        end = start + (first or last)
        return {
            "nodes": items[start:end],
            "pageInfo": {"hasNextPage": end < len(items), "endCursor": str(end)},
        }

    return page


def _refused(kind: str, message: str) -> Any:
    raise TypedError(kind, message)


def progress(states: Sequence[CheckState], outcome: str = "") -> dict:
    if outcome == "queued" or (not outcome and CheckState.PENDING in states):
        return {"status": "QUEUED", "conclusion": None}
    worst = next((s for s in (CheckState.FAILED, CheckState.CANCELLED) if s in states), CheckState.PASSED)
    return {"status": "COMPLETED", "conclusion": outcome.upper() or _CONCLUSIONS[worst]}


def jobs_of(repository: StandInRepository, suite: Suite) -> list[Run]:
    runs = repository.latest_runs(suite.commit)
    return [run for run in runs if run.kind == "job" and repository.suite_of(run) is suite]


def workflow_of(suite: Suite) -> dict:
    return {"databaseId": zlib.crc32(suite.workflow.encode()) >> 1, "name": suite.workflow.partition("/")[0]}


def workflow_runs(repository: StandInRepository, commit: str) -> list[Suite]:
    return [s for s in repository.suites if s.commit == commit and (s.outcome or jobs_of(repository, s))]


def suite_progress(repository: StandInRepository, suite: Suite) -> dict:
    return progress([run.state for run in jobs_of(repository, suite)], suite.outcome)


def status_state(run: Run) -> str:
    return "ERROR" if run.state is CheckState.CANCELLED else _CONCLUSIONS.get(run.state, "PENDING")


def merge_state(repository: StandInRepository, change: Change) -> str:
    if change.state is not PullState.OPEN or change.lag:
        return "UNKNOWN"
    if repository.conflicts(change):
        return "DIRTY"
    rule = repository.rule_for(change)
    states = {run.name: run.state for run in repository.runs if run.commit == change.head}
    if (
        any(states.get(name) is not CheckState.PASSED for name in rule.checks)
        or _decision(repository, change) not in ("APPROVED", None)
        or (rule.resolved_threads and change.has_open_thread)
        or rule.other
    ):
        return "BLOCKED"
    if rule.up_to_date and repository.behind_by(change):
        return "BEHIND"
    return "CLEAN" if all(state is CheckState.PASSED for state in states.values()) else "UNSTABLE"


def _decision(repository: StandInRepository, change: Change) -> str | None:
    if not repository.rule_for(change).approvals:
        return None
    if any(map(repository.can_write, change.standing(Verdict.CHANGES_REQUESTED))):
        return "CHANGES_REQUESTED"
    return "REVIEW_REQUIRED" if repository.approvals_left(change) else "APPROVED"


class Graph:
    def __init__(self, repository: StandInRepository) -> None:
        self._it = repository
        self._page = f"{repository.site.url}/{repository.project}"

    def root(self) -> dict:
        return {
            "repository": self._repository,
            "node": lambda id: self._thread(*self._find_thread(id)),
            "addPullRequestReviewThreadReply": self._reply,
            "enqueuePullRequest": self._enqueue,
        }

    def _repository(self, owner: str, name: str, **_: object) -> dict:
        if f"{owner}/{name}" != self._it.project:
            raise TypedError(
                "NOT_FOUND", f"Could not resolve to a Repository with the name '{owner}/{name}'."
            )
        return {
            "pullRequest": self._pull,
            "pullRequests": self._pulls,
            "object": self._object,
            "viewerDefaultMergeMethod": "MERGE",
            "squashMergeAllowed": True,
            # A ruleset narrows the methods without a trace in these.
            "mergeCommitAllowed": not self._it.squash_only or self._it.rule.ruleset,
            "rebaseMergeAllowed": not self._it.squash_only or self._it.rule.ruleset,
        }

    def _pulls(self, headRefName: str, states: list[str], orderBy: dict, **page: Any) -> dict:
        found = [
            c for c in self._it.changes.values() if c.branch == headRefName and c.state.upper() in states
        ]
        found.sort(key=lambda change: change.number, reverse=orderBy["direction"] == "DESC")
        return _connection([self._pull(change.number) for change in found])(**page)

    def _pull(self, number: int) -> dict:
        if not (change := self._it.changes.get(number)):
            raise TypedError("NOT_FOUND", f"Could not resolve to a PullRequest with the number of {number}.")
        commits = [head for _, head, _ in change.versions]
        shown = commits[:-1] if change.lag == "checks" and len(commits) > 1 else commits
        return {
            "id": f"PR_{number}",
            "number": number,
            "url": f"{self._page}/pull/{number}",
            "state": change.state.upper(),
            "merged": change.state is PullState.MERGED,
            "title": change.title,
            "body": change.body,
            "isDraft": change.draft,
            "updatedAt": time_of(change.versions[-1][0]),  # moves as seldom as it possibly could
            "headRefName": change.branch,
            "headRefOid": change.head,
            "headRepository": {"nameWithOwner": change.source},
            "isCrossRepository": change.source != self._it.project,
            "baseRefName": change.base,
            "baseRefOid": change.versions[-1][2],
            "baseRef": lambda: self._base(change),
            "mergeStateStatus": lambda: merge_state(self._it, change),
            "reviewDecision": None if self._it.rule.ruleset else _decision(self._it, change),
            "isMergeQueueEnabled": self._it.merge_queue,
            "isInMergeQueue": change.queued,
            "autoMergeRequest": None,
            "commits": _connection([{"commit": self._commit(commit)} for commit in shown]),
            **self._talk(change),
        }

    def _talk(self, change: Change) -> dict:
        # An inline comment is always part of a review.
        wrappers = [
            Opinion(r.by, None, "", r.thread.commit, r.pending, id=r.id) for r in change.remarks if r.thread
        ]
        opinions = sorted([*change.opinions, *wrappers], key=lambda opinion: opinion.id)
        talk = {
            "totalCommentsCount": len(change.remarks),
            "reviews": _connection([self._review(opinion) for opinion in opinions]),
            "comments": _connection(
                [self._said("IC", remark) for remark in change.remarks if not remark.thread]
            ),
            "reviewThreads": _connection([self._thread(change, thread) for thread in change.threads]),
        }
        if change.number in self._it.broken:
            talk["reviews"] = lambda **_: _refused(
                "RESOURCE_LIMITS_EXCEEDED", "Resource limits were exceeded."
            )
        return talk

    def _base(self, change: Change) -> dict:
        rule, admin = self._it.rule_for(change), self._it.access == "owner"
        classic = {
            "requiredApprovingReviewCount": rule.approvals,
            "requiredStatusCheckContexts": rule.checks,
            "requiresConversationResolution": rule.resolved_threads,
            "requiresLinearHistory": False,
            "requiresApprovingReviews": bool(rule.approvals),
            "requiresStatusChecks": bool(rule.checks),
        }
        checks = {"requiredStatusChecks": [{"context": name} for name in rule.checks]}
        reviews = {
            "requiredApprovingReviewCount": rule.approvals,
            "requiredReviewThreadResolution": rule.resolved_threads,
        }
        rules = [
            {"type": "DELETION", "parameters": None},
            {
                "type": "REQUIRED_STATUS_CHECKS",
                "parameters": {"__typename": "RequiredStatusChecksParameters", **checks},
            },
            {"type": "PULL_REQUEST", "parameters": {"__typename": "PullRequestParameters", **reviews}},
        ]
        shown = classic if rule.branch and not rule.ruleset else None
        return {
            "target": self._commit(self._it.base_tip(change)),
            "refUpdateRule": None if admin else shown,
            "branchProtectionRule": self._unless_fine_grained(shown if admin else None),
            "rules": _connection(rules if rule.ruleset else []),
        }

    def _unless_fine_grained(self, value: Any) -> Any:
        hidden = self._it.fine_grained_token
        return (
            TypedError("FORBIDDEN", "Resource not accessible by personal access token") if hidden else value
        )

    def _object(self, expression: str) -> dict | None:
        try:
            return self._commit(git(self._it.bare(), "rev-parse", "--verify", f"{expression}^{{commit}}"))
        except GitError:
            return None

    def _commit(self, commit: str) -> dict:
        def rollup() -> dict | None:
            # Every attempt of a check run is listed, but only the latest of a status.
            runs = [run for run in self._it.runs if run.commit == commit and run.kind != "status"]
            statuses = [run for run in self._it.latest_runs(commit) if run.kind == "status"]
            contexts = [self._unless_fine_grained(self._check_run(run)) for run in runs]
            contexts += map(self._status, statuses)
            return {"contexts": _connection(contexts)} if contexts else None

        def suites(**page: Any) -> dict:
            idle_app = {"databaseId": 1, "status": "QUEUED", "conclusion": None, "workflowRun": None}
            return _connection([idle_app, *map(self._suite, workflow_runs(self._it, commit))])(**page)

        return {"__typename": "Commit", "oid": commit, "statusCheckRollup": rollup, "checkSuites": suites}

    def _suite(self, suite: Suite) -> dict:
        url = f"{self._page}/actions/runs/{suite.id}"
        run = {"databaseId": suite.id, "event": suite.event, "url": url, "workflow": workflow_of(suite)}
        return {
            "databaseId": suite.id,
            "app": {"slug": "github-actions"},
            "workflowRun": run,
        } | suite_progress(self._it, suite)

    def _check_run(self, run: Run) -> dict:
        app = {"databaseId": 2, "app": {"slug": "linter"}, "workflowRun": None}
        return {
            "__typename": "CheckRun",
            "databaseId": run.id,
            "name": run.name,
            "title": None,
            "detailsUrl": f"{self._page}/runs/{run.id}",
            "isRequired": lambda pullRequestNumber: self._is_required(run, pullRequestNumber),
            "checkSuite": lambda: app if run.kind == "app" else self._suite(self._it.suite_of(run)),
            **progress([run.state]),
        }

    def _status(self, run: Run) -> dict:
        return {
            "__typename": "StatusContext",
            "id": f"SC_{run.id}",
            "context": run.name,
            "state": status_state(run),
            "description": run.log[:140],
            "targetUrl": f"{self._it.site.storage_url}/builds/{run.id}",
            "createdAt": time_of(run.id),
            "isRequired": lambda pullRequestNumber: self._is_required(run, pullRequestNumber),
        }

    def _is_required(self, run: Run, number: int) -> bool:
        return run.name in self._it.rule_for(self._it.changes[number]).checks

    def _said(self, prefix: str, said: Remark | Opinion) -> dict:
        return {
            "id": f"{prefix}_{said.id}",
            "body": said.body,
            "author": {"__typename": "Bot" if said.by == BOT else "User", "login": said.by},
            "authorAssociation": _ASSOCIATIONS.get(said.by, "COLLABORATOR"),
            "authorCanPushToRepository": self._it.can_write(said.by) or said.by == BOT,  # as most apps can
            **dict.fromkeys(("createdAt", "updatedAt"), time_of(said.id)),
        }

    def _review(self, opinion: Opinion) -> dict:
        state = "PENDING" if opinion.pending else "DISMISSED" if opinion.dismissed else opinion.verdict
        return self._said("PRR", opinion) | {
            "state": (state or "COMMENTED").upper(),
            "submittedAt": None if opinion.pending else time_of(opinion.id),
            "commit": {"oid": opinion.commit},
        }

    def _thread(self, change: Change, thread: Thread) -> dict:
        def hunk() -> str:
            return self._it.diff(self._it.base_tip(change), thread.commit, thread.path)

        comments = [
            self._said("PRRC", remark)
            | {"state": "PENDING" if remark.pending else "SUBMITTED", "diffHunk": hunk}
            | {"pullRequestReview": self._said("PRR", remark)}
            for remark in change.remarks
            if remark.thread is thread
        ]
        return {
            "__typename": "PullRequestReviewThread",
            "id": f"PRRT_{thread.id}",
            "isResolved": thread.resolved,
            "path": thread.path,
            "line": thread.line if thread.commit == change.head else None,
            "originalLine": thread.line,
            "comments": _connection(comments),
        }

    def _find_thread(self, node: str) -> tuple[Change, Thread]:
        pairs = ((c, t) for c in self._it.changes.values() for t in c.threads if f"PRRT_{t.id}" == node)
        return next(pairs, None) or _refused(
            "NOT_FOUND", f"Could not resolve to a node with the id '{node}'."
        )

    def _reply(self, input: dict) -> dict:
        change, thread = self._find_thread(input["pullRequestReviewThreadId"])
        change.remarks.append(Remark(US, input["body"], thread))
        return {"comment": self._said("PRRC", change.remarks[-1])}

    def _enqueue(self, input: dict) -> dict:
        change = self._it.changes[int(input["pullRequestId"].removeprefix("PR_"))]
        if (
            input["expectedHeadOid"] != change.head
            or change.queued
            or merge_state(self._it, change) != "CLEAN"
        ):
            raise TypedError("UNPROCESSABLE", "The pull request cannot be added to the queue.")
        change.queued = True
        return {"mergeQueueEntry": {"id": f"MQE_{change.number}"}}
