"""Attempts on workers, with a real Temporal and a real Gitea on loopback.

python -m tests.bench.cluster [dispatch|scaling|costs]...
"""

import statistics
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.bench.measuring import mark, marked, report, someone
from tests.support.cluster.fleet import Fleet
from tests.support.cluster.temporal import Temporal
from tests.support.forges.gitea import GiteaHosting
from tests.support.forges.gitea_server import running_gitea
from tests.support.user import eventually

ROUNDS, WAIT_SECONDS, TASKS_A_WORKER, RUNNING, WATCH_SECONDS = 7, 40, 3, 20, 20
WORK = 'echo done > "$DELIVERY_TASK_ID.txt"'


@contextmanager
def fleet_on(site):
    repository = site.create_repository()
    with someone() as user, Temporal(user.folder) as temporal:
        user.join(repository)
        user.configure(ci_grace_seconds=0)
        with Fleet(user, temporal, repository.clone_url, repository.environment) as fleet:
            yield user, fleet


def opened(user, names, seconds=300):
    """The time at which all of these have their pull request."""
    query = "SELECT id FROM tasks WHERE pr_number"
    eventually(lambda: {row["id"] for row in user.sql(query)} >= set(names), "pull requests", seconds)
    return time.time()


def spawn_all(user, names):
    plan = user.folder / "plan.toml"
    plan.write_text("".join(f'[[task]]\nid = "{name}"\nprompt = "Work"\n' for name in names))
    user.run("spawn", "--from", plan)


def dispatch(site):
    """One task at a time, in turn here, on a worker with a new dispatcher, and on a worker with that one."""
    with fleet_on(site) as (user, fleet):
        script = f"""{mark("$DELIVERY_TASK_ID")}; sleep 2; {WORK}; {mark("$DELIVERY_TASK_ID")}"""
        user.agent(script)
        machine = fleet.worker("one", script)
        times = {"here": [], "cold": [], "warm": []}
        for number in range(ROUNDS):
            for kind, measured in times.items():
                name, env = f"{kind}-{number}", {"DELIVERY_TEMPORAL_ADDRESS": ""} if kind == "here" else {}
                if kind == "cold":
                    fleet.kill_coordinator()
                started = time.time()
                user.spawn(task=name, env=env)
                ended, where = opened(user, [name]), user if kind == "here" else machine
                measured.append((marked(where, name) - started, ended - marked(where, name, 1)))
                eventually(lambda: not any(fleet.state.glob("away/*")))
                time.sleep(1)
        here = [sum(each) for each in times["here"]]
        for kind, measured in times.items():
            report(f"{kind}: spawn to the agent running", [each[0] for each in measured])
            report(f"{kind}: the agent ends, to the pull request", [each[1] for each in measured])
        for kind in ("warm", "cold"):
            added = [sum(each) - local for each, local in zip(times[kind], here, strict=True)]
            report(f"Dispatch adds, {kind}", added, ("our time here", here), "1.5 s")


def scaling(site):
    rates = {}
    for count in (1, 4):
        with fleet_on(site) as (user, fleet):
            for number in range(count):
                fleet.worker(f"worker-{number}", f"sleep {WAIT_SECONDS}; {WORK}", "--slots", 1)
            names, started = [f"task-{number}" for number in range(count * TASKS_A_WORKER)], time.time()
            spawn_all(user, names)
            rates[count] = len(names) / (opened(user, names) - started) * 60
            print(
                f"{count} of one slot, agents that wait {WAIT_SECONDS} s: {rates[count]:.2f} tasks a minute"
            )
    print(f"Four against one: {rates[4] / rates[1]:.2f}x  target: 3.5x", flush=True)


def costs(site):
    """What the manual's sums for a large fleet start from."""

    def cpu():
        return {name: sum(process.cpu_times()[:4]) for name, process in processes.items()}

    with fleet_on(site) as (user, fleet):
        script = f'reached "$DELIVERY_TASK_ID"; until [ -e "$NOTES/go" ]; do seq 20; sleep 1; done; {WORK}'
        machine = fleet.worker("one", script, "--slots", RUNNING)
        names = [f"task-{number}" for number in range(RUNNING)]
        spawn_all(user, names)
        eventually(lambda: all((machine.notes / name).exists() for name in names), seconds=300)
        pids = {
            "dispatcher": int((fleet.state / "dispatcher.lock").read_text()),
            "Temporal": fleet.temporal.process.pid,
            "worker": machine.process.pid,
        }
        processes = {name: psutil.Process(pid) for name, pid in pids.items()}
        before = cpu()
        time.sleep(WATCH_SECONDS)
        for name, used in (after := cpu()).items():
            share, memory = (used - before[name]) / WATCH_SECONDS / RUNNING, processes[name].memory_info().rss
            print(f"{name}: {share:.2%} of a core for each running attempt; {memory >> 20} MB with {RUNNING}")
        machine.release("go")
        opened(user, names)
        eventually(lambda: not any(fleet.state.glob("away/*")), seconds=120)
        used = (cpu()["dispatcher"] - after["dispatcher"]) / RUNNING
        print(f"dispatcher: {used * 1000:.0f} ms of CPU to take in and publish one attempt")
        sizes = [len(record) for name, record in fleet.temporal.everything().items() if "-run/" in name]
        print(f"Temporal: {statistics.median(sizes) / 1000:.1f} kB of history for one attempt", flush=True)


if __name__ == "__main__":
    with running_gitea() as url, tempfile.TemporaryDirectory() as folder:
        gitea = GiteaHosting(url, Path(folder))
        for measure in (dispatch, scaling, costs):
            if measure.__name__ in (sys.argv[1:] or [measure.__name__]):
                measure(gitea)
