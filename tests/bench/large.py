"""A repository of many files: python -m tests.bench.large [FILES]"""

import random
import sys
import time
from statistics import median

from tests.bench.measuring import command_seconds, mark, marked, report, seconds, someone

ROUNDS = 5


def main(files=50_000):
    with someone() as user:
        user.git("init", "--quiet", "--initial-branch=main")
        sizes = random.Random(1)
        user.write(
            {
                f"p{n // 2000}/m{n // 25}/f{n}.py": f"value = {n}\n" * int(sizes.lognormvariate(4, 1))
                for n in range(files)
            }
        )
        user.git("add", "--all")
        user.git("-c", "gc.auto=0", "commit", "--quiet", "-m", "Start")
        user.git("gc", "--quiet")
        user.run("init")
        user.agent(f"N=${{DELIVERY_TASK_ID:-direct}}; {mark('$N')}; sleep 2; echo 1 > $N.txt; {mark('$N')}")
        times = {}

        def note(name, taken):
            times.setdefault(name, []).append(taken)

        for name in (f"t{number}" for number in range(ROUNDS)):
            note("git worktree add", seconds(user, "git", "worktree", "add", "--detach", user.folder / name))
            started = time.time()
            note("spawn", command_seconds(user, "spawn", "--task-id", name, "Do the work"))
            note("spawn to agent running", marked(user, name) - started)
            user.until("ready_to_merge", name, seconds=300)
            note("agent ends to ready", time.time() - marked(user, name, 1))
            for command in ("diff", "merge", "cleanup"):
                note(command, command_seconds(user, command, name))
            note("git worktree remove", seconds(user, "git", "worktree", "remove", user.folder / name))
            note("exec, less the agent's 2 s", command_seconds(user, "exec", "Do the work") - 2)
            note("undo", command_seconds(user, "undo"))
        print(f"{files} files, sandbox on")
        for name, taken in times.items():
            report(name, taken, ("git worktree add", times["git worktree add"]))
        extra = median(times["spawn"]) - median(times["git worktree add"])
        print(f"spawn less git worktree add: {extra:.2f} s; target: 0.2 s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
