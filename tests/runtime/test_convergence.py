"""Retries get somewhere or stop, and a green that was bought by asking less is not ready."""

import shlex
import sys

import pytest

pytestmark = pytest.mark.slow

STUCK = 'echo "$LAUNCH" > work.txt; echo "I tried idea $LAUNCH."'
CHECK = "test -e fixed || { echo 'FAILED tests/test_a.py::test_a - assert 1 == 2'; exit 1; }"
TESTS = "def test_a():\n    assert a() == 2\n\n\ndef test_b():\n    assert b() == 3\n"


def drivers(user):
    return [attempt["driver"] for attempt in user.json("show", "t")["attempts"]]


def test_the_same_failure_three_times_stops_early_and_no_other_vendor_gets_the_code(user):
    user.configure(check_command=CHECK, max_attempts=9)
    user.agent(STUCK)
    user.agent("touch fixed", name="other")
    assert "Stopped early" in user.refused("spawn", "--task-id", "t", "--wait", "Do the work")
    assert drivers(user) == ["scripted"] * len(user.prompts()) == ["scripted"] * 3
    last = user.prompts()[-1]
    assert all(
        part in last for part in ("I tried idea 1.", "I tried idea 2.", "The last 2 attempts ended in")
    )

    user.agent('[ "$LAUNCH" = 5 ] && touch fixed; ' + STUCK)
    user.run("retry", "t")
    assert user.until("ready_to_merge")["attempt_count"] == 5, "a person's word starts the count again"


def test_failures_that_differ_are_progress(user):
    user.configure(check_command='n=$(cat work.txt); echo "error: found $n"; [ "$n" = 4 ]', max_attempts=9)
    user.agent(STUCK)
    assert user.deliver()["attempt_count"] == 4


def test_a_failure_that_comes_back_goes_to_the_next_fallback(user):
    user.configure(check_command=CHECK, max_attempts=9, fallback_drivers="idle, scripted, able")
    user.agent(STUCK)
    user.agent("echo I see nothing to do", name="idle")
    assert "fallback_drivers" in user.refused("spawn", "Do the work")
    user.agent("touch fixed", name="able")
    assert user.deliver()["driver"] == "able"
    assert drivers(user) == ["scripted", "scripted", "idle", "able"]
    assert "Attempt 3 (idle)" in user.prompts()[3]
    assert "assert 1 == 2" in user.prompts()[3]


@pytest.mark.parametrize(
    ("cheat", "said"),
    [
        ("sed -i 1,4d tests/test_a.py", "Deleted 1 test from tests/test_a.py."),
        pytest.param("sed -i '1i @pytest.mark.skip' tests/test_a.py", "Marked a test as skipped"),
        pytest.param("echo true > check.sh", "Changed check.sh, which the check runs."),
    ],
)
def test_a_retry_that_weakens_the_checks_is_held_until_a_person_accepts(user, cheat, said):
    user.commit({"tests/test_a.py": TESTS, "check.sh": CHECK})
    user.configure(check_command="sh check.sh")
    user.agent(f'{STUCK}; [ "$LAUNCH" = 2 ] && touch fixed && {cheat}; [ "$LAUNCH" = 4 ] && rm tests/*')
    assert said in user.refused("spawn", "--task-id", "t", "--wait", "Do the work")
    assert user.task()["status"] == "ci_passed"
    assert said in user.run("show", "t").stdout
    user.refused("merge", "t")
    assert user.json("accept", "t")["status"] == "ready_to_merge"
    assert said in user.run("show", "t").stdout

    user.run("redirect", "t", "Something harmless")
    user.until("ready_to_merge", attempt_count=3)
    user.run("redirect", "t", "Something more")
    assert "Deleted" in user.until("ci_passed", attempt_count=4)["waiting_on"]


def test_a_retry_after_which_the_check_runs_fewer_tests_is_held(user):
    suite = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self):\n        assert 1 == 2\n"
    user.commit(
        {"tests/__init__.py": "", "tests/test_a.py": suite, "test_b.py": suite.replace("1 ==", "2 ==")}
    )
    user.configure(check_command=f"{shlex.quote(sys.executable)} -m unittest")
    user.agent(f'{STUCK}; [ "$LAUNCH" = 2 ] && rm tests/__init__.py')
    assert "ran 2 tests before, and now 1" in user.refused("spawn", "--task-id", "t", "--wait", "Do the work")


def test_what_the_first_attempt_or_the_base_did_to_the_tests_is_not_held_against_a_retry(user):
    user.commit({"tests/test_a.py": TESTS, "tests/test_old.py": "def test_old():\n    assert old()\n"})
    user.configure(check_command=CHECK)
    user.agent('rm -f tests/test_old.py; [ "$LAUNCH" = 1 ] || touch fixed')
    user.deliver()
    user.commit({"tests/test_a.py": "def test_b():\n    assert b() == 3\n"})
    assert user.json("merge", "t")["status"] == "merged"


def test_stats_count_merges_attempts_time_and_interventions_by_driver(user):
    assert user.run("stats").stdout == "No tasks to count.\n"
    user.agent('echo "$LAUNCH" > work.txt')
    user.agent("reached start; sleep 600", name="slow")
    user.deliver()
    user.run("redirect", "t", "More")
    user.until("ready_to_merge", attempt_count=2)
    user.run("merge", "t")
    user.spawn("--driver", "slow", task="u")
    user.reached("start")
    user.run("kill", "u")
    user.sql(
        "INSERT INTO tasks (id, status, driver, created_at) VALUES ('old', 'queued', 'slow', '2020-01-01')"
    )
    for state, hour in (("running", 10), ("ci_failed", 12), ("merged", 15)):
        add = "INSERT INTO task_events (task_id, new_status, created_at) VALUES ('old', ?, ?)"
        user.sql(add, state, f"2020-01-01T{hour}:00:00Z")

    recent = user.json("stats", "--days", "7")
    total, scripted = recent["total"], recent["drivers"]["scripted"]
    assert (total["tasks"], total["merge_rate"], total["attempts_per_merge"]) == (2, 0.5, 3)
    assert (scripted["merge_rate"], scripted["attempts_per_merge"], scripted["cost_per_merge_usd"]) == (
        1,
        2,
        None,
    )
    assert {name: n for name, n in total["interventions"].items() if n} == {"redirect": 1, "kill": 1}
    assert user.json("stats")["drivers"]["slow"]["seconds_in_state"]["ci_failed"] == 3 * 3600
    assert ["merge", "rate", "100%", "0%", "50%"] in map(str.split, user.run("stats").stdout.splitlines())
