"""Twenty tasks on a real Temporal and a real Gitea, while a worker dies and the coordinator restarts."""

import signal

import pytest

from tests.support.cluster.fleet import Fleet
from tests.support.forges.fixtures import GITEA, on
from tests.support.user import eventually

pytestmark = pytest.mark.slow
TASKS = [f"job-{number}" for number in range(20)]
WORK = 'echo "printed-by-the-agent $WORKER_API_KEY"; echo written-by-the-agent > "$DELIVERY_TASK_ID.txt"'


@on(GITEA)
@pytest.mark.timeout(900)
def test_twenty_tasks_reach_ready_with_one_pull_request_each(member, repository, temporal):
    token = repository.tokens["GITEA_TOKEN"]
    member.configure(auto_monitor=True, ci_grace_seconds=0, max_attempts=1)
    member.configure(checkpoint_seconds=5, worker_timeout_seconds=15)
    member.env["COORDINATOR_ONLY"] = "set-on-the-coordinator"
    plan = "".join(f'[[task]]\nid = "{name}"\nprompt = "Do asked-of-the-agent"\n' for name in TASKS)
    (member.folder / "plan.toml").write_text(plan)
    env = {**repository.environment, "WORKER_API_KEY": "set-on-the-worker"}

    with Fleet(member, temporal, repository.clone_url, env) as fleet:
        doomed = fleet.machine(
            "doomed", 'echo begun > begun.txt; echo "$DELIVERY_TASK_ID" > "$NOTES/id"; sleep 600'
        )
        fleet.start(doomed, "--slots", 1).said(" serves ")
        member.run("spawn", "--from", member.folder / "plan.toml")
        doomed.said("started")
        others = [fleet.start(fleet.machine(name, WORK), "--slots", 2) for name in ("second", "third")]
        eventually((doomed.notes / "id").exists)
        eventually(lambda: member.sql("SELECT id FROM tasks WHERE pr_number"), seconds=120)
        lost = (doomed.notes / "id").read_text().strip()
        eventually(lambda: member.git("branch", "--list", f"swarm-attempt/{lost}/1"), "its checkpoint")

        doomed.signal(signal.SIGKILL)
        assert fleet.kill_coordinator() == 2
        assert member.sql("SELECT id FROM tasks WHERE status = 'running'")
        handed_in = sum(each.output.read_text().count("handed in") for each in others)
        eventually(lambda: sum(each.output.read_text().count("handed in") for each in others) > handed_in)
        watcher = member.start("monitor", "--watch")
        fleet.callback(watcher.communicate)
        fleet.callback(watcher.kill)
        tasks = [member.until("ready_to_merge", name, seconds=300) for name in TASKS]

        pulls = repository.pulls()
        assert sorted(pull.branch for pull in pulls) == sorted(f"swarm/{name}" for name in TASKS)
        assert {(task["pr_number"], task["head_commit"]) for task in tasks} == {
            (p.number, p.head) for p in pulls
        }
        assert {task["attempt_count"] for task in tasks} == {1}
        for task in tasks:
            expected = {"README.md", f"{task['id']}.txt", *(["begun.txt"] if task["id"] == lost else [])}
            assert set(member.files(task["head_commit"])) == expected
            assert member.git("rev-list", "--count", f"main..{task['head_commit']}") == "1"
        assert all("handed in" in each.output.read_text() for each in others)
        assert not member.prompts(lost)
        assert "printed-by-the-agent ***" in member.run("logs", lost).stdout
        eventually(lambda: not any(fleet.state.glob("away/*")), fleet.remote_refs, seconds=240)
        assert not fleet.remote_refs()
        assert len(repository.api("GET", "/branches?limit=50")) == len(TASKS) + 1

        recorded = temporal.everything()
        assert sum(name.startswith("delivery-run/") for name in recorded) == len(TASKS)
        everything = b"".join(recorded.values())
        assert b'"worker":"second"' in everything, "payloads are readable, so a leak would show"
        for private in ("-the-agent", "set-on-the-", token, "job-", "README", str(member.home)):
            assert private.encode() not in everything
