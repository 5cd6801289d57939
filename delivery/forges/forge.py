"""What the runtime needs from the place where pull requests live.

A forge that does not answer, answers in part or limits our rate raises UnavailableError. One that
refuses raises DeliveryError. Every call that changes something is safe to repeat.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from delivery.core.errors import DeliveryError
from delivery.core.pulls import Check, Comment, PullRequest


@dataclass(frozen=True)
class Proposal:
    branch: str
    base: str
    title: str
    body: str
    draft: bool = False


@dataclass(frozen=True)
class Issue:
    number: int
    title: str
    body: str
    url: str


class Forge(Protocol):
    name: str

    def git_environment(self) -> Mapping[str, str]:
        """Variables that let git fetch and push with our token, should the user's own credentials not."""

    def open(self, proposal: Proposal) -> tuple[int, str]:
        """The number and URL of our open pull request from this branch, created if there is none."""

    def find(self, branch: str) -> int | None:
        """Our latest pull request from this branch, in any state. A stranger's fork does not count."""

    def observe(self, pulls: Mapping[int, PullRequest | None]) -> dict[int, PullRequest | DeliveryError]:
        """Each pull request as it is now, given how it was last seen. One bad one spoils no other.

        What would spoil them all, such as a rate limit, an outage or a refused token, may be raised instead.
        """

    def checks(self, commit: str) -> tuple[Check, ...]:
        """The checks on any commit, such as the base's."""

    def log(self, check: Check) -> bytes:
        """The check's log, or whatever the forge has in its place."""

    def rerun(self, check: Check) -> bool:
        """Run the check again. False where the forge has no way to; UnavailableError if not just yet."""

    def describe(self, number: int, body: str) -> None:
        """Replace the pull request's description."""

    def reply(self, number: int, to: Comment, body: str) -> None:
        """Answer on the comment's thread, or on the pull request. The caller guards against repeats."""

    def request_review(self, number: int, reviewers: tuple[str, ...]) -> None:
        """Ask each of them, or ask again. One who cannot be asked, such as a bot, is passed over."""

    def upload(self, number: int, image: Path) -> str | None:
        """A URL that shows the image in this pull request, or None where the forge takes no uploads."""

    def file_url(self, commit: str, path: str) -> str:
        """A URL that shows an image from a commit that we pushed."""

    def merge(self, number: int, commit: str) -> None:
        """Merge exactly this commit, or queue it, by a method that the repository allows."""

    def issue(self, number: int) -> Issue: ...

    def close_issue(self, number: int) -> None: ...

    def pause(self) -> float:
        """Seconds to leave before the next poll, so as to stay inside the rate limit."""
