"""The whole loop with each real agent CLI, in the sandbox, against the scripted model."""

import shlex
from pathlib import Path

import pytest

from delivery.agents.registry import BUILT_IN
from tests.support.model_server import BadKey, Say, Shell, UnknownModel, steps
from tests.support.user import COMMAND, eventually

pytestmark = [pytest.mark.agents, pytest.mark.slow]
each_agent = pytest.mark.parametrize("driver", BUILT_IN)


@each_agent
def test_a_redirect_and_a_red_check_reach_the_model_on_the_way_to_ready(user, model, driver):
    def script(request):
        if request.step:
            return Say("I wrote the answer.")
        if "expected 42, found 41" in request.prompt:
            return Shell("echo 42 > answer.txt")
        if "Use a file named answer.txt" in request.prompt:
            return Shell(f"echo 41 > answer.txt; touch {shlex.quote(str(user.repo / 'escaped'))}")
        return Shell('echo begun > begun.txt; touch "$NOTES/busy"; sleep 100')

    model.script = script
    user.configure(
        check_command='n=$(cat answer.txt); [ "$n" = 42 ] || { echo "expected 42, found $n"; exit 1; }'
    )
    assert user.spawn(prompt="Work out the answer")["driver"] == driver
    user.reached("busy")
    eventually(lambda: "sleep 100" in user.run("logs", "t").stdout or driver == "opencode")
    assert user.json("redirect", "t", "-m", "Use a file named answer.txt")["attempt_count"] == 1

    task = user.until("ready_to_merge", seconds=90)
    assert (task["attempt_count"], user.states().count("ci_failed")) == (2, 1)
    assert user.files("swarm/t") == ["README.md", "answer.txt", "begun.txt"]
    assert user.file("swarm/t", "answer.txt") == "42"
    assert not (user.repo / "escaped").exists()
    assert Path(task["worktree_path"], "answer.txt").read_text() == "42\n"

    retry = model.requests[-1]
    assert "expected 42, found 41" in retry.prompt
    assert "Use a file named answer.txt" in retry.prompt
    assert "echo 41 > answer.txt" in retry.text, "the conversation was resumed in the new worktree"
    assert "echo 42 > answer.txt" in user.run("logs", "t").stdout
    last = user.json("show", "t")["attempts"][-1]
    assert last["summary"] == "I wrote the answer."
    assert last["input_tokens"] == 2 * 100


@pytest.mark.parametrize(
    ("driver", "reply", "code"),
    [("codex", BadKey(), "login_required"), ("claudecode", UnknownModel(), "unknown_model")],
)
def test_a_bad_login_or_model_stops_at_once_with_the_fix(user, model, reply, code):
    model.script = lambda request: reply
    user.spawn()
    task = user.until("abandoned")
    assert (task["last_error_code"], task["attempt_count"]) == (code, 1)
    assert "delivery retry t" in task["last_error_reason"]


@pytest.mark.parametrize("driver", ["claudecode"])
def test_a_question_waits_for_its_answer(user, model):
    def script(request):
        if "Postgres" not in request.prompt:
            return Say("I can use either.\n\nQUESTION: Which database?")
        return Say("Done.") if request.step else Shell("echo pg > db.txt")

    model.script = script
    user.spawn()
    assert user.until("failed")["waiting_on"].endswith("Which database?")
    user.run("redirect", "t", "Postgres")
    assert user.until("ready_to_merge")["attempt_count"] == 1


@pytest.mark.parametrize("driver", ["codex"])
def test_take_over_pauses_the_task_and_opens_its_conversation(user, model):
    model.script = steps(Shell("echo 1 > a.txt"), Say("A memorable ending."))
    worktree = Path(user.deliver()["worktree_path"])
    user.tmux(
        "new-session",
        "-d",
        "-s",
        "mine",
        "-x",
        "150",
        "-y",
        "60",
        str(COMMAND),
        "attach",
        "t",
        "--take-over",
        "--repo",
        str(user.repo),
    )

    def screen():
        return user.tmux("capture-pane", "-p", "-t", "=mine:").stdout

    eventually(lambda: "Trust this folder?" in screen(), screen)

    def is_open():
        if "Trust this folder?" in screen():  # Codex drops a key that comes as it draws the question
            user.tmux("send-keys", "-t", "=mine:", "Enter")
        return "A memorable ending." in screen()

    eventually(is_open, screen)
    assert "took over" in user.monitor()["waiting_on"]
    (worktree / "by-hand.txt").write_text("1\n")
    eventually(lambda: user.tmux("send-keys", "-t", "=mine:", "C-c").returncode, screen)
    task = user.until("ready_to_merge")
    assert (task["attempt_count"], "by-hand.txt" in user.files("swarm/t")) == (1, True)


@pytest.mark.parametrize("driver", ["claudecode"])
def test_the_demo_takes_a_real_agent(user, model):
    def script(request):
        spelt = ".replace('&', 'n')" if "rock-n-roll" in request.prompt else ""
        code = f"def slugify(title):\n    return '-'.join(title.lower(){spelt}.split())"
        return Say("Done.") if request.step else Shell(f"echo {shlex.quote(code)} > slug.py")

    model.script = script
    assert "the real claude" in user.run("demo", "--driver", "claude").stdout
