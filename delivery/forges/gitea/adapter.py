"""Gitea and Forgejo."""

import hashlib
import re
import time
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from urllib.parse import quote

from delivery.core.errors import DeliveryError, UnavailableError
from delivery.core.pulls import Check, Comment, PullRequest
from delivery.forges.api import RefusedError, unless_refused
from delivery.forges.forge import Issue, Proposal
from delivery.forges.gitea.reading import Reading, branch_of, comes_from
from delivery.forges.gitea.statuses import PAGE, Statuses
from delivery.forges.hosted import Hosted, Observed, issue_from, require_head
from delivery.forges.site import Site
from delivery.forges.tokens import Token

_STYLES = {
    "merge": "allow_merge_commits",
    "squash": "allow_squash_merge",
    "rebase": "allow_rebase",
    "rebase-merge": "allow_rebase_explicit",
    "fast-forward-only": "allow_fast_forward_only_merge",
}
_CHECKING_SECONDS = 15
# It is still looking for conflicts, or another merge has just moved the base.
_NOT_NOW = re.compile("try again later|push out of date|cannot lock ref", re.IGNORECASE)
_HISTORY = 500  # how far back to look for a closed pull request, since the list has no filter by branch


class Gitea(Hosted):
    name = "gitea"

    def __init__(self, site: Site, token: Token, env: Mapping[str, str]) -> None:
        super().__init__(site, token, env, f"{site.url}/api/v1")
        self._repository = f"/repos/{quote(site.project)}"
        self._statuses = Statuses(self.api, self._repository, f"{site.url}/{quote(site.project)}")

    def checks(self, commit: str) -> tuple[Check, ...]:
        return self._statuses.checks(commit)

    def log(self, check: Check) -> bytes:
        return self._statuses.log(check)

    def rerun(self, check: Check) -> bool:
        """The API of Gitea 1.25 has no way to."""
        return False

    def describe(self, number: int, body: str) -> None:
        self.api.send("PATCH", f"{self._repository}/pulls/{number}", body=body)

    def reply(self, number: int, to: Comment, body: str) -> None:
        reviews = f"{self._repository}/pulls/{number}/reviews"
        # An inline reply is a review, and submitting one would publish the drafts of our token's user.
        if not to.thread or any(
            review["state"] == "PENDING" for review in self.api.items(reviews, limit=PAGE)
        ):
            self.api.send("POST", f"{self._repository}/issues/{number}/comments", body=body)
            return
        side, line, path = to.thread.split(":", 2)
        comment = {"path": path, f"{side}_position": int(line), "body": body}
        self.api.send("POST", reviews, event="COMMENT", comments=[comment])

    def request_review(self, number: int, reviewers: tuple[str, ...]) -> None:
        self._request_each(f"{self._repository}/pulls/{number}/requested_reviewers", reviewers)

    def upload(self, number: int, image: Path) -> str | None:
        content = image.read_bytes()
        # Named by its content, so that a repeat finds the first.
        name = f"{hashlib.sha256(content).hexdigest()[:16]}{image.suffix}"
        assets = f"{self._repository}/issues/{number}/assets"
        with unless_refused(404, 413, 422):  # attachments are off, or not of this size or type
            asset = next((asset for asset in self.api.get(assets) if asset["name"] == name), None)
            files = {"attachment": (name, content)}
            asset = asset or self.api.decode(self.api.request("POST", assets, files=files))
            return str(asset["browser_download_url"])
        return None

    def file_url(self, commit: str, path: str) -> str:
        return f"{self.site.url}/{quote(self.site.push_project)}/raw/commit/{commit}/{quote(path)}"

    def issue(self, number: int) -> Issue:
        return issue_from(self.api.get(f"{self._repository}/issues/{number}"))

    def close_issue(self, number: int) -> None:
        self._close_issue(f"{self._repository}/issues/{number}", "PATCH", state="closed")

    def _observe(self, pulls: Mapping[int, PullRequest | None]) -> Observed:
        return Reading(self.api, self.site, self._repository, self._statuses).observe(pulls)

    def _ours(self, branch: str, *, only_open: bool) -> Iterator[tuple[int, str]]:
        # pulls/{base}/{head} would be one request, but it gives the oldest match, and needs the base.
        listed = self.api.items(f"{self._repository}/pulls", state="open" if only_open else "all", limit=PAGE)
        for pull in islice(listed, None if only_open else _HISTORY):
            if branch_of(pull) == branch and comes_from(self.site, pull):
                yield pull["number"], pull["html_url"]

    def _create(self, proposal: Proposal) -> tuple[int, str]:
        fork = self.site.push_project != self.site.project
        pull = self.api.send(
            "POST",
            f"{self._repository}/pulls",
            head=f"{self.site.push_project.partition('/')[0]}:{proposal.branch}" if fork else proposal.branch,
            base=proposal.base,
            title=f"WIP: {proposal.title}" if proposal.draft else proposal.title,
            body=proposal.body,
        )
        return pull["number"], pull["html_url"]

    def _close(self, number: int) -> None:
        self.api.send("PATCH", f"{self._repository}/pulls/{number}", state="closed")

    def _merge(self, number: int, commit: str) -> None:
        path = f"{self._repository}/pulls/{number}"
        pull = self.api.get(path)
        if pull["merged"]:
            return
        require_head(number, pull["head"]["sha"], commit)
        style = self._merge_style()
        deadline = time.monotonic() + _CHECKING_SECONDS
        while not self._try_merge(path, style, commit):
            if time.monotonic() > deadline:
                raise UnavailableError(f"Gitea is still checking pull request {number}, or finds a conflict.")
            time.sleep(0.25)

    def _try_merge(self, path: str, style: str, commit: str) -> bool:
        try:
            self.api.send("POST", f"{path}/merge", Do=style, head_commit_id=commit)
        except RefusedError as error:
            if _NOT_NOW.search(error.said):
                return False
            raise
        return True

    def _merge_style(self) -> str:
        repository = self.api.get(self._repository)
        for style in (repository["default_merge_style"], *_STYLES):
            if repository.get(_STYLES.get(style)):
                return str(style)
        raise DeliveryError(f"{self.site.project} allows no way to merge.", "Enable one in its settings.")

    def _is_merged(self, number: int) -> bool:
        return bool(self.api.get(f"{self._repository}/pulls/{number}")["merged"])
