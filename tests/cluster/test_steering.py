"""The commands, for tasks that run on workers."""

import os
import pty
import signal
import subprocess

import pytest

from tests.support.user import COMMAND, eventually

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]
STEERED = """
echo "launch $LAUNCH says $MODEL_API_KEY and $(grep -o 'ours-.*-secret' "$PROMPT" | head -1)"
case "$DELIVERY_TASK_ID.$LAUNCH" in
t.1) echo one > one.txt; reached first; sleep 600 ;;
t.2) echo two > two.txt; reached second; sleep 600 ;;
t.3) echo wrong > answer.txt ;;
t.4) grep -q "found wrong" "$(sed -n 's/^The whole log is in //p' "$PROMPT")" && echo right > answer.txt ;;
doomed.1) echo half > half.txt; reached half; sleep 600 ;;
last.1) reached last; await go; echo right > answer.txt ;;
esac"""


def at_a_terminal(user, *args):
    """What the command prints on standard error."""
    ours, theirs = pty.openpty()
    with os.fdopen(ours), os.fdopen(theirs) as terminal:
        streams = {"stdin": terminal, "stdout": terminal, "stderr": subprocess.PIPE}
        return subprocess.run([COMMAND, *args], env=user.env, cwd=user.repo, text=True, **streams).stderr


def test_a_task_waits_for_its_worker_and_is_then_steered_as_one_here_is(user, fleet):
    user.configure(
        check_command='grep -q right answer.txt || { echo "error: found $(cat answer.txt)"; exit 1; }'
    )
    user.configure(checkpoint_seconds=1, max_concurrent=1)
    user.env["DEPLOY_TOKEN"] = "ours-and-very-secret"
    assert "No worker is alive" in user.run("workers").stdout
    assert user.spawn("--on", "GPU", prompt="Use ours-and-very-secret")["waiting_on"].startswith("a worker")
    fleet.waits_on("a worker with scripted and the label gpu: none serves ")
    assert "waits for a worker" in at_a_terminal(user, "attach", "t")

    machine = fleet.machine("big", STEERED)
    machine.env["MODEL_API_KEY"] = "theirs-and-very-secret"
    fleet.start(machine, "--label", "gpu", "--slots", 2).reached("first")
    fleet.waits_on("the agent, on big")
    following = user.start("logs", "-f", "t")
    fleet.callback(following.kill)
    assert next(line for line in following.stdout if "launch" in line) == "launch 1 says *** and ***\n"
    eventually(lambda: "+one" in user.run("diff", "t").stdout)
    session = machine.tmux("list-sessions", "-F", "#S").stdout.strip()
    assert f"runs on big, in the tmux session {session}." in at_a_terminal(user, "attach", "t")

    user.spawn(task="doomed")  # beyond max_concurrent, which is for this machine
    machine.reached("half")
    (card,) = eventually(lambda: [card for card in user.json("workers") if card["busy"] == 2])
    assert (card["name"], card["labels"], card["drivers"], card["slots"]) == ("big", ["gpu"], ["scripted"], 2)
    user.spawn(task="last")
    fleet.waits_on("a free slot on big", "last")
    assert user.json("stop")["interrupted"] == ["last"], "what had not started must not start now"
    killed = user.json("kill", "doomed")
    assert (killed["status"], killed["settled"]) == ("abandoned", True)
    assert user.file(killed["kept_on"][0], "half.txt") == "half"
    assert not machine.prompts("last")
    user.run("resume")
    machine.reached("last")

    user.run("redirect", "t", "-m", "Add two")
    machine.reached("second")
    assert "Add two" in machine.prompts()[1]
    machine.release("go")
    user.until("ready_to_merge", "last")
    assert user.json("stop", "--interrupt")["interrupted"] == ["t"]
    user.run("resume")
    head = user.until("ready_to_merge", attempt_count=2, seconds=90)["head_commit"]
    assert user.files(head) == ["README.md", "answer.txt", "one.txt", "two.txt"]
    assert following.wait(40) == 0
    log = user.run("logs", "t").stdout
    assert [log.count(f"launch {number}") for number in (2, 3, 4)] == [1, 1, 1]

    machine.signal(signal.SIGTERM)
    assert machine.process.wait(40) == 0
    assert user.json("workers") == []
    assert "0 alive" in user.run("doctor").stdout
    assert not list((machine.home / "delivery-worker/big/worktrees").glob("*/README.md"))
    eventually(lambda: not fleet.remote_refs(), fleet.remote_refs)
    user.run("merge", "t")
    user.run("cleanup")
    assert user.git("branch", "--list", "swarm-attempt/t/*", "swarm-attempt/doomed/*") == ""
    assert user.file("refs/delivery/kept/doomed/1", "half.txt") == "half"


def test_races_and_reviews_go_to_the_workers_that_have_their_drivers(user, fleet):
    user.agent("exit 1", "critic")
    user.configure(required_reviews="critic")
    machine = fleet.machine("one", "reached slow; sleep 600")
    machine.agent("await slow; echo fast > work.txt", "only-there")
    read = 'grep -q \'^+fast\' "$DELIVERY_SCRATCH/change.diff" && grep -qF "$DELIVERY_SCRATCH" "$PROMPT"'
    machine.agent(
        f"""{read} && echo '{{"verdict": "approve", "summary": "Read on the worker."}}'""", "critic"
    )
    fleet.start(machine)
    user.spawn("--race", "scripted,only-there")
    task = user.until("ready_to_merge", seconds=90)
    assert (task["driver"], user.file(task["head_commit"], "work.txt")) == ("only-there", "fast")
    assert "Read on the worker." in user.run("show", "t").stdout
    assert user.task("t.scripted")["status"] == "abandoned"
    assert not list(user.notes.iterdir())
