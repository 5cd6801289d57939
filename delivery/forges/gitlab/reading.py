"""One pass over a GitLab project's merge requests."""

from collections.abc import Mapping, Sequence

from delivery.core.errors import DeliveryError, UnavailableError
from delivery.core.pulls import Check, CheckState, PullRequest, PullState, Review, Verdict
from delivery.forges.api import Api, Json
from delivery.forges.gitlab.markup import as_written
from delivery.forges.gitlab.pipelines import PAGE, Pipelines
from delivery.forges.gitlab.talk import TalkReader
from delivery.forges.hosted import Memo, Observed, base_is_gone, read_each, segment

_STATES = {"opened": PullState.OPEN, "locked": PullState.OPEN, "merged": PullState.MERGED}
_LACKS_BASE = ("need_rebase", "conflict", "broken_status")
# What other fields already tell. Any other status blocks, including those of later versions.
_TOLD_ELSEWHERE = (
    "mergeable",
    "not_open",
    "draft_status",
    "not_approved",
    "discussions_not_resolved",
    *_LACKS_BASE,
)
_PIPELINE = ("ci_must_pass", "ci_still_running")
_UNSETTLED = ("checking", "unchecked", "preparing", "approvals_syncing")


def is_on_train(api: Api, project: Json, number: int) -> bool:
    if not project.get("merge_trains_enabled"):
        return False
    path = f"/projects/{project['id']}/merge_trains/merge_requests/{number}"
    return api.get_if_allowed(path) is not None  # only developers may ask


class Reading:
    def __init__(self, api: Api, path: str, project: Json, push_project: int, talk: TalkReader) -> None:
        self._api = api
        self._path = path
        self._project = project
        self._push_project = push_project
        self._talk = talk
        self._branch = Memo[str, Json | None](
            lambda name: api.get_if_allowed(f"{path}/repository/branches/{segment(name)}", absent=(404,))
        )

    def observe(self, pulls: Mapping[int, PullRequest | None]) -> Observed:
        return read_each(pulls, lambda number: self._read(number, pulls[number]), at_once=4)

    def _read(self, number: int, last: PullRequest | None) -> PullRequest:
        path = f"{self._path}/merge_requests/{number}"
        # Only a request for the one merge request makes GitLab work out its status anew.
        request = self._api.get(path, include_diverged_commits_count="true")
        if not request["sha"]:
            raise UnavailableError(f"GitLab is still preparing merge request {number}.")
        state, status = _STATES.get(request["state"], PullState.CLOSED), request["detailed_merge_status"]
        discussions = list(self._api.items(f"{path}/discussions", per_page=PAGE))
        approvals = self._api.get(f"{path}/approvals")
        reviews = self._talk.reviews(request, approvals, discussions)
        checks = Pipelines(self._api).of_merge_request(request, self._project)
        return PullRequest(
            number=number,
            url=request["web_url"],
            state=state,
            branch=request["source_branch"],
            head=request["sha"],
            base=request["target_branch"],
            base_head=self._base_head(request, state),
            title=request["title"],
            body=as_written(request["description"] or ""),
            draft=request["draft"],
            from_fork=request["source_project_id"] != self._push_project,
            checks=checks,
            reviews=reviews,
            comments=self._talk.comments(discussions, last),
            # The status names one obstacle only, so each of these has a second source.
            approvals_missing=status == "not_approved" or bool(approvals.get("approvals_left")),
            threads_block=status == "discussions_not_resolved"
            or not request["blocking_discussions_resolved"],
            behind=status in _LACKS_BASE or self._must_catch_up(request),
            blocked=_blocked(status, reviews, checks) if state is PullState.OPEN else "",
            merging=state is PullState.OPEN and self._is_merging(request),
        )

    def _base_head(self, request: Json, state: PullState) -> str:
        if base := self._branch(request["target_branch"]):
            return str(base["commit"]["id"])
        if state is PullState.OPEN:
            raise base_is_gone(request["iid"], request["target_branch"])
        return str(request["diff_refs"]["start_sha"])

    def _must_catch_up(self, request: Json) -> bool:
        linear = self._project["merge_method"] != "merge" and not self._project.get("merge_trains_enabled")
        return linear and bool(request.get("diverged_commits_count"))

    def _is_merging(self, request: Json) -> bool:
        by_itself = request["state"] == "locked" or request["merge_when_pipeline_succeeds"]
        return by_itself or is_on_train(self._api, self._project, request["iid"])


def _blocked(status: str, reviews: Sequence[Review], checks: Sequence[Check]) -> str:
    objected = any(review.verdict is Verdict.CHANGES_REQUESTED and review.can_write for review in reviews)
    # The whole pipeline must end, with the jobs that may fail; and a group can demand what the project does not.
    awaited = any(check.required and check.state is not CheckState.PASSED for check in checks)
    told = (status == "requested_changes" and objected) or (status in _PIPELINE and awaited)
    return "" if told or status in _TOLD_ELSEWHERE else obstacle(status).cause


def obstacle(status: str) -> DeliveryError:
    if status in _UNSETTLED:
        return UnavailableError("GitLab is still checking whether it can be merged.")
    return DeliveryError(f"GitLab blocks the merge: {status.replace('_', ' ')}.", "Its page says more.")
