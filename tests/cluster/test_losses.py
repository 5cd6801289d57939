"""Workers that are cut off, killed or stopped, and a Temporal that goes down."""

import signal

import pytest

from tests.support.cluster.gateway import Gateway
from tests.support.user import eventually

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]
SECRET = "copied-into-the-worktree"


def checkpointed(user, name):
    eventually(
        lambda: user.git("branch", "--list", "swarm-attempt/t/1") and name in user.files("swarm-attempt/t/1")
    )


def test_a_result_from_a_worker_that_was_cut_off_is_kept_and_never_published(user, fleet):
    user.configure(checkpoint_seconds=1, worker_timeout_seconds=6, max_attempts=1)
    gateway = fleet.enter_context(Gateway(fleet.temporal.port))
    script = "cp .env leak.txt; seq 20000; echo 1 > early.txt; await go; rm leak.txt; echo 1 > late.txt"
    first = fleet.worker("first", script, temporal_address=gateway.address)
    (clone,) = (first.home / "delivery-worker/first").glob("remote-*")
    first.write({".worktreeinclude": ".env\n", ".env": f"DATABASE_PASSWORD={SECRET}\n"}, clone)
    user.spawn()
    checkpointed(user, "early.txt")
    assert user.file("swarm-attempt/t/1", "leak.txt") == "DATABASE_PASSWORD=***"
    assert SECRET in next(clone.parent.glob("worktrees/*/leak.txt")).read_text(), "the agent is not disturbed"
    parcels = [user.git("show", f"{ref}:note", cwd=fleet.url) for ref in fleet.remote_refs()]
    assert len(parcels) == 2
    assert all(
        user.git("ls-tree", "--name-only", ref, cwd=fleet.url) == "note" for ref in fleet.remote_refs()
    )
    assert "Do the work" not in "".join(parcels)

    eventually(lambda: "\n20000\n" in user.run("logs", "t").stdout)
    gateway.cut()
    fleet.waits_on("(first has left or was lost)")
    second = fleet.worker("second", "rm leak.txt; reached on; await go; echo 2 > second.txt")
    second.reached("on")
    assert "was interrupted" in second.prompts()[0]
    first.release("go")
    first.said("handed in")
    gateway.mend()
    first.said("Temporal answers again")
    eventually(lambda: [card["name"] for card in user.json("workers")] == ["first", "second"])
    assert user.monitor()["status"] == "running"
    assert SECRET not in user.git("log", "-p", "--all", cwd=fleet.url)

    second.release("go")
    head = user.until("ready_to_merge", attempt_count=1)["head_commit"]
    assert user.files(head) == ["README.md", "early.txt", "second.txt"]
    eventually(lambda: not fleet.remote_refs(), fleet.remote_refs)
    late = user.git("for-each-ref", "--format=%(refname)", "refs/delivery/late/t")
    assert user.files(late) == ["README.md", "early.txt", "late.txt"]
    assert late in user.run("show", "t").stdout
    numbers = [line for line in user.run("logs", "t").stdout.splitlines() if line.isdecimal()]
    assert numbers == [str(number) for number in range(1, 20001)], "more than a heartbeat holds"


def test_an_outage_changes_no_state_and_a_stopped_worker_drains_or_hands_over(user, fleet):
    user.configure(max_attempts=1)
    script = 'echo 1 > "$DELIVERY_TASK_ID.txt"; reached "$DELIVERY_TASK_ID"; await "go-$DELIVERY_TASK_ID"'
    fleet.temporal.kill()
    assert "can't be reached" in user.refused("workers")
    for name in ("t", "quick", "unwanted"):
        user.spawn(task=name)
    fleet.waits_on(f"Temporal at {fleet.temporal.address} can't be reached")
    assert user.json("kill", "unwanted")["settled"]
    assert user.monitor()["status"] == "running"

    fleet.temporal.start()
    fleet.waits_on("none serves")
    fleet.temporal.kill()
    fleet.waits_on(f"Temporal at {fleet.temporal.address}")
    fleet.temporal.start()  # with no memory of the runs
    first = fleet.worker("first", script)
    first.reached("t")
    first.reached("quick")

    first.signal(signal.SIGTERM)
    first.said("Draining: 2 still running")
    user.spawn(task="new")
    first.release("go-quick")
    user.until("ready_to_merge", "quick")
    first.signal(signal.SIGINT)
    assert first.process.wait(60) == 0
    assert not first.prompts("new")
    fleet.worker("second", "echo 2 > second.txt")
    assert user.files(user.until("ready_to_merge")["head_commit"]) == ["README.md", "second.txt", "t.txt"]
    user.until("ready_to_merge", "new")
    eventually(lambda: not fleet.remote_refs(), fleet.remote_refs)
    assert user.states() == ["running", "pr_created", "ci_passed", "ready_to_merge"]


def test_a_killed_worker_leaves_no_agent_and_sends_its_last_edits_when_it_is_back(user, fleet):
    user.configure(worker_timeout_seconds=5, max_attempts=1)
    script = 'echo $LAUNCH > "launch-$LAUNCH.txt"; reached on; [ $LAUNCH = 2 ] || sleep 600'
    machine = fleet.worker("one", script)
    user.spawn()
    machine.reached("on")
    machine.signal(signal.SIGKILL)
    eventually(lambda: not machine.tmux("list-sessions").stdout, "the agent to end")
    fleet.start(machine).said("cut short is on refs/delivery/cluster/")
    assert user.files(user.until("ready_to_merge")["head_commit"]) == ["README.md", "launch-2.txt"]
    user.run("merge", "t")
    user.run("cleanup")
    assert not fleet.remote_refs()
    assert (
        user.file(user.git("for-each-ref", "--format=%(refname)", "refs/delivery/late"), "launch-1.txt")
        == "1"
    )


def test_work_that_comes_after_cleanup_is_taken_in_by_the_next(user, fleet):
    user.configure(worker_timeout_seconds=4)
    machine = fleet.worker("one", "echo late > late.txt; reached on; sleep 600")
    user.spawn()
    machine.reached("on")
    fleet.waits_on("on one")
    machine.signal(signal.SIGKILL)
    fleet.waits_on("was lost")
    user.run("kill", "t")
    user.run("cleanup")
    eventually(lambda: not fleet.kill_coordinator(), "the dispatcher to end")
    fleet.start(machine).said("cut short is on refs/delivery/cluster/")
    assert "refs/delivery/late/t/" in user.run("cleanup", "t", "--dry-run").stdout
    assert fleet.remote_refs()
    user.run("cleanup")
    assert not fleet.remote_refs()
    kept = user.git("for-each-ref", "--format=%(refname)", "refs/delivery/late")
    assert user.file(kept, "late.txt") == "late"


def test_a_task_that_no_worker_can_run_ends_and_says_why(user, fleet):
    user.configure(worker_timeout_seconds=4)
    machine = fleet.worker("one")
    (machine.home / "delivery-worker/one/worktrees").write_text("A file where a folder must be.")
    user.spawn()
    fleet.waits_on("one gave it up: ")
    reason = user.until("abandoned", attempt_count=1, seconds=120)["last_error_reason"]
    assert "10 times in a row" in reason
    assert "worktrees" in reason
