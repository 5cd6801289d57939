"""What the hosted forges do alike."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar, Generic, TypeVar
from urllib.parse import quote

from delivery.core.errors import DeliveryError, UnavailableError
from delivery.core.pulls import PullRequest
from delivery.forges.api import Api, Json, OutOfReachError, RefusedError, unless_refused
from delivery.forges.forge import Issue, Proposal
from delivery.forges.site import Site
from delivery.forges.tokens import SCOPES, Token, git_variables

K = TypeVar("K")
V = TypeVar("V")

Observed = dict[int, PullRequest | DeliveryError]


class Hosted(ABC):
    name: str
    git_username: ClassVar[str] = "oauth2"

    def __init__(self, site: Site, token: Token, env: Mapping[str, str], api_root: str) -> None:
        self.site = site
        self.api = Api(api_root, token, SCOPES[site.forge], env)
        self._git_variables = git_variables(site, token, self.git_username, env)

    def git_environment(self) -> Mapping[str, str]:
        return self._git_variables

    def pause(self) -> float:
        return self.api.limits.pause()

    def observe(self, pulls: Mapping[int, PullRequest | None]) -> Observed:
        self.api.limits.start_pass()
        observed = self._observe(pulls) if pulls else {}
        self.api.limits.succeeded()
        return observed

    def open(self, proposal: Proposal) -> tuple[int, str]:
        if found := self._find_open(proposal.branch):
            return found
        try:
            created = self._create(proposal)
        except RefusedError:
            # Another monitor may have won the race. Each forge words that differently, so look.
            if found := self._find_open(proposal.branch):
                return found
            raise
        # A forge may look for a duplicate long before it inserts, and so accept two requests at once.
        first = min(created, self._find_open(proposal.branch) or created)
        if first[0] != created[0]:
            self._close(created[0])
        return first

    def find(self, branch: str) -> int | None:
        found = self._find_open(branch) or next(self._ours(branch, only_open=False), None)
        return found[0] if found else None

    def merge(self, number: int, commit: str) -> None:
        try:
            self._merge(number, commit)
        except RefusedError:
            with unless_refused(403, 404):
                if self._is_merged(number):
                    return
            raise

    def _find_open(self, branch: str) -> tuple[int, str] | None:
        return min(self._ours(branch, only_open=True), default=None)

    def _close_issue(self, path: str, method: str, **change: str) -> None:
        # The merge may have closed it already, and we may lack the right to.
        if self.api.get(path)["state"] != "closed":
            self.api.send(method, path, **change)

    def _request_each(self, path: str, reviewers: tuple[str, ...]) -> None:
        """One at a time, since a name that cannot be asked, such as a bot's, would void the whole request."""
        for reviewer in reviewers:
            with unless_refused(404, 422):
                self.api.send("POST", path, reviewers=[reviewer])

    @abstractmethod
    def _observe(self, pulls: Mapping[int, PullRequest | None]) -> Observed: ...

    @abstractmethod
    def _ours(self, branch: str, *, only_open: bool) -> Iterator[tuple[int, str]]:
        """The number and URL of each pull request from this branch of ours, newest first."""

    @abstractmethod
    def _create(self, proposal: Proposal) -> tuple[int, str]: ...

    @abstractmethod
    def _close(self, number: int) -> None: ...

    @abstractmethod
    def _merge(self, number: int, commit: str) -> None: ...

    @abstractmethod
    def _is_merged(self, number: int) -> bool: ...


class Memo(Generic[K, V]):
    """Asks once for what several threads need, be the answer a value or an error."""

    def __init__(self, fetch: Callable[[K], V]) -> None:
        self._fetch = fetch
        self._answers: dict[K, V | DeliveryError] = {}
        self._lock = threading.Lock()

    def __call__(self, key: K) -> V:
        with self._lock:
            if key not in self._answers:
                try:
                    self._answers[key] = self._fetch(key)
                except DeliveryError as error:
                    self._answers[key] = error
        answer = self._answers[key]
        if isinstance(answer, DeliveryError):
            raise answer
        return answer


def read_each(numbers: Iterable[int], read: Callable[[int], PullRequest], *, at_once: int) -> Observed:
    """One pull request's error is its result. An error that all of them would meet is raised."""

    def attempt(number: int) -> PullRequest | DeliveryError:
        try:
            return read(number)
        except DeliveryError as error:
            if isinstance(error, OutOfReachError) or (
                isinstance(error, RefusedError) and error.status == 401
            ):
                raise
            return error
        except (LookupError, TypeError, ValueError) as error:
            return UnavailableError(f"The forge's account of pull request {number} is incomplete: {error!r}.")

    wanted = list(numbers)
    with ThreadPoolExecutor(at_once) as pool:
        return dict(zip(wanted, pool.map(attempt, wanted), strict=True))


def require_head(number: int, head: str, commit: str) -> None:
    if head != commit:
        raise DeliveryError(
            f"Pull request {number} is now at {head[:12]}, not {commit[:12]}.",
            "Let the new commit pass its gates, then merge again.",
        )


def base_is_gone(number: int, base: str) -> DeliveryError:
    return DeliveryError(
        f"The base of pull request {number}, {base}, is gone.", "Give it another, or close it."
    )


def issue_from(found: Json) -> Issue:
    """GitHub and Gitea give an issue in the same shape, and a pull request in it too."""
    number = found["number"]
    if found.get("pull_request"):
        raise DeliveryError(f"#{number} is a pull request, not an issue.", f"Use --pr {number}.")
    return Issue(number, found["title"], found["body"] or "", found["html_url"])


def segment(text: str) -> str:
    return quote(text, safe="")


def is_ours(site: Site, head_project: str | None, *, same_repository: bool) -> bool:
    """Whether a branch is in the repository that we push to. Names are a last resort: they can change."""
    if site.push_project == site.project:
        return same_repository
    return (head_project or "").lower() == site.push_project.lower()
