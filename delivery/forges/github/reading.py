"""One pass over a GitHub repository's pull requests, in batches."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from delivery.core.pulls import Check, CheckState, PullRequest, PullState, Verdict
from delivery.forges.api import Json, ServerError
from delivery.forges.github import queries
from delivery.forges.github.commits import Checked, Commits, is_hidden_check
from delivery.forges.github.graph import Answer, Graph, every_node
from delivery.forges.github.protection import Protection, is_hidden_protection, protection_of
from delivery.forges.github.talk import TalkReader
from delivery.forges.hosted import Observed, base_is_gone, is_ours, read_each
from delivery.forges.site import Site

_SMALL_BATCH = 5
_UNSEEN = Check(
    "checks that this token cannot read",
    CheckState.PENDING,
    summary="GitHub says that one has not passed. A classic token or gh's login would show which.",
)


def comes_from(site: Site, pull: Json) -> bool:
    name = (pull["headRepository"] or {}).get("nameWithOwner")
    return is_ours(site, name, same_repository=not pull["isCrossRepository"])


class Reading:
    def __init__(self, site: Site, graph: Graph, commits: Commits, talk: TalkReader) -> None:
        self._site = site
        self._graph = graph
        self._commits = commits
        self._talk = talk

    def observe(self, pulls: Mapping[int, PullRequest | None], size: int = queries.BATCH) -> Observed:
        observed: Observed = {}
        numbers = list(pulls)
        for start in range(0, len(numbers), size):
            batch = {number: pulls[number] for number in numbers[start : start + size]}
            try:
                observed |= self._batch(batch)
            except ServerError as error:
                # GitHub ends a query after 10 s. A smaller one may fit, where this one would never.
                smaller = len(batch) > _SMALL_BATCH and not error.retry_after
                observed |= self.observe(batch, _SMALL_BATCH) if smaller else dict.fromkeys(batch, error)
        return observed

    def _batch(self, pulls: Mapping[int, PullRequest | None]) -> Observed:
        answer = self._graph.ask_repository(" ".join(map(queries.watched, pulls)))
        # One request at a time, as GitHub asks.
        return read_each(pulls, lambda number: self._read(answer, number, pulls[number]), at_once=1)

    def _read(self, answer: Answer, number: int, last: PullRequest | None) -> PullRequest:
        errors = [error for error in answer.errors if error["path"][0] == f"p{number}"]
        if error := next((e for e in errors if not (is_hidden_protection(e) or is_hidden_check(e))), None):
            raise self._graph.failure(error)
        pull = answer.data[f"p{number}"]
        if not pull["baseRef"] and pull["state"] == "OPEN":
            raise base_is_gone(number, pull["baseRefName"])
        protection = self._protection(pull)
        talk = self._talk.read(pull, last)
        approvals = sum(r.verdict is Verdict.APPROVED and (r.can_write or r.bot) for r in talk.reviews)
        decision = pull["reviewDecision"]  # null under some rulesets that do demand reviews
        checked = self._checks(pull, errors, protection)
        seen = PullRequest(
            number=number,
            url=pull["url"],
            state=PullState(pull["state"].lower()),
            branch=pull["headRefName"],
            head=pull["headRefOid"],
            base=pull["baseRefName"],
            # baseRefOid is where the base was when the pull request was last pushed to.
            base_head=pull["baseRef"]["target"]["oid"] if pull["baseRef"] else pull["baseRefOid"],
            title=pull["title"],
            body=pull["body"],
            draft=pull["isDraft"],
            from_fork=not comes_from(self._site, pull),
            checks=_with_unseen(checked, pull["mergeStateStatus"]),
            reviews=talk.reviews,
            comments=talk.comments,
            approvals_missing=decision == "REVIEW_REQUIRED" or approvals < protection.approvals,
            threads_block=protection.resolved_threads
            and any(c.thread and not c.resolved for c in talk.comments),
            # Our git, with the user's settings, may find no conflict where GitHub does.
            behind=pull["mergeStateStatus"] in ("BEHIND", "DIRTY"),
            merging=pull["isInMergeQueue"] or pull["autoMergeRequest"] is not None,
            version=talk.version,
        )
        return replace(seen, blocked=_blocked(seen, pull, protection, checked))

    def _protection(self, pull: Json) -> Protection:
        def more(after: str) -> Json:
            fields = queries.pull(pull["number"], f"baseRef {{ {queries.rules(paged=True)} }}")
            return dict(self._graph.repository(fields, after=after)["pullRequest"]["baseRef"]["rules"])

        if not (ref := pull["baseRef"]):
            return Protection()
        return protection_of(ref, every_node(ref["rules"], more) if ref["rules"] else ())

    def _checks(self, pull: Json, errors: Sequence[Json], protection: Protection) -> Checked:
        head, number = pull["headRefOid"], pull["number"]
        for node in pull["commits"]["nodes"]:
            # Just after a push, the last commit can still be the one before, with its green checks.
            if node["commit"]["oid"] == head:
                return self._commits.complete(node["commit"], errors, number, protection.checks)
        return self._commits.fetch(head, number, protection.checks)


def _with_unseen(checked: Checked, merge_state: str) -> tuple[Check, ...]:
    green = all(check.state is CheckState.PASSED for check in checked.checks)
    hidden = not checked.complete and green and merge_state == "UNSTABLE"
    return (*checked.checks, _UNSEEN) if hidden else checked.checks


def _blocked(seen: PullRequest, pull: Json, protection: Protection, checked: Checked) -> str:
    """GitHub says only that it is blocked. That is news if nothing else that we report accounts for it."""
    explained = (
        seen.state is not PullState.OPEN
        or seen.draft
        or seen.merging
        or seen.approvals_missing
        or seen.threads_block
        or (
            pull["reviewDecision"] == "CHANGES_REQUESTED"
            and any(
                review.verdict is Verdict.CHANGES_REQUESTED and review.can_write for review in seen.reviews
            )
        )
        or any(check.required and check.state is not CheckState.PASSED for check in seen.checks)
    )
    if explained:
        return ""
    if pull["mergeStateStatus"] == "BLOCKED":
        return f"A rule on {seen.base} blocks the merge; the pull request's page says which."
    if pull["mergeStateStatus"] == "UNKNOWN" and protection.exists:
        return f"GitHub is still checking the rules on {seen.base}."
    if pull["mergeStateStatus"] == "UNKNOWN" and not checked.complete:
        return "GitHub is still weighing the checks that this token cannot read."
    return ""
