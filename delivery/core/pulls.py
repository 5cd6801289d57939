"""A pull request as any forge reports it. A forge gives all of this or raises: there is no partial view."""

from dataclasses import dataclass
from enum import StrEnum


class CheckState(StrEnum):
    PENDING = "pending"  # also a required check that has not appeared
    PASSED = "passed"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Check:
    """The latest run of one check on one commit."""

    name: str
    state: CheckState
    required: bool = False
    summary: str = ""
    url: str = ""
    run: str = ""  # the forge's handle for this run; a re-run has another


class Verdict(StrEnum):
    APPROVED = "approved"
    CHANGES_REQUESTED = "changes_requested"


@dataclass(frozen=True)
class Review:
    """One reviewer's standing verdict: their latest, unless it was dismissed."""

    id: str
    author: str
    verdict: Verdict
    commit: str  # the commit that was reviewed
    can_write: bool
    body: str = ""
    bot: bool = False


@dataclass(frozen=True)
class Comment:
    """A remark on the pull request, in a review without a verdict, or on a line."""

    id: str
    author: str
    body: str
    can_write: bool
    bot: bool = False
    thread: str = ""  # the forge's handle for replying; empty outside a review thread
    resolved: bool = False
    path: str = ""
    line: int | None = None
    hunk: str = ""


def goes_by(name: str, who: Comment | Review) -> bool:
    """A name written `name[bot]` is only ever an app: a person may hold the same login."""
    app = name.casefold().endswith("[bot]")
    return who.author.casefold() == name.casefold().removesuffix("[bot]") and (who.bot or not app)


class PullState(StrEnum):
    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"


@dataclass(frozen=True)
class PullRequest:
    number: int
    url: str
    state: PullState
    branch: str
    head: str  # the commit that `checks` belong to
    base: str
    base_head: str  # where the base branch is now
    title: str = ""
    body: str = ""
    draft: bool = False
    from_fork: bool = False  # its branch is not in the repository that we push to
    checks: tuple[Check, ...] = ()
    reviews: tuple[Review, ...] = ()
    comments: tuple[Comment, ...] = ()  # oldest first
    approvals_missing: bool = False  # branch protection demands more than it has
    threads_block: bool = False  # branch protection demands that open threads be resolved, and one is open
    behind: bool = False  # the forge will not merge it until it has the base, by a rule or for a conflict
    blocked: str = ""  # any other reason for which the forge would refuse to merge
    merging: bool = False  # in the merge queue, or set to merge by itself
    version: str = ""  # the forge's own note of what it last read, to spare requests
