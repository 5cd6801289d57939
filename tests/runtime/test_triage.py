"""A red check that is not the agent's doing costs no launch."""

import pytest

from delivery.core.pulls import CheckState
from tests.runtime.test_hosted_scenarios import green, opened, settled
from tests.support.forges.fixtures import GITEA, on

pytestmark = pytest.mark.slow
PENDING, PASSED, FAILED, CANCELLED = CheckState
OUTAGE = "curl: (6) Could not resolve host: packages.example.com"
TIMEOUT = "FAILED tests/test_net.py::test_fetch - TimeoutError: timed out after 5 s\n1 failed, 7 passed"
ASSERTION = "FAILED tests/test_sum.py::test_sum - assert 3 == 4\n1 failed, {} passed"


@pytest.mark.parametrize(
    ("hosting", "log"),
    [("github", OUTAGE), ("gitlab", TIMEOUT)],
    ids=["outage", "timeout"],
    indirect=["hosting"],
)
def test_a_flake_is_run_again_and_costs_no_launch(member, repository, log):
    head = opened(member)["head_commit"]
    for commit in (repository.tip("main"), head):  # the base's bad luck is no reason to wait for it
        repository.set_check(commit, "test", FAILED, log)
    assert member.monitor()["attempt_count"] == 1
    member.monitor()
    assert repository.reruns == ["test"]
    repository.set_check(head, "test", PASSED)
    assert member.monitor()["status"] == "ready_to_merge"
    assert len(member.prompts()) == 1


@on("github")
def test_a_suspected_flake_that_fails_again_goes_to_the_agent_and_an_outage_to_a_person(member, repository):
    def fail_twice(log, attempt):
        head = member.until("pr_created", attempt_count=attempt)["head_commit"]
        for _ in range(2):
            repository.set_check(head, "test", FAILED, log)
            member.monitor()

    opened(member)
    fail_twice(TIMEOUT, 1)
    fail_twice(OUTAGE, 2)
    assert "test_fetch" in member.prompts()[1]
    assert "the network failed" in member.refused("wait", "t")
    assert (repository.reruns, len(member.prompts())) == (["test", "test"], 2)

    member.run("accept", "t")
    member.until("pr_created", attempt_count=3)
    assert OUTAGE in member.prompts()[2]


@on("github")
def test_a_flake_is_remembered_for_other_tasks(member, repository):
    head = opened(member)["head_commit"]
    repository.set_check(head, "test", FAILED, TIMEOUT)
    member.monitor()
    repository.set_check(head, "test", PASSED)
    member.monitor()
    assert "failed, then passed on the same commit" in member.run("show", "t").stdout

    # Nothing in this log suggests chance, but for the test's past.
    head = opened(member, task="u")["head_commit"]
    repository.set_check(head, "test", FAILED, "FAILED tests/test_net.py::test_fetch - assert 1 == 2")
    assert member.monitor("u")["attempt_count"] == 1
    assert repository.reruns == ["test", "test"]


@on(GITEA)
def test_without_re_runs_an_outage_waits_and_a_mere_suspicion_does_not(member, repository):
    head = opened(member)["head_commit"]
    repository.set_check(head, "test", FAILED, OUTAGE)
    assert "run it again on the forge" in settled(member, "ci_failed")["waiting_on"]
    assert len(member.prompts()) == 1
    repository.set_check(head, "test", FAILED, TIMEOUT)
    settled(member, "pr_created", attempt_count=2)


@on(GITEA, "github")
def test_a_red_base_costs_no_launch_and_is_brought_in_once_it_heals(member, repository):
    repository.set_check(repository.tip("main"), "test", FAILED, ASSERTION.format(7))
    repository.set_check(opened(member)["head_commit"], "test", FAILED, ASSERTION.format(9))
    assert "main to pass test" in settled(member, "ci_failed")["waiting_on"]

    mended = repository.push("main", {"sum.py": "4\n"})
    repository.set_check(mended, "test", PENDING)
    settled(member, "ci_failed", needs_person=0)
    repository.set_check(mended, "test", PASSED)
    green(member, repository)
    assert settled(member, "ready_to_merge")["attempt_count"] == len(member.prompts()) == 1
    assert repository.git("swarm/t", "rev-parse", "FETCH_HEAD^2") == mended


@on("github")
@pytest.mark.parametrize("way", ["--fix-base", "accept", "another failure"])
def test_the_agent_gets_a_red_base_that_is_its_job_or_not_the_whole_story(member, repository, way):
    repository.set_check(repository.tip("main"), "test", FAILED, ASSERTION.format(7))
    head = opened(member, *[way] * (way == "--fix-base"))["head_commit"]
    more = "FAILED tests/test_new.py::test_new - assert 0\n" * (way == "another failure")
    repository.set_check(head, "test", FAILED, more + ASSERTION.format(7))
    if way == "accept":
        assert member.monitor()["attempt_count"] == 1
        member.run("accept", "t")
    head = settled(member, "pr_created", attempt_count=2)["head_commit"]
    assert "assert 3 == 4" in member.prompts()[1]

    repository.set_check(head, "test", FAILED, ASSERTION.format(7))
    assert member.monitor()["attempt_count"] == (2 if more else 3), "it stays the job on later commits"


@on("github")
def test_beside_a_check_that_the_base_fails_the_agent_is_told_only_of_its_own(member, repository):
    base, usual = (
        repository.tip("main"),
        [f"error: {'abcdefghij'[n % 10] * (n + 9)} is deprecated" for n in range(200)],
    )
    repository.set_check(base, "test", FAILED, ASSERTION.format(7))
    repository.set_check(base, "lint", PASSED, "\n".join(usual))
    head = opened(member)["head_commit"]
    repository.set_check(head, "test", FAILED, ASSERTION.format(7))
    repository.set_check(head, "lint", FAILED, "\n".join([*usual[:100], "this line is news", *usual[100:]]))
    settled(member, "pr_created", attempt_count=2)
    assert "this line is news" in member.prompts()[1], "the base's green log shows what is usual"
    assert "test_sum" not in member.prompts()[1]


@on("github")
def test_a_failing_check_command_goes_to_the_agent_whatever_it_says(member, repository):
    member.configure(check_command=f"grep -q 2 work.txt || {{ echo '{OUTAGE}'; exit 6; }}")
    assert opened(member)["attempt_count"] == 2


@on("github")
def test_weakened_tests_are_named_in_the_pull_request_and_stop_an_automatic_merge(member, repository):
    repository.push("main", {"tests/test_sum.py": "def test_sum():\n    assert total() == 4\n"})
    member.configure(auto_merge=True)
    head = opened(member, agent='echo 1 > work.txt; [ "$LAUNCH" = 1 ] || rm tests/test_sum.py')["head_commit"]
    repository.set_check(head, "test", FAILED, ASSERTION.format(7))
    green(member, repository, attempt_count=2)
    assert "delivery accept t" in settled(member, "ci_passed")["waiting_on"]
    assert "Deleted 1 test from tests/test_sum.py." in repository.pulls()[0].body
    assert member.json("accept", "t")["status"] == "merged"
