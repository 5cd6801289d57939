"""GitLab, on gitlab.com or self-managed. A pull request's number is the merge request's iid."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, urljoin

from delivery.core.errors import DeliveryError
from delivery.core.pulls import Check, Comment, PullRequest
from delivery.forges.api import Json, unless_refused
from delivery.forges.forge import Issue, Proposal
from delivery.forges.gitlab.markup import without_commands
from delivery.forges.gitlab.pipelines import PAGE, Pipelines
from delivery.forges.gitlab.reading import Reading, is_on_train, obstacle
from delivery.forges.gitlab.talk import TalkReader
from delivery.forges.hosted import Hosted, Observed, require_head, segment
from delivery.forges.site import Site
from delivery.forges.tokens import Token

_USERNAME = re.compile(r"[\w.-]+")


class GitLab(Hosted):
    name = "gitlab"

    def __init__(self, site: Site, token: Token, env: Mapping[str, str]) -> None:
        super().__init__(site, token, env, f"{site.url}/api/v4")
        self._project = f"/projects/{segment(site.project)}"
        self._push_project = f"/projects/{segment(site.push_project)}"
        self._requests = f"{self._project}/merge_requests"
        self._pipelines = Pipelines(self.api)

    def checks(self, commit: str) -> tuple[Check, ...]:
        # A fork's commits are tested in the fork.
        projects = dict.fromkeys((self._project, self._push_project))
        return next(filter(None, (self._pipelines.of_commit(project, commit) for project in projects)), ())

    def log(self, check: Check) -> bytes:
        return self._pipelines.log(check)

    def rerun(self, check: Check) -> bool:
        return self._pipelines.rerun(check)

    def describe(self, number: int, body: str) -> None:
        self.api.send("PUT", f"{self._requests}/{number}", description=without_commands(body))

    def reply(self, number: int, to: Comment, body: str) -> None:
        thread = f"/discussions/{segment(to.thread)}" if to.thread else ""
        self.api.send("POST", f"{self._requests}/{number}{thread}/notes", body=without_commands(body))

    def request_review(self, number: int, reviewers: tuple[str, ...]) -> None:
        # Setting reviewer_ids would not ask again those who have reviewed. The command does.
        if names := " ".join(f"@{name}" for name in reviewers if _USERNAME.fullmatch(name)):
            with unless_refused(400, 422):  # none of them can be asked
                self.api.send("POST", f"{self._requests}/{number}/notes", body=f"/request_review {names}")

    def upload(self, number: int, image: Path) -> str | None:
        files = {"file": (image.name, image.read_bytes())}
        with unless_refused(413):
            found = self.api.decode(self.api.request("POST", f"{self._project}/uploads", files=files))
            return urljoin(self.site.url, str(found["full_path"]))
        return None

    def file_url(self, commit: str, path: str) -> str:
        return f"{self.site.url}/{quote(self.site.push_project)}/-/raw/{commit}/{quote(path)}"

    def issue(self, number: int) -> Issue:
        found = self.api.get(f"{self._project}/issues/{number}")
        return Issue(number, found["title"], found["description"] or "", found["web_url"])

    def close_issue(self, number: int) -> None:
        self._close_issue(f"{self._project}/issues/{number}", "PUT", state_event="close")

    @cached_property
    def _push_project_id(self) -> int:
        return int(self.api.get(self._push_project)["id"])

    def _observe(self, pulls: Mapping[int, PullRequest | None]) -> Observed:
        project = self.api.get(self._project)
        ours = project["id"] if self._push_project == self._project else self._push_project_id
        talk = TalkReader(self.api, self._project, [pull for pull in pulls.values() if pull])
        return Reading(self.api, self._project, project, ours, talk).observe(pulls)

    def _ours(self, branch: str, *, only_open: bool) -> Iterator[tuple[int, str]]:
        query = {"state": "opened" if only_open else "all", "order_by": "created_at", "sort": "desc"}
        for request in self.api.items(self._requests, source_branch=branch, per_page=PAGE, **query):
            if request["source_project_id"] == self._push_project_id:
                yield request["iid"], request["web_url"]

    def _create(self, proposal: Proposal) -> tuple[int, str]:
        request = self.api.send(
            "POST",
            f"{self._push_project}/merge_requests",
            source_branch=proposal.branch,
            target_branch=proposal.base,
            # Without it, a fork's merge request goes to the project it was forked from.
            target_project_id=self.api.get(self._project)["id"],
            title=f"Draft: {proposal.title}" if proposal.draft else proposal.title,
            description=without_commands(proposal.body),
        )
        return request["iid"], request["web_url"]

    def _close(self, number: int) -> None:
        self.api.send("PUT", f"{self._requests}/{number}", state_event="close")

    def _merge(self, number: int, commit: str) -> None:
        request = self.api.get(f"{self._requests}/{number}")
        if request["state"] == "merged":
            return
        require_head(number, request["sha"], commit)
        # GitLab's own refusal would be a 401, as for a bad token.
        if not request["user"]["can_merge"]:
            raise DeliveryError(
                f"The token's user may not merge into {request['target_branch']}.", "Ask a maintainer."
            )
        with unless_refused(405, 406, 422):
            self._accept(request, commit)
            return
        if not self._is_merged(number):
            raise obstacle(request["detailed_merge_status"])

    def _accept(self, request: Json, commit: str) -> None:
        number, project = request["iid"], self.api.get(self._project)
        option = project.get("squash_option")
        squash = option != "never" and (option in ("always", "default_on") or request["squash"])
        if not project.get("merge_trains_enabled"):
            self.api.send("PUT", f"{self._requests}/{number}/merge", sha=commit, squash=squash)
        elif not is_on_train(self.api, project, number):
            train = f"{self._project}/merge_trains/merge_requests/{number}"
            self.api.send("POST", train, sha=commit, squash=squash)

    def _is_merged(self, number: int) -> bool:
        return bool(self.api.get(f"{self._requests}/{number}")["state"] == "merged")
