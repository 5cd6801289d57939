"""What every hosted forge promises about checks. The local forge has none: its CI is `check_command`."""

import queue

import pytest

from delivery.core.pulls import CheckState
from delivery.forges.webhooks import signed
from tests.support.forges.fixtures import GITEA, HOSTED, STAND_INS, on
from tests.support.forges.server import Response, serving
from tests.support.forges.watched import Watched

PENDING, PASSED, FAILED, CANCELLED = CheckState


@on(*HOSTED)
def test_a_check_is_its_latest_run_so_cancelled_then_passed_is_green(repository, watched):
    runs = set()
    for state in (PENDING, FAILED, CANCELLED, PASSED):
        repository.set_check(watched.head, "test", state)
        assert watched.states() == {"test": state}
        runs.add(watched.check("test").run)
    assert len(runs) == 4


@on(*HOSTED)
def test_checks_belong_to_one_commit(repository, watched):
    before = watched.head
    repository.set_check(before, "test", FAILED)
    assert watched.states() == {"test": FAILED}
    watched.push()
    assert watched.states() == {}
    assert [(check.name, check.state) for check in watched.forge.checks(before)] == [("test", FAILED)]
    assert watched.forge.checks(repository.tip("main")) == ()


@on(*HOSTED)
def test_a_failure_beyond_the_first_page_is_seen(repository, watched):
    # One at each end, whichever way round the forge lists them.
    for n in range(105):
        repository.set_check(watched.head, f"job-{n:03}", FAILED if n in (0, 104) else PASSED)
    states = watched.states()
    assert len(states) == 105
    assert [name for name, state in states.items() if state is FAILED] == ["job-000", "job-104"]


@on(*HOSTED)
@pytest.mark.parametrize("access", ["owner", "writer"])
def test_a_required_check_is_pending_until_it_reports(hosting, access):
    watched = Watched(repository := hosting.create_repository(access=access))
    repository.protect(checks=("test",))
    seen = watched.look()
    assert [(check.state, check.required) for check in seen.checks] == [(PENDING, True)]
    assert seen.blocked == ""
    repository.set_check(watched.head, "test", PASSED)
    assert [(c.name, c.state, c.required) for c in watched.look().checks] == [("test", PASSED, True)]


@on(GITEA, "github")
def test_another_green_check_does_not_stand_in_for_a_required_one(repository, watched):
    repository.protect(checks=("test",))
    repository.set_check(watched.head, "lint", PASSED)
    seen = [(check.name, check.state, check.required) for check in watched.look().checks]
    assert seen == [("lint", PASSED, False), ("test", PENDING, True)]


@on(*HOSTED)
def test_a_failed_check_gives_its_log(repository, watched):
    repository.set_check(watched.head, "test", FAILED, "collected 3 items\nAssertionError: 1 != 2")
    assert b"AssertionError: 1 != 2" in repository.connect().log(watched.check("test"))


@on(*STAND_INS)
def test_a_rerun_is_a_new_run_and_is_not_started_twice(repository, watched):
    repository.set_check(watched.head, "test", FAILED)
    failed = watched.check("test")
    assert watched.forge.rerun(failed)
    watched.forge.rerun(failed)
    again = watched.check("test")
    assert (again.state, repository.reruns) == (PENDING, ["test"])
    assert again.run != failed.run


@on(*STAND_INS)
def test_a_ci_outside_the_forge_is_quoted_but_never_called(hosting, repository, watched):
    repository.set_check(watched.head, "jenkins", FAILED, "3 tests failed", kind="status")
    check = watched.check("jenkins")
    assert watched.forge.log(check).decode() == f"jenkins: failed\n3 tests failed\n{check.url}\n"
    assert check.url.startswith(hosting.storage_url)
    assert not watched.forge.rerun(check)


@on(*STAND_INS)
def test_a_forge_that_lags_never_pairs_a_head_with_another_commits_checks(repository, watched):
    before = watched.head
    repository.set_check(before, "test", PASSED)
    repository.stale_head(watched.number)
    watched.push()
    assert (watched.look().head, watched.states()) == (before, {"test": PASSED})
    repository.stale_head(watched.number, "checks")
    assert (watched.look().head, watched.states()) == (watched.head, {})
    repository.set_check(watched.head, "test", FAILED)
    assert watched.states() == {"test": FAILED}


@on(*HOSTED)
def test_a_webhook_from_the_forge_passes_for_its_secret_alone(repository, watched):
    received = queue.Queue()
    with serving(lambda request: received.put(request) or Response()) as url:
        repository.add_webhook(url, "a secret")
        repository.set_check(watched.head, "test", FAILED)
        hook = received.get(timeout=30)
    assert signed(dict(hook.headers), hook.body, "a secret")
    assert not signed(dict(hook.headers), hook.body, "another secret")
