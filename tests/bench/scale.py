"""Every way of looking, with few tasks and with many: python -m tests.bench.scale [FINISHED] [ACTIVE]"""

import subprocess
import sys
import time
from statistics import median

import anyio
import psutil
from mcp import Client, StdioServerParameters

from tests.bench import crowd
from tests.bench.measuring import command_seconds, someone
from tests.support.console import Console
from tests.support.user import COMMAND

ROUNDS, IDLE_SECONDS = 7, 120
COMMANDS = (
    *("status", "status --all", "status --format json", "status --task-id ready --format json"),
    *("show ready", "logs ready", "diff ready", "stats", "monitor", "cleanup"),
)
TOOLS = {
    **{name: {} for name in ("delivery_status", "delivery_stats")},
    **{name: {"task_id": "ready"} for name in ("delivery_show", "delivery_diff")},
    "delivery_logs": {"task_id": "long"},
}
CALLS = {"stats.stats": {}, "overview.finished": {"words": "merged"}, "patches.files": {"task_id": "ready"}}


def compare(name, users, measure):
    """The scenes take turns, so that the machine's moods are shared."""
    rounds = [[measure(user) for user in users] for _ in range(ROUNDS + 1)][1:]
    row(name, [median(times) for times in zip(*rounds, strict=True)])


def row(name, times):
    cells = "".join(f"{each * 1000:9.0f} ms {each / times[0]:5.2f}x" for each in times)
    print(f"{name:<44}{cells}", flush=True)


async def tool_seconds(user):
    times = {name: [] for name in TOOLS}
    async with Client(StdioServerParameters(command=str(COMMAND), args=["mcp"], env=user.env)) as client:
        for name, arguments in [*TOOLS.items()] * ROUNDS:
            started = time.perf_counter()
            result = await client.call_tool(name, {"repo": str(user.repo), **arguments})
            assert not result.is_error, result.content
            times[name].append(time.perf_counter() - started)
    return {f"MCP {name}": median(each) for name, each in times.items()}


def console_seconds(user):
    times = {name: [] for name in CALLS}
    with Console(user) as console:
        for name, arguments in [*CALLS.items()] * ROUNDS:
            started = time.perf_counter()
            console.call(name, **arguments)
            times[name].append(time.perf_counter() - started)
    return {f"console {name}": median(each) for name, each in times.items()}


def idle_watcher(user):
    argv = [sys.executable, "-m", "delivery.runtime.watching", user.repo, "10"]
    with subprocess.Popen(argv, env=user.env, cwd="/") as started:
        watcher = psutil.Process(started.pid)
        time.sleep(15)
        before = sum(watcher.cpu_times()[:4])  # with the git that it starts
        time.sleep(IDLE_SECONDS)
        share = 100 * (sum(watcher.cpu_times()[:4]) - before) / IDLE_SECONDS
        print(
            f"idle watcher: {share:.2f}% of a core, {watcher.memory_info().rss >> 20} MB; target: 1%, 100 MB"
        )
        watcher.terminate()


def main(finished=10_000, active=200):
    sizes = [(1, 4), (1, active), (finished, active)]
    with someone() as few, someone() as busy, someone() as many:
        users = (few, busy, many)
        for user, size in zip(users, sizes, strict=True):
            user.git("init", "--quiet", "--initial-branch=main")
            user.commit({"README.md": "A project.\n"})
            user.configure(allowed_paths=user.repo)
            crowd.fill(user, *size)
        print(f"{'finished + active':<44}" + "".join(f"{f'{a} + {b}':>19}" for a, b in sizes))
        with someone() as empty:
            empty.git("init", "--quiet")
            empty.run("init")
            compare(
                "status; first, with no task at all", (empty, *users), lambda u: command_seconds(u, "status")
            )
        for command in COMMANDS[1:]:
            compare(command, users, lambda user, words=command: command_seconds(user, *words.split()))
        for scenes in ([anyio.run(tool_seconds, user) for user in users], [*map(console_seconds, users)]):
            for name in scenes[0]:
                row(name, [scene[name] for scene in scenes])
        idle_watcher(many)
        names = (f"new{number}" for number in range(1000))
        compare(
            "spawn, into the queue",
            users,
            lambda u: command_seconds(u, "spawn", "--task-id", next(names), "Go"),
        )
        for user in users:
            user.run("stop", "--interrupt")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
