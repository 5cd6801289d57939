"""What is peculiar to GitHub, against the stand-in."""

import pytest

from delivery.core.errors import DeliveryError, UnavailableError
from delivery.core.pulls import CheckState, PullState, Verdict
from tests.support.forges.fixtures import on
from tests.support.forges.git import git
from tests.support.forges.github_schemas import checked_query
from tests.support.forges.watched import FILE, Watched
from tests.support.forges.world import US, WRITER

pytestmark = [on("github"), pytest.mark.slow]
PENDING, PASSED, FAILED, CANCELLED = CheckState


def many_pulls(repository, count):
    head = repository.push("swarm/task", {FILE: "x\n"})
    git(
        repository.bare(),
        "update-ref",
        "--stdin",
        stdin="".join(f"create refs/heads/b{n} {head}\n" for n in range(count)),
    )
    repository.sync()
    repository.set_check(head, "test", PASSED)
    return [
        repository.add_change(repository.project, f"b{n}", "main", "", "", US).number for n in range(count)
    ]


def test_a_quiet_pass_over_fifty_takes_two_requests_and_four_points(repository):
    numbers = many_pulls(repository, 50)
    for number in numbers:
        repository.comment(number, "General.")
        repository.comment(number, "Inline.", path=FILE)
        repository.review(number, Verdict.APPROVED)
    first = repository.connect().observe(dict.fromkeys(numbers))
    assert all(len(seen.comments) == 2 and seen.reviews and seen.checks for seen in first.values())
    repository.requests.clear()
    repository.points = 0
    assert repository.connect().observe(first) == first
    assert (len(repository.requests), repository.points) == (2, 4)


def test_the_stand_in_prices_a_query_as_githubs_manual_does(hosting):
    query = """{ viewer { repositories(first: 100) { nodes { issues(first: 50) { nodes {
        labels(first: 60) { nodes { id } } } } } } } }"""
    assert checked_query(query)[1] == 51
    with pytest.raises(AssertionError, match="noSuchField"):
        checked_query("{ viewer { noSuchField } }")


def test_a_batch_that_times_out_is_asked_in_smaller_ones(repository):
    numbers = many_pulls(repository, 6)
    repository.fail(504)
    seen = repository.connect().observe(dict.fromkeys(numbers))
    assert [pull.state for pull in seen.values()] == [PullState.OPEN] * 6


def test_a_rate_limit_inside_an_http_200_is_a_rate_limit(repository, watched):
    repository.quota = 0
    repository.fail(200, body={"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]})
    with pytest.raises(UnavailableError) as raised:
        watched.look()
    assert 1790 < raised.value.retry_after <= 1801


def test_rulesets_count_as_protection_does(hosting):
    watched = Watched(repository := hosting.create_repository(access="writer"))
    repository.protect(checks=("test",), approvals=1, resolved_threads=True, ruleset=True)
    repository.allow_only_squash()
    repository.comment(watched.number, "This.", path=FILE)
    seen = watched.look()
    assert (seen.approvals_missing, seen.threads_block, watched.states()) == (True, True, {"test": PENDING})
    repository.set_check(watched.head, "test", PASSED)
    repository.review(watched.number, Verdict.APPROVED)
    repository.resolve(watched.number, "This.")
    seen = watched.look()
    assert (seen.approvals_missing, seen.threads_block, seen.blocked) == (False, False, "")
    repository.fail(405, path="/merge", body={"message": "Base branch was modified. Review and try again."})
    with pytest.raises(UnavailableError, match="Another merge"):
        watched.forge.merge(watched.number, watched.head)
    watched.forge.merge(watched.number, watched.head)
    assert watched.look().state is PullState.MERGED


def test_a_workflow_without_jobs_is_not_green(repository, watched):
    repository.set_check(watched.head, "lint", PASSED, workflow="Lint")
    for outcome, state in (("queued", PENDING), ("action_required", PENDING), ("startup_failure", FAILED)):
        repository.set_workflow(watched.head, outcome, "Tests")
        assert watched.states() == {"lint": PASSED, "Tests (workflow)": state}


def test_a_job_is_pending_once_its_workflow_starts_over(repository, watched):
    repository.set_check(watched.head, "test", CANCELLED)
    repository.set_workflow(watched.head, "queued")
    assert watched.check("test").state is PENDING


def test_a_green_job_hides_no_red_one_of_the_same_name(repository, watched):
    repository.set_check(watched.head, "build", FAILED, workflow="CI/linux.yml")
    repository.set_check(watched.head, "build", PASSED, workflow="CI/windows.yml")
    assert watched.states() == {"build": FAILED}
    repository.set_check(watched.push(), "test", PENDING)
    repository.set_check(watched.head, "test", PASSED, twin=1)
    assert PENDING in watched.states().values()
    repository.set_check(watched.push(), "test", FAILED, "AssertionError")
    repository.set_check(watched.head, "test", PASSED, twin=1)
    assert b"AssertionError" in watched.forge.log(watched.check("test"))


def test_a_workflow_that_ended_before_its_next_job_could_start_is_not_green(repository, watched):
    repository.set_workflow(watched.head, "failure")
    repository.set_check(watched.head, "matrix", PASSED)
    repository.set_workflow(watched.head, "cancelled", "Tests", "push")
    assert watched.states() == {"matrix": PASSED, "CI (workflow)": FAILED, "Tests (workflow)": CANCELLED}
    repository.set_check(watched.head, "test", PASSED, workflow="Tests")
    assert "Tests (workflow)" not in watched.states()


def test_a_push_run_cancelled_for_the_pull_requests_run_is_green(repository, watched):
    repository.set_check(watched.head, "test", CANCELLED, event="push")
    repository.set_check(watched.head, "test", PASSED, event="pull_request")
    assert watched.states() == {"test": PASSED}


def test_a_rerun_waits_for_the_rest_of_the_workflow(repository, watched):
    repository.set_check(watched.head, "test", FAILED)
    repository.set_check(watched.head, "lint", PENDING)
    with pytest.raises(UnavailableError, match="has ended"):
        watched.forge.rerun(watched.check("test"))


def test_annotations_stand_in_for_an_apps_log_and_an_expired_one(repository, watched):
    repository.set_check(watched.head, "style", FAILED, "Too long.", kind="app")
    repository.set_check(watched.head, "test", FAILED, "Exit code 1.")
    repository.fail(410, path="/logs")
    assert b"README.md:1: failure: Too long." in watched.forge.log(watched.check("style"))
    assert b"README.md:1: failure: Exit code 1." in watched.forge.log(watched.check("test"))


def test_a_fine_grained_token_reads_jobs_and_admits_what_it_cannot_see(repository, watched):
    repository.fine_grained_token = True
    repository.set_check(watched.head, "test", FAILED, "AssertionError")
    repository.set_check(watched.head, "jenkins", PASSED, kind="status")
    assert watched.states() == {"jenkins": PASSED, "test": FAILED}
    assert b"AssertionError" in watched.forge.log(watched.check("test"))
    repository.set_check(watched.head, "test", PASSED)
    assert set(watched.states().values()) == {PASSED}
    repository.set_check(watched.head, "style", FAILED, kind="app")
    assert watched.states()["checks that this token cannot read"] is PENDING
    repository.stale_head(watched.number, "checks")
    assert "cannot read" in watched.look().blocked


def test_a_thread_longer_than_a_page_is_read_to_its_end(repository, watched):
    repository.comment(watched.number, "This.", path=FILE)
    (first,) = watched.look().comments
    for n in range(101):
        watched.forge.reply(watched.number, first, f"Reply {n}.")
    assert watched.look().comments[-1].body == "Reply 100."


def test_from_a_fork_a_commenter_is_trusted_only_once_they_have_reviewed(hosting):
    watched = Watched(repository := hosting.create_repository(access="fork"))
    repository.comment(watched.number, "General.")
    assert not watched.look().comments[0].can_write
    repository.review(watched.number, Verdict.CHANGES_REQUESTED)
    assert watched.look().comments[0].can_write
    watched.forge.request_review(watched.number, (WRITER,))
    with pytest.raises(DeliveryError, match="needs the repo"):
        watched.forge.merge(watched.number, watched.head)


def test_an_image_is_linked_from_a_commit_since_there_are_no_uploads(repository, watched, tmp_path):
    assert watched.forge.upload(watched.number, tmp_path / "after.png") is None
    page = repository.clone_url.removesuffix(".git")
    assert watched.forge.file_url("abc", "a b.png") == f"{page}/blob/abc/a%20b.png?raw=true"
