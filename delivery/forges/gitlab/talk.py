"""The reviews and comments on a GitLab merge request."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from delivery.core.pulls import Comment, PullRequest, Review, Verdict
from delivery.forges.api import Api, Json, unless_refused
from delivery.forges.gitlab.hunks import hunk_at
from delivery.forges.gitlab.markup import as_written
from delivery.forges.gitlab.pipelines import PAGE
from delivery.forges.hosted import Memo

_DEVELOPER = 30
# GitLab has no review objects. These system notes are the only record of when a verdict was given.
_NOTES = {
    "approved this merge request": Verdict.APPROVED,
    "requested changes": Verdict.CHANGES_REQUESTED,
    "unapproved this merge request": None,
}
_ASKED_AGAIN = ("unreviewed", "review_started")


class TalkReader:
    def __init__(self, api: Api, project: str, earlier: Sequence[PullRequest]) -> None:
        self._api = api
        self._project = project
        self._member = Memo[int, Json | None](
            lambda user: api.get_if_allowed(f"{project}/members/all/{user}", absent=(404,))
        )
        # A user may be looked up only 300 times in ten minutes, and never turns into a bot.
        self._bots = {said.author: said.bot for pull in earlier for said in pull.comments}
        self._bots |= {said.author: said.bot for pull in earlier for said in pull.reviews}
        self._user = Memo[int, Json | None](lambda user: api.get_if_allowed(f"/users/{user}"))
        self._diffs = Memo(self._compare)

    def comments(self, discussions: Sequence[Json], last: PullRequest | None) -> tuple[Comment, ...]:
        hunks = {comment.id: comment.hunk for comment in last.comments} if last else {}
        notes = [(note, thread) for thread in discussions for note in thread["notes"] if _is_open_talk(note)]
        notes.sort(key=lambda pair: (datetime.fromisoformat(pair[0]["created_at"]), pair[0]["id"]))
        return tuple(self._comment(note, thread, hunks) for note, thread in notes)

    def reviews(self, request: Json, approvals: Json, discussions: Sequence[Json]) -> tuple[Review, ...]:
        path = f"{self._project}/merge_requests/{request['iid']}"
        notes = sorted((n for d in discussions for n in d["notes"] if n["system"]), key=lambda n: n["id"])
        latest = {note["author"]["id"]: note for note in notes if note["body"] in _NOTES}
        reviewers = list(self._api.items(f"{path}/reviewers", per_page=PAGE)) if request["reviewers"] else []
        standing = list(_standing(approvals, reviewers, latest))
        versions = list(self._api.items(f"{path}/versions", per_page=PAGE)) if standing else []
        return tuple(
            self._review(user, verdict, latest.get(user["id"]), versions) for user, verdict in standing
        )

    def _review(self, user: Json, verdict: Verdict, note: Json | None, versions: Sequence[Json]) -> Review:
        can_write, bot = self._rights(user)
        if note is None or _NOTES[note["body"]] is not verdict:
            # Without the note there is no telling which commit they saw.
            return Review(f"review-{user['id']}-{verdict}", user["username"], verdict, "", can_write, bot=bot)
        given = datetime.fromisoformat(note["created_at"])
        before = [version for version in versions if datetime.fromisoformat(version["created_at"]) <= given]
        commit = max(before, key=lambda version: version["id"])["head_commit_sha"] if before else ""
        return Review(f"review-{note['id']}", user["username"], verdict, commit, can_write, bot=bot)

    def _comment(self, note: Json, discussion: Json, hunks: Mapping[str, str]) -> Comment:
        author = note["author"]
        comment = Comment(
            f"note-{note['id']}", author["username"], as_written(note["body"]), *self._rights(author)
        )
        if discussion["individual_note"]:
            return comment
        resolvable = [other for other in discussion["notes"] if other["resolvable"]]
        resolved = bool(resolvable) and all(other["resolved"] for other in resolvable)
        comment = replace(comment, thread=discussion["id"], resolved=resolved)
        if not (position := note.get("position")):
            return comment
        return replace(
            comment,
            path=position["new_path"] or position["old_path"],
            line=position.get("new_line") or position.get("old_line"),
            hunk=hunks[comment.id] if comment.id in hunks else self._hunk(position),
        )

    def _rights(self, user: Json) -> tuple[bool, bool]:
        """Whether they can write, and whether they are a bot. A bot steers only if the user lists it."""
        bot = self._bots.get(user["username"])
        if bot is None:
            bot = bool((self._user(user["id"]) or {}).get("bot"))
        return not bot and (self._member(user["id"]) or {}).get("access_level", 0) >= _DEVELOPER, bot

    def _hunk(self, position: Json) -> str:
        diff = self._diffs((position["base_sha"], position["head_sha"])).get(position["new_path"], "")
        return hunk_at(diff, old_line=position.get("old_line"), new_line=position.get("new_line"))

    def _compare(self, commits: tuple[str, str]) -> dict[str, str]:
        with unless_refused(404):
            found = self._api.get(
                f"{self._project}/repository/compare", **{"from": commits[0], "to": commits[1]}
            )
            return {file["new_path"]: file["diff"] for file in found["diffs"]}
        return {}


def _is_open_talk(note: Json) -> bool:
    """An internal note is for members only, and whatever the agent makes of it would be for everyone."""
    return not (note["system"] or note.get("internal"))


def _standing(
    approvals: Json, reviewers: Sequence[Json], notes: Mapping[int, Json]
) -> Iterator[tuple[Json, Verdict]]:
    objecting = set()
    for reviewer in reviewers:
        user = reviewer["user"]
        # Asking for another review resets the reviewer's state, but they have not withdrawn anything.
        objected = _NOTES.get(notes.get(user["id"], {}).get("body", "")) is Verdict.CHANGES_REQUESTED
        if reviewer["state"] == "requested_changes" or (objected and reviewer["state"] in _ASKED_AGAIN):
            objecting.add(user["id"])
            yield user, Verdict.CHANGES_REQUESTED
    for approval in approvals["approved_by"]:
        if approval["user"]["id"] not in objecting:
            yield approval["user"], Verdict.APPROVED
