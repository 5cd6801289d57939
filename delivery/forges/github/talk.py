"""The reviews and comments on a GitHub pull request."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from delivery.core.pulls import Comment, PullRequest, Review, Verdict
from delivery.forges.api import Api, Json
from delivery.forges.github import queries
from delivery.forges.github.graph import Graph, every_node
from delivery.forges.hosted import Memo, segment

_VERDICTS = {"APPROVED": Verdict.APPROVED, "CHANGES_REQUESTED": Verdict.CHANGES_REQUESTED}


@dataclass(frozen=True)
class Talk:
    reviews: tuple[Review, ...]
    comments: tuple[Comment, ...]
    version: str


class TalkReader:
    """Verdicts and the state of threads come fresh with every pass. Only the text in threads, and whether a
    commenter may write, are carried over, and only while nothing else in the conversation has moved."""

    def __init__(self, api: Api, graph: Graph, repository: str) -> None:
        self._graph = graph
        self._permission = Memo[str, Json | None](
            lambda login: api.get_if_allowed(f"{repository}/collaborators/{segment(login)}/permission")
        )

    def read(self, pull: Json, last: PullRequest | None) -> Talk:
        reviews, general, threads = (self._all(pull, name) for name in queries.PULL_LISTS)
        reviews = sorted((r for r in reviews if r["state"] != "PENDING"), key=lambda r: r["submittedAt"])
        # Every inline comment, even a lone reply, arrives in a review of its own.
        seen = [pull["updatedAt"], pull["totalCommentsCount"], reviews, general, [t["id"] for t in threads]]
        version = hashlib.sha256(json.dumps(seen, sort_keys=True).encode()).hexdigest()[:16]
        if last and last.version == version:
            now = {thread["id"]: thread for thread in threads}
            comments = [_placed(c, now[c.thread]) if c.thread else c for c in last.comments]
        else:
            comments = self._comments(pull["number"], reviews, general, has_threads=bool(threads))
        return Talk(_standing(reviews), tuple(comments), version)

    def _all(self, pull: Json, name: str) -> list[Json]:
        fields = queries.pull(pull["number"], queries.listing(name, queries.PULL_LISTS[name], paged=True))
        return every_node(
            pull[name], lambda at: self._graph.repository(fields, after=at)["pullRequest"][name]
        )

    def _comments(
        self, number: int, reviews: Sequence[Json], general: Sequence[Json], *, has_threads: bool
    ) -> list[Comment]:
        dated = [(found["createdAt"], _remark(found, self._can_write(found, reviews))) for found in general]
        dated += [
            (review["submittedAt"], _remark(review, review["authorCanPushToRepository"]))
            for review in reviews
            if review["state"] == "COMMENTED" and review["body"]
        ]
        dated += self._inline(number) if has_threads else ()
        return [comment for _, comment in sorted(dated, key=lambda pair: pair[0])]

    def _inline(self, number: int) -> Iterator[tuple[str, Comment]]:
        def page(after: str | None) -> Json:
            found = self._graph.repository(queries.threads_with_comments(number), after=after)
            return dict(found["pullRequest"]["reviewThreads"])

        for thread in every_node(page(None), page):
            for found in self._in_thread(thread):
                can_write = (found["pullRequestReview"] or {}).get("authorCanPushToRepository", False)
                comment = replace(_remark(found, can_write), hunk=found["diffHunk"])
                yield found["createdAt"], _placed(comment, thread)

    def _in_thread(self, thread: Json) -> list[Json]:
        def page(after: str) -> Json:
            found = self._graph.whole(queries.THREAD_COMMENTS, thread=thread["id"], after=after)
            return dict(found["node"]["comments"])

        return [found for found in every_node(thread["comments"], page) if found["state"] != "PENDING"]

    def _can_write(self, comment: Json, reviews: Sequence[Json]) -> bool:
        # MEMBER and COLLABORATOR include those who only read, and NONE a writer whose membership is private.
        login, bot = _author(comment)
        if bot or comment["author"] is None:
            return False
        if comment["authorAssociation"] == "OWNER":
            return True
        if review := next((review for review in reviews if _author(review) == (login, bot)), None):
            return bool(review["authorCanPushToRepository"])
        # Refused unless we can write too, as when we work from a fork.
        return (self._permission(login) or {}).get("permission") in ("write", "admin")


def _author(found: Json) -> tuple[str, bool]:
    author = found["author"] or {"login": "ghost", "__typename": "User"}
    return author["login"].removesuffix("[bot]"), author["__typename"] == "Bot"


def _remark(found: Json, can_write: bool) -> Comment:
    login, bot = _author(found)
    # Most apps can push. That must not let one steer an agent unless the user lists it.
    return Comment(found["id"], login, found["body"], can_write and not bot, bot)


def _placed(comment: Comment, thread: Json) -> Comment:
    line = thread["line"] or thread["originalLine"]
    return replace(
        comment, thread=thread["id"], resolved=thread["isResolved"], path=thread["path"], line=line
    )


def _standing(reviews: Sequence[Json]) -> tuple[Review, ...]:
    latest = {_author(review): review for review in reviews if review["state"] != "COMMENTED"}
    return tuple(_review(review) for review in latest.values() if review["state"] in _VERDICTS)


def _review(found: Json) -> Review:
    said = _remark(found, found["authorCanPushToRepository"])
    commit = (found["commit"] or {}).get("oid", "")
    return Review(
        said.id, said.author, _VERDICTS[found["state"]], commit, said.can_write, said.body, said.bot
    )
