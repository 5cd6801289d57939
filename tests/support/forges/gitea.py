"""The outside world on a real Gitea."""

import itertools
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import httpx

from delivery.core.pulls import CheckState, PullState, Verdict
from tests.support.forges.git import git, with_login
from tests.support.forges.gitea_runner import Runner
from tests.support.forges.gitea_server import ADMIN, PASSWORD
from tests.support.forges.world import (
    OUTSIDER,
    PEOPLE,
    READER,
    TEAMMATE,
    US,
    WRITER,
    Access,
    Files,
    Pull,
    Repository,
)

_STATES = {CheckState.PENDING: "pending", CheckState.PASSED: "success"}
_EVENTS = {Verdict.APPROVED: "APPROVED", Verdict.CHANGES_REQUESTED: "REQUEST_CHANGES", None: "COMMENT"}
_UNITS = ("repo.code", "repo.issues", "repo.pulls", "repo.actions")


class GiteaHosting:
    name = "gitea"

    def __init__(self, url: str, folder: Path) -> None:
        self.url = url
        self._folder = folder
        self._names = (f"project-{n}" for n in itertools.count(1))
        self.http = httpx.Client(base_url=f"{url}/api/v1", trust_env=False, verify=False, timeout=60)
        self.admin_token = self._token(ADMIN, ["all"])
        for person in PEOPLE:
            account = {
                "email": f"{person}@example.invalid",
                "password": PASSWORD,
                "must_change_password": False,
            }
            self.api("POST", "/admin/users", username=person, **account)
        # Just the scopes that the manual asks for.
        self.token = self._token(US, ["write:repository", "write:issue", "read:organization"])
        for access in get_args(Access):
            self._create_organisation(access)

    def create_repository(
        self, files: Files | None = None, *, access: Access = "owner", private: bool = False
    ) -> "GiteaRepository":
        name = next(self._names)
        self.api("POST", f"/orgs/{access}-org/repos", name=name, private=private)
        return GiteaRepository(self, self._folder / name, f"{access}-org", name, files, fork=access == "fork")

    def api(self, method: str, path: str, by: str = ADMIN, /, **body: object) -> Any:
        headers = {"Authorization": f"token {self.admin_token}", "Sudo": by}
        answer = self.http.request(method, path, json=body or None, headers=headers)
        if answer.is_error:
            raise httpx.HTTPStatusError(f"{path}: {answer.text}", request=answer.request, response=answer)
        return answer.json() if answer.content else None

    def _token(self, user: str, scopes: list[str]) -> str:
        answer = self.http.post(
            f"/users/{user}/tokens", json={"name": "t", "scopes": scopes}, auth=(user, PASSWORD)
        )
        return answer.raise_for_status().json()["sha1"]

    def _create_organisation(self, access: Access) -> None:
        organisation = f"{access}-org"
        self.api("POST", "/orgs", US if access == "owner" else ADMIN, username=organisation)
        writers = (TEAMMATE, US) if access == "writer" else (TEAMMATE,)
        for level, members in (("write", writers), ("read", (READER,))):
            rights = {"permission": level, "units_map": dict.fromkeys(_UNITS, level)}
            team = self.api(
                "POST", f"/orgs/{organisation}/teams", name=level, includes_all_repositories=True, **rights
            )
            for member in members:
                self.api("PUT", f"/teams/{team['id']}/members/{member}")


class GiteaRepository(Repository):
    def __init__(
        self, site: GiteaHosting, scratch: Path, owner: str, name: str, files: Files | None, *, fork: bool
    ) -> None:
        super().__init__(scratch)
        self.site, self.name, self.project = site, name, f"{owner}/{name}"
        self.settings = {"forge": "gitea", "forge_url": site.url}
        self.tokens = {"GITEA_TOKEN": site.token}
        self.clone_url = self.push_url = f"{site.url}/{self.project}.git"
        self.api("PUT", f"/collaborators/{WRITER}", permission="write")
        self._seed(files)
        # Gitea takes in a push through a queue, and until then calls the repository empty.
        _until(lambda: not self.api("GET", "")["empty"], "take in the first push")
        if fork:
            self.push_url = self._fork(US)

    def api(self, method: str, path: str, by: str = ADMIN, /, **body: object) -> Any:
        return self.site.api(method, f"/repos/{self.project}{path}", by, **body)

    def set_check(self, commit: str, name: str, state: CheckState, log: str = "") -> None:
        """As a CI outside Gitea does, whose log can only be the description. For real jobs see `run_job`."""
        text = "Has been cancelled" if state is CheckState.CANCELLED else log
        self.api(
            "POST", f"/statuses/{commit}", context=name, state=_STATES.get(state, "failure"), description=text
        )

    def run_job(self, *, cancel: bool = False) -> None:
        """Wait for the next Actions job, and run or cancel it."""
        _until(lambda: self._runner.run_one(cancel=cancel), "offer a job")

    @contextmanager
    def running_jobs(self) -> Iterator[None]:
        """Run every Actions job as it comes."""
        stop = threading.Event()

        def serve() -> None:
            while not stop.wait(0.1):
                self._runner.run_one()

        with ThreadPoolExecutor(1) as pool:
            serving = pool.submit(serve)
            try:
                yield
            finally:
                stop.set()
                serving.result()

    def protect(
        self,
        *,
        checks: tuple[str, ...] = (),
        approvals: int = 0,
        up_to_date: bool = False,
        branch: str = "main",
    ) -> None:
        rule = {
            "rule_name": branch,
            "enable_push": True,
            "enable_status_check": bool(checks),
            "status_check_contexts": checks,
            "required_approvals": approvals,
            "block_on_outdated_branch": up_to_date,
        }
        self.api("POST", "/branch_protections", **rule)

    def allow_only_squash(self) -> None:
        others = ("merge_commits", "rebase", "rebase_explicit", "fast_forward_only_merge")
        self.api("PATCH", "", has_pull_requests=True, **{f"allow_{style}": False for style in others})

    def review(self, number: int, verdict: Verdict | None, body: str = "", *, by: str = WRITER) -> None:
        text = body or ("Please change this." if verdict is Verdict.CHANGES_REQUESTED else "")
        self._review(number, by, event=_EVENTS[verdict], body=text)

    def dismiss(self, number: int, *, by: str = WRITER) -> None:
        *_, last = (r for r in self._reviews(number) if r["user"]["login"] == by and r["state"] != "COMMENT")
        self.api("POST", f"/pulls/{number}/reviews/{last['id']}/dismissals", message="No longer applies.")

    def comment(self, number: int, body: str, *, by: str = WRITER, path: str = "", line: int = 1) -> None:
        if path:
            self._review(
                number, by, event="COMMENT", comments=[{"path": path, "new_position": line, "body": body}]
            )
        else:
            self.api("POST", f"/issues/{number}/comments", by, body=body)

    def draft_comment(self, number: int, body: str, *, path: str, by: str = US) -> None:
        comments = [{"path": path, "new_position": 1, "body": body}]
        self._review(number, by, event="PENDING", body=body, comments=comments)

    def resolve(self, number: int, body: str) -> None:
        """This version's API cannot, so press the button."""
        (comment,) = (c for c in self._inline(number) if c["body"] == body)
        with httpx.Client(base_url=self.site.url, trust_env=False, verify=False) as browser:
            browser.post("/user/login", data={"user_name": WRITER, "password": PASSWORD})
            browser.get(f"/{self.project}/issues")
            form = {"origin": "timeline", "action": "Resolve", "comment_id": comment["id"]}
            form["_csrf"] = browser.cookies.get("_csrf", "")
            browser.post(f"/{self.project}/issues/resolve_conversation", data=form).raise_for_status()

    def open_from_stranger(self, branch: str) -> int:
        self._push_as_stranger(self._fork(OUTSIDER), branch)
        proposal = {"head": f"{OUTSIDER}:{branch}", "base": "main", "title": "A stranger's change"}
        return self.api("POST", "/pulls", OUTSIDER, **proposal)["number"]

    def create_issue(self, title: str, body: str) -> int:
        return self.api("POST", "/issues", WRITER, title=title, body=body)["number"]

    def issue_is_open(self, number: int) -> bool:
        return self.api("GET", f"/issues/{number}")["state"] == "open"

    def merge(self, number: int, *, squash: bool = False) -> None:
        def merged() -> bool:
            try:
                self.api(
                    "POST", f"/pulls/{number}/merge", Do="squash" if squash else "merge", force_merge=True
                )
            except httpx.HTTPStatusError as error:
                if "try again later" not in str(error):
                    raise
                return False
            return True

        _until(merged, "find the pull request free of conflicts")

    def close(self, number: int) -> None:
        self.api("PATCH", f"/pulls/{number}", state="closed")

    def pulls(self) -> list[Pull]:
        return sorted((_pull(found) for found in self._every("/pulls?state=all&")), key=lambda p: p.number)

    def comments(self, number: int) -> list[tuple[str, str]]:
        found = [*self.api("GET", f"/issues/{number}/comments"), *self._inline(number)]
        return [(c["user"]["login"], c["body"]) for c in sorted(found, key=lambda c: c["id"])]

    def review_requests(self, number: int) -> list[str]:
        latest = {r["user"]["login"]: r["state"] for r in self._reviews(number) if r["state"] != "COMMENT"}
        return [login for login, state in latest.items() if state == "REQUEST_REVIEW"]

    def add_webhook(self, url: str, secret: str) -> None:
        events = [
            "push",
            "pull_request",
            "pull_request_review",
            "pull_request_comment",
            "status",
            "workflow_job",
        ]
        config = {"url": url, "secret": secret, "content_type": "json"}
        self.api("POST", "/hooks", type="gitea", active=True, events=events, config=config)

    def _writable(self, url: str) -> str:
        return with_login(url, ADMIN, self.site.admin_token)

    def _fork(self, by: str) -> str:
        url = f"{self.site.url}/{by}/{self.name}.git"
        if not any(fork["owner"]["login"] == by for fork in self.api("GET", "/forks")):
            self.api("POST", "/forks", by, name=self.name)
        return url

    def _review(self, number: int, by: str, **review: object) -> None:
        head = self.api("GET", f"/pulls/{number}")["head"]["sha"]

        def taken_in() -> bool:
            found = git(self._scratch, "ls-remote", self._home_of("main"), f"refs/pull/{number}/head")
            return found.startswith(head)

        # A person could not have seen a push that Gitea has not yet added to the pull request.
        _until(taken_in, "add the push to the pull request")
        self.api("POST", f"/pulls/{number}/reviews", by, commit_id=head, **review)

    def _reviews(self, number: int) -> list[dict]:
        found = [r for r in self._every(f"/pulls/{number}/reviews?") if r["state"] != "PENDING"]
        return sorted(found, key=lambda review: review["id"])

    def _inline(self, number: int) -> list[dict]:
        paths = (f"/pulls/{number}/reviews/{r['id']}/comments" for r in self._reviews(number))
        return [comment for path in paths for comment in self.api("GET", path)]

    def _every(self, path: str) -> list[dict]:
        pages = (self.api("GET", f"{path}limit=50&page={page}") for page in itertools.count(1))
        return [item for page in itertools.takewhile(bool, pages) for item in page]

    @cached_property
    def _runner(self) -> Runner:
        return Runner(self.site.url, self.api("POST", "/actions/runners/registration-token")["token"])


def _pull(found: dict) -> Pull:
    state = PullState.MERGED if found["merged"] else PullState(found["state"])
    head, base, author = found["head"], found["base"]["ref"], found["user"]["login"]
    return Pull(
        found["number"], state, head["label"], head["sha"], base, found["title"], found["body"], author
    )


def _until(done: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + 60
    while not done():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gitea did not {what}.")
        time.sleep(0.05)
