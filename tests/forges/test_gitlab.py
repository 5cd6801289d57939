"""What is peculiar to GitLab, against the stand-in."""

import pytest

from delivery.core.errors import DeliveryError
from delivery.core.pulls import CheckState, PullState
from tests.support.forges.fixtures import on
from tests.support.forges.watched import FILE, Watched
from tests.support.forges.world import BOT

pytestmark = [on("gitlab"), pytest.mark.slow]
PENDING, PASSED, FAILED, CANCELLED = CheckState


def test_our_text_is_never_run_as_a_quick_action(repository, watched):
    text = "Done.\n/merge\n/Close\n/usr/bin/env is used."
    repository.comment(watched.number, "This.", path=FILE)
    watched.forge.describe(watched.number, text)
    watched.forge.reply(watched.number, watched.look().comments[0], f"\r/close\n{text}")
    watched.forge.request_review(watched.number, ("writer\n/close",))
    seen = watched.look()
    assert (seen.state, seen.body) == (PullState.OPEN, text)


def test_a_pipeline_on_merged_results_counts_for_the_head_in_it(repository, watched):
    repository.merged_results = True
    repository.set_check(watched.head, "test", FAILED)
    assert watched.states() == {"test": FAILED}
    watched.push()
    assert watched.states() == {}


def test_a_job_that_may_fail_holds_nothing_up(repository, watched):
    repository.protect(checks=("any",))
    repository.set_check(watched.head, "test", PASSED)
    repository.set_check(watched.head, "audit", FAILED, optional=True)
    seen = [(check.name, check.state, check.required) for check in watched.look().checks]
    assert seen == [("audit", PASSED, False), ("test", PASSED, True)]
    assert not watched.look().blocked
    repository.set_check(watched.head, "audit", PENDING, optional=True)
    assert "ci still running" in watched.look().blocked


def test_a_pipeline_without_jobs_is_not_green(repository, watched):
    repository.protect(checks=("any",))
    for outcome, state in (("created", PENDING), ("failed", FAILED), ("skipped", PENDING)):
        repository.set_workflow(watched.head, outcome)
        assert watched.states() == {"pipeline": state}


def test_a_failed_trigger_job_leads_to_the_log_of_the_job_that_failed(repository, watched):
    elsewhere = repository.tip("main")
    repository.set_check(elsewhere, "smoke", FAILED, "Connection refused")
    repository.set_check(watched.head, "deploy", FAILED, kind="bridge", downstream=elsewhere)
    assert watched.forge.log(watched.check("deploy / smoke")) == b"Connection refused"


def test_a_trigger_job_that_does_not_wait_is_only_as_green_as_its_child_pipeline(repository, watched):
    child = repository.tip("main")
    repository.set_check(watched.head, "backend", PASSED, kind="bridge", downstream=child)
    for state, name in ((PENDING, "backend"), (FAILED, "backend / test"), (PASSED, "backend")):
        repository.set_check(child, "test", state)
        assert watched.states() == {name: state}


def test_an_internal_note_is_left_out_and_a_user_is_looked_up_once(repository, watched):
    repository.comment(watched.number, "For members only.")
    repository.changes[watched.number].remarks[0].internal = True
    repository.comment(watched.number, "For everyone.")
    repository.comment(watched.number, "Automatic.", by=BOT)
    for _ in range(2):
        seen = [(comment.body, comment.bot) for comment in watched.look().comments]
        assert seen == [("For everyone.", False), ("Automatic.", True)]
    assert sum("/users/" in request for request in repository.requests) == 2


def test_an_obstacle_is_seen_behind_the_one_that_gitlab_names(repository, watched):
    repository.protect(checks=("any",), approvals=1, up_to_date=True, resolved_threads=True)
    repository.comment(watched.number, "This.", path=FILE)
    repository.push("main", {"other.txt": "x\n"})
    seen = watched.look()
    assert (seen.approvals_missing, seen.threads_block, seen.behind) == (True, True, True)


def test_a_refused_merge_names_the_obstacle_and_does_not_blame_the_token(hosting, repository, watched):
    repository.protect(approvals=1)
    with pytest.raises(DeliveryError, match="not approved"):
        watched.forge.merge(watched.number, watched.head)
    forked = Watched(hosting.create_repository(access="fork"))
    forked.repository.merge_queue = True
    assert not forked.look().merging
    with pytest.raises(DeliveryError, match="may not merge into main"):
        forked.forge.merge(forked.number, forked.head)


def test_an_image_is_uploaded(repository, watched, tmp_path):
    (image := tmp_path / "after.png").write_bytes(b"\x89PNG pixels")
    assert repository.uploads[watched.forge.upload(watched.number, image)] == b"\x89PNG pixels"
