"""How a test plays everyone but us on a forge: CI, reviewers, strangers and whoever presses Merge."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from delivery.core.pulls import CheckState, PullState, Verdict
from delivery.forges.forge import Forge
from delivery.forges.registry import connect, locate
from tests.support.forges.git import commit_files, git

US = "developer"  # whose token `delivery` is given
WRITER = "writer"  # a collaborator with write access
TEAMMATE = "teammate"  # has write access through a team
READER = "reader"  # a member of the organisation who can only read
OUTSIDER = "outsider"
BOT = "review-bot"  # has no write access
PEOPLE = (US, WRITER, TEAMMATE, READER, OUTSIDER, BOT)

# What US may do: administer the repository, push to it, or only push to a fork of it.
Access = Literal["owner", "writer", "fork"]
Files = Mapping[str, str | bytes]


@dataclass(frozen=True)
class Pull:
    number: int
    state: PullState
    branch: str
    head: str
    base: str
    title: str
    body: str
    author: str


class Repository(ABC):
    """Starts with one commit on `main`, holding README.md."""

    clone_url: str  # has no credentials; the same as push_url unless we work from a fork
    push_url: str
    settings: dict[str, str]  # forge and forge_url
    tokens: dict[str, str]  # the variable that holds our token

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        scratch.mkdir(parents=True)
        git(scratch, "init", "--quiet", "--initial-branch=main")

    @property
    def remotes(self) -> dict[str, str]:
        fork = self.push_url != self.clone_url
        return {"origin": self.push_url} | ({"upstream": self.clone_url} if fork else {})

    @property
    def environment(self) -> dict[str, str]:
        """All that the `delivery` command needs to reach this repository."""
        return self.tokens | {f"DELIVERY_{key.upper()}": value for key, value in self.settings.items()}

    def connect(self) -> Forge:
        return connect(locate(self.remotes, **self.settings), self.tokens)

    def clone(self, folder: Path) -> Path:
        """The user's checkout. It holds no credentials, so a push from it needs `git_environment`."""
        git(self._scratch, "clone", "--quiet", self._writable(self.push_url), str(folder))
        git(folder, "remote", "set-url", "origin", self.push_url)
        if "upstream" in self.remotes:
            git(folder, "remote", "add", "upstream", self.clone_url)
        return folder

    def push(self, branch: str, files: Files, *, start: str = "main") -> str:
        """Commit on the branch, which is made from `start` if it is new. Returns the commit."""
        parent = branch if self.tip(branch) else start
        git(self._scratch, "fetch", "--quiet", self._home_of(parent), parent)
        git(self._scratch, "checkout", "--quiet", "--detach", "FETCH_HEAD")
        return self._commit(files, self._home_of(branch), branch)

    def tip(self, branch: str) -> str:
        """Empty if there is no such branch."""
        return git(self._scratch, "ls-remote", self._home_of(branch), f"refs/heads/{branch}").partition("\t")[
            0
        ]

    def git(self, branch: str, *arguments: str) -> str:
        """Run git where FETCH_HEAD is the branch, as in `git("main", "show", "FETCH_HEAD:README.md")`."""
        git(self._scratch, "fetch", "--quiet", self._home_of(branch), branch)
        return git(self._scratch, *arguments)

    def _home_of(self, branch: str) -> str:
        return self._writable(self.clone_url if branch == "main" else self.push_url)

    def _commit(self, files: Files, url: str, branch: str) -> str:
        commit_files(self._scratch, files, f"Change {branch}")
        git(self._scratch, "push", "--quiet", url, f"HEAD:refs/heads/{branch}")
        return git(self._scratch, "rev-parse", "HEAD")

    def _push_as_stranger(self, fork_url: str, branch: str) -> None:
        self.git("main", "checkout", "--quiet", "--detach", "FETCH_HEAD")
        self._commit({"stranger.txt": "Not ours.\n"}, self._writable(fork_url), branch)

    def _seed(self, files: Files | None) -> None:
        self._commit({"README.md": "A project.\n", **(files or {})}, self._home_of("main"), "main")

    @abstractmethod
    def _writable(self, url: str) -> str:
        """The URL by which someone who may do anything reaches the same repository."""

    @abstractmethod
    def set_check(self, commit: str, name: str, state: CheckState, log: str = "") -> None:
        """Report a new run of a check."""

    @abstractmethod
    def protect(
        self,
        *,
        checks: tuple[str, ...] = (),
        approvals: int = 0,
        up_to_date: bool = False,
        branch: str = "main",
    ) -> None:
        """Call it once. GitLab cannot name checks: there, any name makes the whole pipeline required."""

    @abstractmethod
    def allow_only_squash(self) -> None: ...

    @abstractmethod
    def review(self, number: int, verdict: Verdict | None, body: str = "", *, by: str = WRITER) -> None:
        """Review the current head. GitLab has no review body, so there it becomes a comment."""

    @abstractmethod
    def dismiss(self, number: int, *, by: str = WRITER) -> None:
        """Withdraw the verdict that `by` gave."""

    @abstractmethod
    def comment(self, number: int, body: str, *, by: str = WRITER, path: str = "", line: int = 1) -> None:
        """With a path, start a thread on that line."""

    @abstractmethod
    def draft_comment(self, number: int, body: str, *, path: str, by: str = US) -> None:
        """Comment on line 1 in a review that is not submitted."""

    @abstractmethod
    def resolve(self, number: int, body: str) -> None:
        """Resolve the thread that starts with this text."""

    @abstractmethod
    def open_from_stranger(self, branch: str) -> int:
        """OUTSIDER forks the repository and opens a pull request from a branch of this name."""

    @abstractmethod
    def create_issue(self, title: str, body: str) -> int: ...

    @abstractmethod
    def issue_is_open(self, number: int) -> bool: ...

    @abstractmethod
    def merge(self, number: int, *, squash: bool = False) -> None:
        """Merge on the web, whatever the protection says."""

    @abstractmethod
    def close(self, number: int) -> None: ...

    @abstractmethod
    def pulls(self) -> list[Pull]:
        """Every pull request in any state, oldest first."""

    @abstractmethod
    def comments(self, number: int) -> list[tuple[str, str]]:
        """The author and text of every general and inline comment, oldest first."""

    @abstractmethod
    def review_requests(self, number: int) -> list[str]:
        """Whose review is asked for now."""

    @abstractmethod
    def add_webhook(self, url: str, secret: str) -> None:
        """From now on, checks, reviews, comments and merges are posted there, signed as this forge does."""


class Hosting(Protocol):
    """A running site."""

    name: str
    url: str

    def create_repository(
        self, files: Files | None = None, *, access: Access = "owner", private: bool = False
    ) -> Repository: ...
