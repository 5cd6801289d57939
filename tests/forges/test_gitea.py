"""What is peculiar to Gitea, against a real one."""

import time

import httpx
import pytest

from delivery.core.pulls import CheckState, PullState, Verdict
from tests.support.forges.fixtures import GITEA, on
from tests.support.forges.gitea_runner import workflow
from tests.support.forges.watched import BRANCH, FILE, Watched, proposal
from tests.support.forges.world import READER, US, WRITER

pytestmark = on(GITEA)
RED = workflow(test="echo 'AssertionError: 1 != 2'; exit 1", lint="echo 'All clean.'")


def after_jobs(repository):
    watched = Watched(repository)
    repository.run_job()
    repository.run_job()
    assert watched.states() == {"CI / lint": CheckState.PASSED, "CI / test": CheckState.FAILED}
    return watched


@pytest.mark.parametrize(("access", "private"), [("owner", True), ("writer", False)])
def test_a_red_actions_job_gives_its_own_log(hosting, access, private):
    watched = after_jobs(hosting.create_repository(RED, access=access, private=private))
    check = watched.check("CI / test")
    log = watched.forge.log(check)
    assert b"AssertionError: 1 != 2" in log
    assert b"All clean." not in log
    assert check.url.startswith(hosting.url)
    assert not watched.forge.rerun(check)


def test_a_log_that_the_token_cannot_find_is_replaced_by_the_reason(hosting):
    # After this one, the next repository's first run has an id other than its number.
    after_jobs(hosting.create_repository(RED))
    watched = after_jobs(hosting.create_repository(RED, access="writer", private=True))
    check = watched.check("CI / test")
    log = watched.forge.log(check).decode()
    assert "only to the repository's owners" in log
    assert check.url in log


def test_a_job_has_one_name_on_the_base_and_on_a_pull_request(hosting):
    repository = hosting.create_repository(workflow(on="push, pull_request", test="exit 1"))
    repository.protect(checks=("CI / {test,build} (pull_*)",))
    watched = Watched(repository)
    with repository.running_jobs():
        deadline = time.monotonic() + 60
        while watched.states() != {"CI / test": CheckState.FAILED}:
            assert time.monotonic() < deadline
            time.sleep(0.1)
    assert watched.check("CI / test").required
    assert [check.name for check in watched.forge.checks(repository.tip("main"))] == ["CI / test"]


def test_a_cancelled_job_is_not_a_failure(hosting):
    watched = Watched(repository := hosting.create_repository(workflow(test="true")))
    repository.run_job(cancel=True)
    assert watched.states() == {"CI / test": CheckState.CANCELLED}


def test_a_merged_pull_request_is_found_after_its_branch_is_deleted(repository, watched):
    repository.merge(watched.number)
    repository.api("DELETE", f"/branches/{BRANCH}")
    seen = watched.look()
    assert (seen.state, seen.branch, seen.head) == (PullState.MERGED, BRANCH, watched.head)
    assert watched.forge.find(BRANCH) == watched.number


def test_after_a_close_the_next_pull_request_is_the_one_found(repository, watched):
    repository.close(watched.number)
    number, _ = watched.forge.open(proposal())
    repository.close(number)
    assert watched.forge.find(BRANCH) == number != watched.number


def test_a_reply_does_not_publish_the_users_own_draft(repository, watched):
    repository.comment(watched.number, "Inline.", path=FILE)
    repository.draft_comment(watched.number, "Not sent.", path=FILE)
    watched.forge.reply(watched.number, watched.look().comments[0], "Fixed.")
    assert repository.comments(watched.number) == [(WRITER, "Inline."), (US, "Fixed.")]


def test_from_a_fork_a_writers_verdict_counts_even_after_we_ask_again(hosting):
    watched = Watched(repository := hosting.create_repository(access="fork"))
    repository.review(watched.number, Verdict.CHANGES_REQUESTED)
    repository.review(watched.number, Verdict.CHANGES_REQUESTED, by=READER)
    for _ in range(2):
        assert {r.author: r.can_write for r in watched.look().reviews} == {WRITER: True, READER: False}
        watched.forge.request_review(watched.number, (WRITER, READER))


def test_images_are_served_from_an_upload_and_from_a_commit(repository, watched, tmp_path):
    (image := tmp_path / "after.png").write_bytes(content := b"\x89PNG\r\n\x1a\n pixels")
    url = watched.forge.upload(watched.number, image)
    assert watched.forge.upload(watched.number, image) == url
    commit = repository.push("images", {"a folder/after.png": content})
    for shown in (url, watched.forge.file_url(commit, "a folder/after.png")):
        assert httpx.get(shown, trust_env=False).content == content


def test_writers_are_known_in_a_repository_that_moved_to_a_person(repository, watched):
    repository.api("PUT", f"/collaborators/{US}", permission="write")
    repository.api("PUT", f"/collaborators/{READER}", permission="read")
    repository.api("POST", "/transfer", new_owner=WRITER)
    repository.project = f"{WRITER}/{repository.name}"
    repository.comment(watched.number, "Mine now.")
    repository.comment(watched.number, "I only read.", by=READER)
    watched.forge.describe(watched.number, "Moved.")
    seen = watched.look()
    assert [(c.author, c.can_write) for c in seen.comments] == [(WRITER, True), (READER, False)]
    assert (seen.body, seen.from_fork, watched.forge.find(BRANCH)) == ("Moved.", False, watched.number)


def test_a_quiet_pass_over_several_agrees_with_looking_at_each(repository):
    every = [Watched(repository, f"swarm/task-{n}") for n in range(4)]
    repository.comment(every[0].number, "General.")
    repository.set_check(every[1].push(), "test", CheckState.FAILED)
    repository.close(every[2].number)
    each = {watched.number: watched.look() for watched in every}
    assert repository.connect().observe(each) == each
