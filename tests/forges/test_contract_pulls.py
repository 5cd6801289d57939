"""What every forge promises about opening, following and merging a pull request."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from delivery.core.errors import DeliveryError, UnavailableError
from delivery.core.pulls import CheckState, PullRequest, PullState
from delivery.forges.registry import connect, locate
from tests.support.forges.fixtures import EVERY_FORGE, GITEA, HOSTED, on
from tests.support.forges.git import GitError, git
from tests.support.forges.watched import BRANCH, FILE, Watched, proposal


@on(*EVERY_FORGE)
def test_a_pull_request_is_opened_once_and_reported_whole(repository):
    assert repository.connect().find(BRANCH) is None
    watched = Watched(repository)
    assert watched.forge.open(proposal()) == (watched.number, watched.url)
    assert watched.forge.find(BRANCH) == watched.number
    seen = watched.look()
    place = (
        watched.number,
        watched.url,
        PullState.OPEN,
        BRANCH,
        watched.head,
        "main",
        repository.tip("main"),
    )
    assert seen == PullRequest(*place, "Add the app", "It was missing.", version=seen.version)


@on(*HOSTED)
def test_monitors_that_race_leave_one_open_pull_request(repository):
    repository.push(BRANCH, {FILE: "x\n"})
    with ThreadPoolExecutor(4) as pool:
        opened = set(pool.map(lambda _: repository.connect().open(proposal())[0], range(4)))
    assert [pull.number for pull in repository.pulls() if pull.state is PullState.OPEN] == list(opened)


@on(*EVERY_FORGE)
def test_the_head_the_base_and_the_description_are_current(repository, watched):
    watched.look()
    head = watched.push()
    base = repository.push("main", {FILE: "in conflict\n"})
    watched.forge.describe(watched.number, "Now with “more”.")
    seen = watched.look()
    assert (seen.head, seen.base_head, seen.body) == (head, base, "Now with “more”.")
    assert seen.blocked == ""


@on(*EVERY_FORGE)
def test_a_missing_pull_request_spoils_no_other(watched):
    seen = watched.forge.observe({404: None, watched.number: None, 405: None})
    assert seen[watched.number].head == watched.head
    assert isinstance(seen[404], DeliveryError)
    assert not isinstance(seen[404], UnavailableError)


@on(*HOSTED)
def test_a_strangers_branch_of_the_same_name_is_not_ours(repository):
    theirs = repository.open_from_stranger(BRANCH)
    assert repository.connect().find(BRANCH) is None
    watched = Watched(repository)
    assert watched.number != theirs
    assert watched.forge.observe({theirs: None})[theirs].from_fork


@on(*HOSTED)
def test_from_a_fork_the_pull_request_goes_upstream(hosting):
    repository = hosting.create_repository(access="fork")
    repository.open_from_stranger(BRANCH)
    watched = Watched(repository)
    repository.set_check(watched.head, "test", CheckState.PASSED)
    assert watched.forge.open(proposal())[0] == watched.number == repository.pulls()[-1].number
    assert not watched.look().from_fork
    assert watched.states() == {"test": CheckState.PASSED}


@on(*HOSTED)
def test_a_draft_is_a_draft_and_not_blocked(repository):
    repository.push(BRANCH, {FILE: "x\n"})
    forge = repository.connect()
    number, _ = forge.open(proposal(draft=True))
    seen = forge.observe({number: None})[number]
    assert (seen.draft, seen.blocked) == (True, "")


@on(*EVERY_FORGE)
def test_a_squash_on_the_web_is_noticed(repository, watched):
    watched.look()
    repository.merge(watched.number, squash=True)
    seen = watched.look()
    assert (seen.state, seen.head, seen.branch) == (PullState.MERGED, watched.head, BRANCH)
    assert watched.forge.find(BRANCH) == watched.number


@on(*EVERY_FORGE)
def test_a_close_on_the_web_is_noticed(repository, watched):
    watched.look()
    repository.close(watched.number)
    assert watched.look().state is PullState.CLOSED
    assert watched.forge.find(BRANCH) == watched.number


@on(*EVERY_FORGE)
def test_a_merge_takes_only_the_commit_that_passed_and_may_be_repeated(repository, watched):
    passed, base = watched.head, repository.tip("main")
    watched.push()
    with pytest.raises(DeliveryError):
        watched.forge.merge(watched.number, passed)
    assert repository.tip("main") == base
    watched.forge.merge(watched.number, watched.head)
    watched.forge.merge(watched.number, watched.head)
    assert watched.look().state is PullState.MERGED
    assert repository.git("main", "show", "FETCH_HEAD:more.txt") == passed


@on(*HOSTED)
def test_a_merge_uses_a_method_that_the_repository_allows(repository, watched):
    base = repository.tip("main")
    repository.allow_only_squash()
    watched.forge.merge(watched.number, watched.head)
    assert repository.git("main", "log", "-1", "--format=%P", "FETCH_HEAD") == base
    assert repository.tip("main") != watched.head


@on(*HOSTED)
def test_even_an_owner_does_not_merge_past_branch_protection(repository, watched):
    repository.protect(approvals=1)
    with pytest.raises(DeliveryError):
        watched.forge.merge(watched.number, watched.head)
    assert watched.look().state is PullState.OPEN


@on(*HOSTED)
def test_a_branch_is_behind_while_protection_wants_it_up_to_date(repository, watched):
    repository.protect(up_to_date=True)
    assert not watched.look().behind
    repository.push("main", {"other.txt": "x\n"})
    seen = watched.look()
    assert (seen.behind, seen.blocked) == (True, "")


@on(*HOSTED)
def test_an_issue_is_read_and_closed(repository):
    number, forge = repository.create_issue("Add an app", "We have none."), repository.connect()
    issue = forge.issue(number)
    assert (issue.number, issue.title, issue.body) == (number, "Add an app", "We have none.")
    assert issue.url.endswith(f"/issues/{number}")
    forge.close_issue(number)
    forge.close_issue(number)
    assert not repository.issue_is_open(number)


@on(GITEA, "github")
def test_a_pull_request_is_not_taken_for_an_issue(watched):
    with pytest.raises(DeliveryError, match=f"--pr {watched.number}"):
        watched.forge.issue(watched.number)


@on(*HOSTED)
def test_git_pushes_with_our_token_and_no_helper_of_the_users_stores_it(hosting, tmp_path):
    repository = hosting.create_repository(private=True)
    checkout, stored = repository.clone(tmp_path / "checkout"), tmp_path / "credentials"
    git(checkout, "config", "credential.helper", f"store --file={stored}")
    with pytest.raises(GitError):
        git(checkout, "push", "origin", f"main:{BRANCH}")
    git(checkout, "push", "origin", f"main:{BRANCH}", env=repository.connect().git_environment())
    assert repository.tip(BRANCH) == repository.tip("main")
    assert not stored.exists()


@on(*HOSTED)
def test_a_refused_token_is_named_by_its_variable_and_never_shown(repository):
    (variable,) = repository.tokens
    forge = connect(locate(repository.remotes, **repository.settings), {variable: "expired-token"})
    with pytest.raises(DeliveryError) as raised:
        forge.observe({1: None})
    assert not isinstance(raised.value, UnavailableError)
    assert variable in raised.value.fix
    assert "expired-token" not in str(raised.value)
