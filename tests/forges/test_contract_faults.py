"""A failed request is not a state. Only stand-ins can be made to fail; Gitea shares their HTTP layer."""

import pytest

from delivery.core.errors import DeliveryError, UnavailableError
from delivery.core.pulls import PullState
from tests.support.forges.fixtures import STAND_INS, on
from tests.support.forges.watched import BRANCH, FILE, Watched, proposal

pytestmark = on(*STAND_INS)


def test_connecting_makes_no_request(repository):
    repository.connect().git_environment()
    assert repository.requests == []


def test_when_told_to_wait_we_ask_nothing_more(repository, watched):
    repository.requests.clear()
    repository.fail(403, retry_after=90)
    for _ in range(2):
        with pytest.raises(UnavailableError) as raised:
            watched.forge.observe(dict.fromkeys(range(1, 51)))
        assert 80 < raised.value.retry_after <= 90
    assert len(repository.requests) == 1
    assert 80 < watched.forge.pause() <= 90


def test_polling_slows_as_the_quota_runs_low(repository, watched):
    pauses = []
    for repository.quota in (4000, 1000, 100, 0):
        watched.look()
        pauses.append(watched.forge.pause())
    assert 0 == pauses[0] < pauses[1] < pauses[2] < pauses[3] <= 1801


def test_a_server_error_passes(repository, watched):
    repository.fail(502)
    with pytest.raises(UnavailableError):
        watched.look()
    assert watched.look().state is PullState.OPEN


def test_a_pull_request_read_in_part_is_an_error_for_it_alone(repository, watched):
    other = Watched(repository, "swarm/other")
    repository.broken.add(other.number)
    seen = watched.forge.observe({watched.number: None, other.number: None})
    assert isinstance(seen[other.number], UnavailableError)
    assert seen[watched.number].head == watched.head


def test_a_failed_search_opens_no_second_pull_request(repository, watched):
    repository.fail(503)
    with pytest.raises(UnavailableError):
        watched.forge.open(proposal())
    assert len(repository.pulls()) == 1


def test_a_refusal_to_open_gives_the_forges_reason(repository):
    repository.push(BRANCH, {FILE: "x\n"})
    with pytest.raises(DeliveryError, match=r"head|source_branch") as raised:
        repository.connect().open(proposal("swarm/never-pushed"))
    assert not isinstance(raised.value, UnavailableError)


def test_a_merge_is_pinned_even_when_the_forge_still_shows_the_old_head(repository, watched):
    passed = watched.head
    repository.stale_head(watched.number)
    watched.push()
    with pytest.raises(DeliveryError, match="409"):
        watched.forge.merge(watched.number, passed)


def test_a_merge_queue_is_joined_once_and_queued_is_not_merged(repository, watched):
    repository.merge_queue = True
    assert not watched.look().merging
    watched.forge.merge(watched.number, watched.head)
    watched.forge.merge(watched.number, watched.head)
    seen = watched.look()
    assert (seen.state, seen.merging) == (PullState.OPEN, True)


def test_a_rule_that_we_have_no_field_for_still_blocks(repository, watched):
    repository.protect(other=True)
    assert "blocks the merge" in watched.look().blocked


def test_a_forge_that_has_not_weighed_its_rules_yet_is_not_taken_to_agree(repository, watched):
    repository.protect(up_to_date=True)
    repository.stale_head(watched.number, "checks")
    assert "still checking" in watched.look().blocked


def test_a_conflict_that_git_may_not_share_asks_for_the_base(repository, watched):
    repository.push("main", {FILE: "other = 0\n"})
    assert watched.look().behind
