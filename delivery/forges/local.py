"""The forge for a repository with none: a pull request is a record, and a merge moves the local base."""

import json
from collections.abc import Mapping
from pathlib import Path

from sqlmodel import col, select

from delivery.core.errors import DeliveryError, UnavailableError
from delivery.core.pulls import Check, Comment, PullRequest, PullState, Review, Verdict
from delivery.forges.forge import Issue, Proposal
from delivery.store.database import Database, Transaction
from delivery.store.tables import LocalPullRow
from delivery.workspace import history, user_checkout
from delivery.workspace.files import locked
from delivery.workspace.git import Git


class LocalForge:
    name = "local"

    def __init__(self, git: Git, database: Database) -> None:
        self._git, self._database = git, database

    def git_environment(self) -> Mapping[str, str]:
        return {}

    def open(self, proposal: Proposal) -> tuple[int, str]:
        with self._database.transaction() as store:
            row = _by_branch(store, proposal.branch) or LocalPullRow(
                branch=proposal.branch, base=proposal.base, title=proposal.title, body=proposal.body
            )
            store.add(row)
        assert row.number
        return row.number, _url(row.number)

    def find(self, branch: str) -> int | None:
        with self._database.transaction() as store:
            row = _by_branch(store, branch)
        return row.number if row else None

    def observe(self, pulls: Mapping[int, PullRequest | None]) -> dict[int, PullRequest | DeliveryError]:
        listing = self._git("for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads")
        tips = dict(line.split(" ") for line in listing.splitlines())
        found: dict[int, PullRequest | DeliveryError] = {}
        with self._database.transaction() as store:
            wanted = select(LocalPullRow).where(col(LocalPullRow.number).in_(pulls))
            rows = {row.number: row for row in store.exec(wanted)}
        for number, before in pulls.items():
            try:
                found[number] = self._look(number, _present(rows.get(number), number), before, tips)
            except DeliveryError as error:
                found[number] = error
        return found

    def checks(self, commit: str) -> tuple[Check, ...]:
        return ()  # its CI is `check_command`, whose result the task holds

    def log(self, check: Check) -> bytes:
        return check.summary.encode()

    def rerun(self, check: Check) -> bool:
        return False

    def describe(self, number: int, body: str) -> None:
        with self._database.transaction() as store:
            _by_number(store, number).body = body

    def reply(self, number: int, to: Comment, body: str) -> None:
        self._add_note(number, {"author": "delivery", "body": body})

    def review(self, number: int, commit: str, author: str, verdict: Verdict, body: str) -> None:
        self._add_note(number, {"author": author, "body": body, "verdict": verdict, "commit": commit})

    def request_review(self, number: int, reviewers: tuple[str, ...]) -> None:
        """The reviewer is the user, whom `status` tells."""

    def upload(self, number: int, image: Path) -> str | None:
        return image.as_uri()

    def file_url(self, commit: str, path: str) -> str:
        return f"{commit}:{path}"

    def merge(self, number: int, commit: str, onto: str | None = None) -> None:
        """With `onto`, only while the base is still at that commit."""
        # Git changes the checkout's files before it moves the branch, so two merges must not overlap.
        repository = self._git("rev-parse", "--path-format=absolute", "--git-common-dir")
        with locked(Path(repository, "delivery-merge.lock")):
            self._merge(number, commit, onto)

    def _merge(self, number: int, commit: str, onto: str | None) -> None:
        pull = self.observe({number: None})[number]
        if isinstance(pull, DeliveryError):
            raise pull
        if pull.state == PullState.MERGED:
            return
        if pull.head != commit:
            raise DeliveryError(
                f"{pull.branch} has moved since it was checked.", "Merge again once it is ready."
            )
        if onto not in (None, pull.base_head):
            raise UnavailableError(f"{pull.base} has just moved.")
        # Where the base is not on the branch's own line, moving it there would rewrite its first parents.
        line = self._git("rev-list", "--first-parent", "--parents", commit, f"^{pull.base_head}").splitlines()
        if line[-1].split()[1:2] != [pull.base_head]:
            merge = history.try_merge(self._git, pull.base_head, commit)
            if merge.conflicts:
                raise DeliveryError(
                    f"{pull.branch} conflicts with {pull.base} in {', '.join(merge.conflicts)}."
                )
            message, sign = f"Merge {pull.branch}\n\n{pull.title}", history.signs(self._git)
            commit = history.commit(self._git, merge.tree, [pull.base_head, commit], message, sign=sign)
        user_checkout.fast_forward(self._git, pull.base, commit)

    def issue(self, number: int) -> Issue:
        raise DeliveryError("The local forge has no issues.", "Give the task as a prompt.")

    def close_issue(self, number: int) -> None:
        self.issue(number)

    def pause(self) -> float:
        return 0

    def _look(
        self, number: int, row: LocalPullRow, before: PullRequest | None, tips: Mapping[str, str]
    ) -> PullRequest:
        if row.base not in tips:
            raise DeliveryError(f"The base branch {row.base} is gone.", "Restore it, or kill the task.")
        head, base = tips.get(row.branch) or (before.head if before else ""), tips[row.base]
        if before and (before.head, before.base_head) == (head, base):
            merged = before.state == PullState.MERGED
        else:
            merged = bool(head) and self._is_in(base, head)
        state = PullState.MERGED if merged else PullState.OPEN if row.branch in tips else PullState.CLOSED
        notes = list(enumerate(json.loads(row.notes)))
        reviews = {
            note["author"]: Review(
                str(n), note["author"], Verdict(note["verdict"]), note["commit"], True, note["body"]
            )
            for n, note in notes
            if "verdict" in note
        }
        replies = [
            Comment(str(n), note["author"], note["body"], True) for n, note in notes if "verdict" not in note
        ]
        place = (number, _url(number), state, row.branch, head, row.base, base)
        return PullRequest(
            *place, row.title, row.body, reviews=tuple(reviews.values()), comments=tuple(replies)
        )

    def _is_in(self, base: str, head: str) -> bool:
        """Merged by us or by hand, or squashed: merging it again would change nothing."""
        if history.contains(self._git, base, head):
            return True
        if history.contains(self._git, head, base):
            return False
        merge = history.try_merge(self._git, base, head)
        return not merge.conflicts and merge.tree == history.tree_of(self._git, base)

    def _add_note(self, number: int, note: dict[str, str]) -> None:
        with self._database.transaction() as store:
            row = _by_number(store, number)
            row.notes = json.dumps([*json.loads(row.notes), note])


def _url(number: int) -> str:
    return f"local://pull/{number}"


def _by_branch(store: Transaction, branch: str) -> LocalPullRow | None:
    return store.exec(select(LocalPullRow).where(LocalPullRow.branch == branch)).first()


def _by_number(store: Transaction, number: int) -> LocalPullRow:
    return _present(store.get(LocalPullRow, number), number)


def _present(row: LocalPullRow | None, number: int) -> LocalPullRow:
    if row is None:
        raise DeliveryError(f"The local forge has no pull request #{number}.")
    return row
