"""A failed attempt comes back with its evidence, and every way of failing ends."""

from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

CHECK = 'grep -qx right answer.txt || { echo "expected right, found $(cat answer.txt)"; exit 1; }'
LEARNS = 'grep -q "expected right" "$PROMPT" && echo right > answer.txt || echo wrong > answer.txt'


def test_a_red_check_is_retried_with_its_evidence_and_no_monitor(user):
    user.configure(check_command=CHECK)
    user.agent(f'echo "$LAUNCH" >> tries.txt; cp "$DELIVERY_SCRATCH/failure.log" "$NOTES"; {LEARNS}')
    task = user.deliver()
    assert user.states()[:4] == ["running", "pr_created", "ci_failed", "running"]
    assert (task["attempt_count"], task["pr_number"], task["ci_status"]) == (2, 1, "passed")
    retry = user.prompts()[1]
    assert retry.startswith("Do the work\n\n<RETRY_CONTEXT>")
    assert "expected right, found wrong" in retry
    assert (user.notes / "failure.log").read_text() == "expected right, found wrong\n"
    assert user.file("swarm/t", "tries.txt") == "1\n2"

    attempts = user.json("show", "t")["attempts"]
    assert [attempt["branch"] for attempt in attempts] == ["swarm-attempt/t/1", "swarm-attempt/t/2"]
    for key in ("worktree_path", "tmux_session", "log_path"):
        assert attempts[0][key] != attempts[1][key] == task[key]


def test_the_check_runs_once_on_the_committed_worktree(user):
    user.configure(
        check_command='git status --porcelain >> "$NOTES/checks"; git rev-parse HEAD >> "$NOTES/checks"'
    )
    task = user.deliver()
    user.run("monitor")
    user.run("merge", "t")
    assert (user.notes / "checks").read_text() == task["head_commit"] + "\n"


def test_at_max_attempts_the_task_is_abandoned_with_a_summary_and_retry_revives_it(user):
    user.configure(check_command=CHECK, max_attempts=2)
    user.agent('echo "wrong $LAUNCH" > answer.txt')
    complaint = user.refused("spawn", "--task-id", "t", "--wait", "Do the work")
    assert "Attempts 1, 2 (scripted): The check failed" in complaint
    assert "delivery retry t" in user.run("status", "--all").stdout
    assert not list((user.repo / ".openclaw").rglob("environment.json"))

    user.agent(LEARNS)
    user.run("retry", "t")
    task = user.until("ready_to_merge")
    assert (task["attempt_count"], task["max_attempts"], task["pr_number"]) == (3, 4, 1)
    assert "found wrong 2" in user.prompts()[2]


def test_a_timeout_keeps_the_work_but_never_publishes_it_unfinished(user):
    user.configure(attempt_timeout_minutes=0.03)
    user.agent('[ "$LAUNCH" = 2 ] && exit\necho half > half.txt; while :; do echo busy; sleep 0.1; done')
    assert user.deliver()["attempt_count"] == 2
    assert "timed out" in user.prompts()[1]
    assert user.states()[:3] == ["running", "failed", "running"]
    assert user.git("log", "--format=%s", "main..swarm/t") == "Do the work"


def test_a_silent_agent_stalls_but_one_that_edits_quietly_does_not(user):
    user.configure(stall_minutes=0.02)
    user.agent(
        '[ "$LAUNCH" = 1 ] && echo Thinking hard && sleep 600\n'
        "for n in 1 2 3 4 5 6; do echo $n > n.txt; sleep 0.4; done"
    )
    assert user.deliver()["attempt_count"] == 2
    assert "stalled" in user.prompts()[1]
    assert "Thinking hard" in user.prompts()[1]
    assert user.file("swarm/t", "n.txt") == "6"


def test_a_check_that_never_ends_is_a_failure(user):
    user.configure(attempt_timeout_minutes=0.03, check_command="sleep 600", max_attempts=1)
    user.spawn()
    assert "check did not end" in user.until("abandoned")["last_error_reason"]


def test_an_agent_killed_by_a_signal_has_not_finished(user):
    user.agent('echo "$LAUNCH" >> n.txt; [ "$LAUNCH" = 1 ] && kill -9 $$')
    assert user.deliver()["attempt_count"] == 2
    assert "signal 9" in user.prompts()[1]


@pytest.mark.parametrize(
    "asks", ["echo Should it be red or blue?", "echo half > half.txt; echo QUESTION: red or blue?"]
)
def test_a_question_spends_no_attempt_and_waits_for_the_answer(user, asks):
    user.configure(max_attempts=1, max_concurrent=1)
    user.agent(f'grep -q Blue "$PROMPT" && echo blue > colour.txt && exit\n{asks}')
    assert "red or blue?" in user.refused("spawn", "--task-id", "t", "--wait", "Paint it")
    assert user.task()["last_error_code"] == "agent_question"
    user.deliver(task="other", prompt="Blue")  # the task that waits holds no slot

    user.run("redirect", "t", "Blue")
    assert user.until("ready_to_merge")["attempt_count"] == 1
    assert ("half.txt" in user.files("swarm/t")) == ("half" in asks)


def test_redirect_interrupts_a_running_agent_at_no_cost_and_every_retry_repeats_it(user):
    user.configure(check_command=CHECK, setup_command='echo ran >> "$NOTES/setups"')
    user.agent(f'[ "$LAUNCH" = 1 ] && echo a > before.txt && reached start && sleep 600\n{LEARNS}')
    worktree = user.spawn()["worktree_path"]
    user.reached("start")
    task = user.json("redirect", "--task-id", "t", "--message", "-n $(use tabs)")
    assert (task["status"], task["attempt_count"], task["worktree_path"]) == ("running", 1, worktree)

    assert user.until("ready_to_merge")["attempt_count"] == 2
    assert ["-n $(use tabs)" in prompt for prompt in user.prompts()] == [False, True, True]
    assert "before.txt" in user.files("swarm/t")
    assert (user.notes / "setups").read_text() == "ran\nran\n"


def test_redirect_during_the_check_still_reaches_the_agent(user):
    user.configure(check_command='test -e two.txt || { touch litter "$NOTES/checking"; sleep 600; }')
    user.agent('grep -q Also "$PROMPT" && echo 2 > two.txt; echo 1 > one.txt')
    user.spawn()
    user.reached("checking")
    user.run("redirect", "t", "-m", "Also two")
    assert user.until("ready_to_merge")["attempt_count"] == 1
    assert user.files("swarm/t") == ["README.md", "one.txt", "two.txt"]


def test_redirect_on_an_idle_task_is_a_follow_up_on_the_same_pull_request(user):
    user.configure(max_attempts=1)
    user.agent('echo "$LAUNCH" > "file$LAUNCH.txt"')
    first = user.deliver()
    assert user.json("redirect", "t", "-m", "Add a second file")["status"] == "running"
    second = user.until("ready_to_merge")
    assert (second["pr_number"], second["branch"]) == (first["pr_number"], "swarm/t")
    assert user.git("log", "--format=%s", "main..swarm/t") == "Add a second file\nDo the work"


def test_a_finished_task_refuses_a_redirect(user):
    user.deliver()
    user.run("kill", "t")
    assert "delivery retry t" in user.refused("redirect", "t", "-m", "More")
    user.run("retry", "t")
    user.until("ready_to_merge")
    assert len(user.prompts()) == 1


def test_a_set_up_that_fails_on_the_base_stops_at_once_and_costs_nothing(user):
    user.configure(setup_command="echo no such package; exit 7")
    user.spawn()
    task = user.until("abandoned")
    assert (task["last_error_code"], task["last_error_evidence"].strip()) == (
        "setup_failed",
        "no such package",
    )
    assert user.prompts() == []

    user.configure(setup_command="true")
    user.run("retry", "t")
    assert user.until("ready_to_merge")["attempt_count"] == 1


def test_a_set_up_that_the_agent_broke_goes_back_to_the_agent(user):
    user.configure(setup_command="! grep broken deps.txt 2>/dev/null", check_command=CHECK)
    user.agent(f'{LEARNS}; [ "$LAUNCH" = 1 ] && echo broken-dependency > deps.txt || rm deps.txt')
    assert user.deliver()["attempt_count"] == 2
    assert "broken-dependency" in user.prompts()[1]


def test_secrets_in_a_log_reach_no_prompt_log_or_database(user):
    secret = "hunter2-" + "x9" * 12
    user.configure(check_command=f'echo "connecting with $SERVICE_TOKEN"; {CHECK}')
    user.agent(f'echo "I see $SERVICE_TOKEN"; {LEARNS}')
    user.deliver(env={"SERVICE_TOKEN": secret})
    assert "connecting with ***" in user.prompts()[1]
    holders = [
        path
        for path in (user.repo / ".openclaw").rglob("*")
        if path.is_file() and secret.encode() in path.read_bytes()
    ]
    assert [(path.name, path.stat().st_mode & 0o777) for path in holders] == [("environment.json", 0o600)]
    user.run("merge", "t")
    assert not Path(holders[0]).exists()
