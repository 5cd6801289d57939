"""GitHub: github.com, Enterprise Cloud on ghe.com, and Enterprise Server."""

import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import quote

from delivery.core.pulls import Check, Comment, PullRequest
from delivery.forges.api import Json
from delivery.forges.forge import Issue, Proposal
from delivery.forges.github import merging, queries
from delivery.forges.github.actions import Actions
from delivery.forges.github.commits import Commits
from delivery.forges.github.graph import Graph, every_node
from delivery.forges.github.reading import Reading, comes_from
from delivery.forges.github.talk import TalkReader
from delivery.forges.hosted import Hosted, Observed, issue_from
from delivery.forges.remote import parse
from delivery.forges.site import Site, known_forge
from delivery.forges.tokens import Token


def endpoints(url: str) -> tuple[str, str]:
    """The REST root and the GraphQL URL of a site."""
    host = parse(url).host
    if known_forge(host) == "github":
        return f"https://api.{host}", f"https://api.{host}/graphql"
    return f"{url}/api/v3", f"{url}/api/graphql"


class GitHub(Hosted):
    name = "github"
    git_username = "x-access-token"

    def __init__(self, site: Site, token: Token, env: Mapping[str, str]) -> None:
        rest, graphql = endpoints(site.url)
        super().__init__(site, token, env, rest)
        self._repository = f"/repos/{quote(site.project)}"
        self._graph = Graph(self.api, graphql, site.project)
        self._actions = Actions(self.api, self._repository)
        self._commits = Commits(self._graph, self._actions)
        # Enterprise Server has its limits off by default.
        self._write_gap = 0 if rest.startswith(site.url) else 1
        self._next_write = 0.0

    def checks(self, commit: str) -> tuple[Check, ...]:
        return self._commits.fetch(commit).checks

    def log(self, check: Check) -> bytes:
        return self._actions.log(check)

    def rerun(self, check: Check) -> bool:
        return self._actions.rerun(check)

    def describe(self, number: int, body: str) -> None:
        self.api.send("PATCH", f"{self._repository}/pulls/{number}", body=body)

    def reply(self, number: int, to: Comment, body: str) -> None:
        self._space_writes()
        if to.thread:
            self._graph.whole(queries.REPLY, thread=to.thread, body=body)
        else:
            self.api.send("POST", f"{self._repository}/issues/{number}/comments", body=body)

    def request_review(self, number: int, reviewers: tuple[str, ...]) -> None:
        self._request_each(f"{self._repository}/pulls/{number}/requested_reviewers", reviewers)

    def upload(self, number: int, image: Path) -> str | None:
        """GitHub takes attachments only from a browser."""
        return None

    def file_url(self, commit: str, path: str) -> str:
        # Unlike the raw host, this one shows a private repository's file to whoever is signed in.
        return f"{self.site.url}/{quote(self.site.push_project)}/blob/{commit}/{quote(path)}?raw=true"

    def issue(self, number: int) -> Issue:
        return issue_from(self.api.get(f"{self._repository}/issues/{number}"))

    def close_issue(self, number: int) -> None:
        self._close_issue(f"{self._repository}/issues/{number}", "PATCH", state="closed")

    def _space_writes(self) -> None:
        """GitHub asks for a second between requests that create something."""
        time.sleep(max(self._next_write - time.monotonic(), 0))
        self._next_write = time.monotonic() + self._write_gap

    def _observe(self, pulls: Mapping[int, PullRequest | None]) -> Observed:
        talk = TalkReader(self.api, self._graph, self._repository)
        return Reading(self.site, self._graph, self._commits, talk).observe(pulls)

    def _ours(self, branch: str, *, only_open: bool) -> Iterator[tuple[int, str]]:
        def page(after: str | None) -> Json:
            fields = queries.from_branch(only_open=only_open)
            return dict(self._graph.repository(fields, branch=branch, after=after)["pullRequests"])

        return ((p["number"], p["url"]) for p in every_node(page(None), page) if comes_from(self.site, p))

    def _create(self, proposal: Proposal) -> tuple[int, str]:
        head = {"head": proposal.branch}
        if self.site.push_project != self.site.project:
            # The owner alone does not single out a fork within the same organisation.
            owner = self.site.push_project.partition("/")[0]
            head = {"head": f"{owner}:{proposal.branch}", "head_repo": self.site.push_project}
        self._space_writes()
        text = {"title": proposal.title, "body": proposal.body, "draft": proposal.draft}
        pull = self.api.send("POST", f"{self._repository}/pulls", base=proposal.base, **head, **text)
        return pull["number"], pull["html_url"]

    def _close(self, number: int) -> None:
        self.api.send("PATCH", f"{self._repository}/pulls/{number}", state="closed")

    def _merge(self, number: int, commit: str) -> None:
        merging.merge(self.api, self._graph, self._repository, number, commit)

    def _is_merged(self, number: int) -> bool:
        return bool(self._graph.repository(queries.pull(number, "merged"))["pullRequest"]["merged"])
