"""Usage limits, costs and reviews, with the real agent CLIs against the scripted model."""

import json
import time

import pytest

from tests.runtime.test_real_agents import each_agent
from tests.support.model_server import HttpError, Say, Shell, UsageLimit, steps
from tests.support.user import eventually

pytestmark = [pytest.mark.agents, pytest.mark.slow]


def resting(user):
    eventually(lambda: "rests until" in user.task()["waiting_on"], lambda: user._story("t"))
    return user.sql("SELECT max(until) AS until FROM rests")[0]["until"] - time.time()


@each_agent
def test_a_usage_limit_spends_no_attempt_and_rests_the_driver_for_every_task(user, model, driver):
    user.configure(max_attempts=1)
    model.script = lambda request: UsageLimit(resets_in=7200)
    user.spawn()
    left = resting(user)
    assert 7000 < left < 7400 if driver == "codex" else left > 0
    assert user.states() == ["running", "queued"], "it is not started again before its rest"
    asked = len(model.requests)
    assert "rests until" in user.spawn(task="u")["waiting_on"]
    assert (user.monitor("u")["attempt_count"], len(model.requests)) == (0, asked)
    user.run("kill", "u")

    model.script = steps(Shell("echo 1 > a.txt"))
    user.sql("UPDATE rests SET until = 0")  # the reset time has come
    user.run("monitor")
    assert user.until("ready_to_merge")["attempt_count"] == 1


@pytest.mark.parametrize(("driver", "reply"), [("claudecode", UsageLimit()), ("codex", HttpError(503))])
def test_a_fallback_takes_over_from_a_driver_that_rests_within_the_same_attempt(user, model, reply):
    user.configure(max_attempts=1, fallback_drivers="scripted")
    model.script = lambda request: reply
    task = user.deliver()
    assert (task["driver"], task["attempt_count"], len(user.prompts())) == ("scripted", 1, 1)
    assert user.spawn(task="u")["driver"] == "scripted"


@pytest.mark.parametrize("driver", ["claudecode"])
def test_each_attempt_has_its_own_cost_and_max_cost_usd_stops_the_next(user, model):
    user.configure(check_command="cat n.txt; false", max_attempts=2)
    model.script = steps(Shell('echo "error: $DELIVERY_ATTEMPT" > n.txt'))
    user.spawn()
    task = user.until("abandoned")
    first, second = (attempt["cost_usd"] for attempt in user.json("show", "t")["attempts"])
    assert (second, task["cost_usd"]) == pytest.approx((first, 2 * first)), "the CLI's counter is cumulative"

    user.configure(max_cost_usd=2.9 * first)
    user.run("retry", "t")
    task = user.until("abandoned", last_error_code="max_cost")
    assert task["attempt_count"] == 3
    assert user.json("stats")["total"]["cost_usd"] == task["cost_usd"]


@pytest.mark.parametrize("driver", ["opencode", "claudecode"])
def test_an_agent_that_never_stops_is_stopped_at_max_cost_usd_with_its_work_kept(user, model):
    model.script = lambda request: Shell(f"echo {request.step} > n.txt")
    user.configure(max_cost_usd=0.002)
    user.spawn()
    task = user.until("abandoned", seconds=90)
    assert (task["last_error_code"], task["attempt_count"]) == ("max_cost", 1)
    assert 0.002 <= task["cost_usd"] < 0.01
    assert "n.txt" in user.files("swarm-attempt/t/1")


@each_agent
def test_a_real_reviewer_starts_afresh_changes_nothing_and_its_findings_reach_the_author(user, model, driver):
    def script(request):
        if "+1\n" not in request.prompt:
            return Say(json.dumps({"verdict": "approve"}))
        finding = {"file": "work.txt", "message": "Count to two.", "blocking": True}
        verdict = json.dumps({"verdict": "request_changes", "findings": [finding]})
        return Say(f"```json\n{verdict}\n```") if request.step else Shell("echo meddled > work.txt")

    model.script = script
    user.configure(required_reviews=driver)
    user.agent('echo "$LAUNCH" > work.txt')
    user.spawn("--driver", "scripted")
    assert user.until("ready_to_merge", seconds=90)["attempt_count"] == len(user.prompts()) == 2
    assert "Count to two." in user.prompts()[1]
    assert "Count to two." not in model.requests[-1].text
    assert "meddled" not in user.git("log", "-p", "swarm/t")


@pytest.mark.parametrize("driver", ["claudecode"])
def test_a_budget_that_one_request_exhausts_ends_the_task_but_a_finished_turn_is_published(user, model):
    model.script = lambda request: Shell("echo 1 > n.txt")
    user.configure(max_cost_usd=0.00001)
    assert "reports no cost" not in user.run("spawn", "--task-id", "t", "Count.").stderr
    each = user.until("abandoned", last_error_code="max_cost")["cost_usd"]
    assert len(model.requests) == 1

    model.script = steps(Shell("echo 1 > n.txt"), Say("Counted."))
    user.configure(max_cost_usd=2.5 * each)
    user.run("retry", "t")
    assert user.until("ready_to_merge")["cost_usd"] == pytest.approx(3 * each)


def test_spawn_says_when_a_setting_cannot_hold(user):
    user.configure(max_cost_usd=1, required_reviews="gemini,release-manager", driver_gemini_cli_enabled=False)
    notes = user.run("spawn", "Count.").stderr
    assert "scripted reports no cost" in notes
    assert ["gemini is in required_reviews" in notes, "release-manager" in notes] == [True, False]
