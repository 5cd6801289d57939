"""The rest of the product, with its runs on workers."""

import random
import signal
import time
from pathlib import Path

import pytest

from delivery.agents.registry import BUILT_IN
from tests.runtime.test_hosted_loop import SHOOT
from tests.support import real_agents
from tests.support.cluster.fleet import Fleet
from tests.support.forges import gitea_runner
from tests.support.forges.fixtures import GITEA, on
from tests.support.model_server import ModelServer, Say, Shell
from tests.support.user import COMMAND, eventually

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]


@on(GITEA)
def test_on_a_private_repository_ci_runs_for_the_pull_request_alone(newcomer, hosting, temporal):
    user, job = newcomer, 'grep -q right answer.txt || { echo "error: expected right"; exit 1; }'
    repository = hosting.create_repository(private=True)
    user.join(repository)
    repository.push("main", gitea_runner.workflow(on="push", test=job))
    user.configure(auto_monitor=True, poll_seconds=1, checkpoint_seconds=1)
    script = f"""
if grep -q '<<<<' README.md; then echo "ours and theirs" > README.md
elif grep -q "expected right" "$PROMPT"; then echo right > answer.txt
else echo wrong > answer.txt; echo ours > README.md; echo 'p {{}}' > page.css; {SHOOT}; await go; fi"""
    with (
        Fleet(user, temporal, repository.clone_url, repository.environment) as fleet,
        repository.running_jobs(),
    ):
        machine = fleet.worker("one", script)
        user.spawn()
        eventually(lambda: "+wrong" in user.run("diff", "t").stdout, seconds=90)
        machine.release("go")
        user.until("ready_to_merge", attempt_count=2, seconds=120)
        repository.push("main", {"README.md": "theirs\n"})
        head = user.until("ready_to_merge", attempt_count=3, seconds=120)["head_commit"]
        eventually(lambda: not any(fleet.state.glob("away/*")))
    assert user.file(head, "README.md") == "ours and theirs"
    assert user.git("log", "-1", "--format=%an", head) == "Developer"
    assert user.git("for-each-ref", "refs/delivery/late") == ""
    (pull,) = repository.pulls()
    assert "![page.png](" in pull.body
    ran = {run["head_sha"] for run in repository.api("GET", "/actions/tasks")["workflow_runs"]}
    assert head in ran
    assert ran <= set(user.git("rev-list", head).split())


@pytest.mark.agents
@pytest.mark.parametrize("driver", BUILT_IN)
def test_a_real_agent_resumes_on_its_worker_and_starts_anew_on_another(user, fleet, driver):
    def script(request):
        if request.step:
            return Say("I wrote the answer.")
        if "Make it 42" in request.prompt:
            return Shell("echo 42 > answer.txt")
        if "Use a file" in request.prompt:
            return Shell("echo 41 > answer.txt")
        return Shell('echo begun > begun.txt; touch "$NOTES/busy"; sleep 300')

    def worker(name):
        machine = fleet.machine(name, **enabled)
        machine.env |= real_agents.configure(driver, machine.home, model.url).env
        return fleet.start(machine, "--driver", driver)

    enabled = {f"driver_{driver.replace('-', '_')}_enabled": True}
    user.configure(**enabled)
    user.env["PATH"] = user.path_with_only("git", "tmux")  # the coordinator needs no agent and no sandbox
    model = fleet.enter_context(ModelServer(script))
    first = worker("first")
    user.spawn("--driver", driver, prompt="Work out the answer")
    eventually((first.notes / "busy").exists, seconds=120)
    user.run("redirect", "t", "-m", "Use a file named answer.txt")
    user.until("ready_to_merge", seconds=120)
    assert "echo begun" in model.requests[-1].text, "the conversation was resumed"

    first.signal(signal.SIGTERM)
    first.process.wait(60)
    worker("second")
    user.run("redirect", "t", "-m", "Make it 42")
    head = user.until("ready_to_merge", attempt_count=2, seconds=120)["head_commit"]
    assert (user.files(head), user.file(head, "answer.txt")) == (
        ["README.md", "answer.txt", "begun.txt"],
        "42",
    )
    last = user.json("show", "t")["attempts"][-1]
    assert (last["summary"], last["input_tokens"]) == ("I wrote the answer.", 200)
    assert user.run("logs", "t", "--raw").stdout.count("answer.txt") > 1


@pytest.mark.agents
@pytest.mark.parametrize("driver", ["codex"])
def test_taking_over_brings_the_attempt_here(user, model, fleet):
    machine = fleet.machine("one", driver_codex_enabled=True)
    machine.agent("echo 1 > theirs.txt; reached on; sleep 600", "codex")
    fleet.start(machine)
    user.spawn()
    machine.reached("on")
    user.tmux(
        "new-session", "-d", "-s", "mine", str(COMMAND), "attach", "t", "--take-over", "--repo", user.repo
    )
    worktree = Path(eventually(lambda: user.task()["worktree_path"], seconds=90))
    eventually(lambda: "Trust this folder?" in user.tmux("capture-pane", "-p", "-t", "=mine:").stdout)
    (worktree / "by-hand.txt").write_text("1\n")
    eventually(lambda: user.tmux("send-keys", "-t", "=mine:", "C-c").returncode)
    head = user.until("ready_to_merge", attempt_count=1)["head_commit"]
    assert user.files(head) == ["README.md", "by-hand.txt", "theirs.txt"]


def test_an_agent_that_had_finished_is_not_run_again_and_large_files_travel(user, fleet):
    user.git("lfs", "install")
    user.commit({".gitattributes": "*.bin filter=lfs -text\n", "old.bin": "old and large\n"})
    user.git("push", "--quiet", "origin", "main")
    user.configure(
        check_command='grep large new.bin && touch "$NOTES/checking" && test -e "$NOTES/second" || sleep 600'
    )
    first, second = (
        fleet.machine("first", "cat old.bin old.bin > new.bin; echo My summary."),
        fleet.machine("second"),
    )
    for machine in (first, second):
        machine.git("lfs", "install", "--skip-repo")
    fleet.start(first)
    user.spawn()
    first.reached("checking")
    first.signal(signal.SIGTERM)
    first.said("Draining")
    first.signal(signal.SIGTERM)
    second.release("second")
    fleet.start(second)
    user.until("ready_to_merge", attempt_count=1, seconds=90)
    assert not second.prompts()
    assert user.json("show", "t")["attempts"][0]["summary"] == "My summary."
    assert "git-lfs" in user.file("swarm/t", "new.bin")
    user.run("merge", "t")
    assert (user.repo / "new.bin").read_text() == "old and large\n" * 2


def test_the_coordinator_is_killed_again_and_again_and_each_agent_runs_once(user, fleet):
    user.configure(max_attempts=1)
    machine = fleet.worker("one", 'echo said once; sleep 2; echo 1 > "$DELIVERY_TASK_ID.txt"', "--slots", 2)
    names, chance, kills = [f"t{number}" for number in range(8)], random.Random(9), 0
    for name in names:
        spawning = user.start("spawn", "--task-id", name, "Do it")
        time.sleep(chance.uniform(0.3, 3))
        spawning.kill()
        spawning.communicate()
        user.spawn(task=name, prompt="Do it")
        time.sleep(chance.uniform(0, 4))
        kills += fleet.kill_coordinator()
    assert kills

    def all_ready():
        user.run("monitor")
        return all(user.task(name)["status"] == "ready_to_merge" for name in names)

    eventually(all_ready, lambda: user.run("status").stdout, seconds=200)
    for name in names:
        assert len(machine.prompts(name)) == 1
        assert user.files(f"swarm/{name}") == ["README.md", f"{name}.txt"]
        assert "said once" in user.run("logs", name).stdout
        user.run("kill", name)
    user.run("cleanup")
    assert not fleet.remote_refs()
