"""One pass over a Gitea repository's pull requests."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import islice

from delivery.core.pulls import Comment, PullRequest, PullState, Review, Verdict
from delivery.forges.api import Api, Json, ServerError
from delivery.forges.gitea.statuses import PAGE, Statuses
from delivery.forges.gitea.writers import Writers
from delivery.forges.hosted import Memo, Observed, base_is_gone, is_ours, read_each, segment
from delivery.forges.site import Site

_VERDICTS = {"APPROVED": Verdict.APPROVED, "REQUEST_CHANGES": Verdict.CHANGES_REQUESTED}
_ACTIONS_USER = -2
_WORTH_A_LIST = 3

_Order = tuple[datetime, int]


def branch_of(pull: Json) -> str:
    # Once the branch is deleted, `ref` becomes refs/pull/N/head and only `label` keeps the name.
    return str(pull["head"]["label"])


def comes_from(site: Site, pull: Json) -> bool:
    head = pull["head"]
    same = head["repo_id"] == pull["base"]["repo_id"]
    return is_ours(site, (head["repo"] or {}).get("full_name"), same_repository=same)


class Reading:
    """Reviews and threads are read afresh every time: resolving, undismissing and deleting leave no trace
    in `updated_at`, and it counts whole seconds."""

    def __init__(self, api: Api, site: Site, repository: str, statuses: Statuses) -> None:
        self._api = api
        self._site = site
        self._repository = repository
        self._statuses = statuses
        self._writers = Writers(api, repository, site.project.partition("/")[0])
        self._base = Memo(self._read_base)

    def observe(self, pulls: Mapping[int, PullRequest | None]) -> Observed:
        listed = self._list(set(pulls)) if len(pulls) >= _WORTH_A_LIST else {}

        def read(number: int) -> PullRequest:
            pull = listed.get(number) or self._api.get(f"{self._repository}/pulls/{number}")
            return self._read(pull, pulls[number])

        return read_each(pulls, read, at_once=4)

    def _list(self, wanted: set[int]) -> dict[int, Json]:
        """As many as the latest open ones hold. In a busy repository it is cheaper to ask for the rest."""
        found: dict[int, Json] = {}
        listed = self._api.items(f"{self._repository}/pulls", state="open", limit=PAGE)
        with suppress(ServerError):  # one broken pull request can break the list
            for pull in islice(listed, PAGE * (len(wanted) // PAGE + 1)):
                found[pull["number"]] = pull
                if wanted <= found.keys():
                    break
        return found

    def _read(self, pull: Json, last: PullRequest | None) -> PullRequest:
        number, head = pull["number"], pull["head"]["sha"]
        state = PullState.MERGED if pull["merged"] else PullState(pull["state"])
        base, rule = self._base(pull["base"]["ref"])
        if not base and state is PullState.OPEN:
            raise base_is_gone(number, pull["base"]["ref"])
        base_head = base["commit"]["id"] if base else pull["merge_base"]
        reviews = self._reviews(number)
        standing = _standing(reviews)
        vouched = {
            _login(review) for review in reviews if review["official"] and review["state"] in _VERDICTS
        }
        # Asking for another review takes `official` from the verdict, but not access from its author.
        vouched |= {review.author for review in (last.reviews if last else ()) if review.can_write}
        return PullRequest(
            number=number,
            url=pull["html_url"],
            state=state,
            branch=branch_of(pull),
            head=head,
            base=pull["base"]["ref"],
            base_head=base_head,
            title=pull["title"],
            body=pull["body"] or "",
            draft=pull.get("draft", False),
            from_fork=not comes_from(self._site, pull),
            checks=self._statuses.checks(head, _required(base)),
            reviews=tuple(self._review(review, vouched) for review in standing),
            comments=self._comments(pull, reviews, vouched),
            approvals_missing=_approvals_missing(base, rule, reviews),
            behind=rule.get("block_on_outdated_branch", False) and self._lacks(head, base_head),
        )

    def _read_base(self, name: str) -> tuple[Json, Json]:
        """The branch, and its protection rule where we may read that."""
        base = self._api.get_if_allowed(f"{self._repository}/branches/{segment(name)}", absent=(404,)) or {}
        if rule := base.get("effective_branch_protection_name"):
            return base, self._api.get_if_allowed(
                f"{self._repository}/branch_protections/{segment(rule)}"
            ) or {}
        return base, {}

    def _lacks(self, head: str, base_head: str) -> bool:
        # The pull request's own `merge_base` is updated by a queue, and so can be late.
        path = f"{self._repository}/commits"
        query: dict[str, str | int] = {"not": head, "limit": 1, "stat": "false", "files": "false"}
        return bool(self._api.get(path, sha=base_head, verification="false", **query))

    def _reviews(self, number: int) -> list[Json]:
        found = self._api.items(f"{self._repository}/pulls/{number}/reviews", limit=PAGE)
        # Not by id: a review is numbered when its first draft comment is written.
        return sorted(
            (review for review in found if review["state"] != "PENDING"),
            key=_order,
        )

    def _review(self, review: Json, vouched: set[str]) -> Review:
        said = self._remark(review, "review", vouched)
        verdict = _VERDICTS[review["state"]]
        return Review(said.id, said.author, verdict, review["commit_id"], said.can_write, said.body, said.bot)

    def _comments(self, pull: Json, reviews: list[Json], vouched: set[str]) -> tuple[Comment, ...]:
        number = pull["number"]
        general = self._api.get(f"{self._repository}/issues/{number}/comments") if pull["comments"] else []
        dated = [(_order(found), self._remark(found, "comment", vouched)) for found in general]
        for review in reviews:
            if review["state"] == "COMMENT" and review["body"]:
                dated.append((_order(review), self._remark(review, "review", vouched)))
            if review["comments_count"]:
                dated.extend(self._inline(number, review, vouched))
        return tuple(comment for _, comment in sorted(dated, key=lambda pair: pair[0]))

    def _inline(self, number: int, review: Json, vouched: set[str]) -> Iterator[tuple[_Order, Comment]]:
        comments = self._api.get(f"{self._repository}/pulls/{number}/reviews/{review['id']}/comments")
        # Only a conversation's first comment carries the mark.
        resolved = {_thread(found) for found in comments if found["resolver"]}
        for found in comments:
            comment = replace(
                self._remark(found, "comment", vouched),
                thread=_thread(found),
                resolved=_thread(found) in resolved,
                path=found["path"],
                line=found["position"] or found["original_position"] or None,
                hunk=found["diff_hunk"],
            )
            yield _order(found), comment

    def _remark(self, found: Json, kind: str, vouched: set[str]) -> Comment:
        user, login = found["user"], _login(found)
        can_write = self._writers.includes(user, vouched=login in vouched)
        bot = bool(user) and user["id"] == _ACTIONS_USER
        return Comment(f"{kind}-{found['id']}", login, found["body"], can_write, bot)


def _login(found: Json) -> str:
    return str(found["user"]["login"]) if found["user"] else "ghost"


def _order(found: Json) -> _Order:
    """Times are whole seconds. The anchor in the URL numbers reviews and comments in one sequence."""
    anchor = found["html_url"].rpartition("#issuecomment-")[2]
    moment = datetime.fromisoformat(found.get("submitted_at") or found["created_at"])
    return moment, int(anchor) if anchor.isdecimal() else found["id"]


def _thread(comment: Json) -> str:
    """Gitea has no handle for a thread: comments on one line of one side are a conversation."""
    side, line = (
        ("new", comment["position"]) if comment["position"] else ("old", comment["original_position"])
    )
    return f"{side}:{line}:{comment['path']}"


def _standing(reviews: list[Json]) -> list[Json]:
    latest = {_login(review): review for review in reviews if review["state"] in _VERDICTS}
    return [review for review in latest.values() if not review["dismissed"]]


def _required(base: Json) -> list[str]:
    """With no names given, protection demands some status and that all pass."""
    return (base["status_check_contexts"] or ["*"]) if base.get("enable_status_check") else []


def _approvals_missing(base: Json, rule: Json, reviews: list[Json]) -> bool:
    official = [review for review in reviews if review["official"] and not review["dismissed"]]
    if rule.get("block_on_official_review_requests") and any(
        r["state"] == "REQUEST_REVIEW" for r in official
    ):
        return True
    # Where we may not read the rule, an approval of an older commit may not count, so it does not.
    fresh_only = rule.get("ignore_stale_approvals", True)
    approvals = sum(r["state"] == "APPROVED" and not (fresh_only and r["stale"]) for r in official)
    return bool(approvals < base.get("required_approvals", 0))
