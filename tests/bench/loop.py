"""How long the local loop keeps people waiting: python -m tests.bench.loop [FILES]"""

import sys
import time

from tests.bench.measuring import command_seconds, import_seconds, mark, marked, report, seconds, someone

ROUNDS = 10


def spawn(user):
    user.agent(f"{mark('$DELIVERY_TASK_ID')}; echo 1 > work.txt")
    ours, orm, bare = [], [], []
    for number in range(20):
        orm.append(import_seconds(user, "sqlmodel"))
        bare.append(seconds(user, "git", "worktree", "add", "--detach", user.folder / f"bare{number}"))
        started = time.time()
        command_seconds(user, "spawn", "--task-id", f"s{number}", "Do the work")
        ours.append(marked(user, f"s{number}") - started)
        user.until("ready_to_merge", f"s{number}", seconds=300)
        time.sleep(0.2)
    report("spawn to agent running", ours, ("import sqlmodel", orm), "1.5x, with 100 files")
    report("  the first, which makes the database", ours[:1], ("import sqlmodel", orm))
    report("  bare git worktree add", bare)
    return orm


def status(user):
    forms = {"status --format json": ("--format", "json"), "status": ()}
    times = {name: [] for name in (*forms, "typer")}
    for _ in range(2 * ROUNDS):
        times["typer"].append(import_seconds(user, "typer"))
        for name, args in forms.items():
            times[name].append(command_seconds(user, "status", *args))
    for name in forms:
        report(f"{name}, 20 tasks", times[name], ("import typer", times["typer"]), "1.6x" * ("json" in name))


def turnaround(user, orm):
    """The check does nothing but note the time, so all that is measured is ours."""
    user.configure(check_command=f"test -e second; code=$?; {mark('$DELIVERY_TASK_ID.checked')}; exit $code")
    user.agent(
        f'{mark("$DELIVERY_TASK_ID.began")}; sleep 1; [ "$LAUNCH" = 1 ] && touch first || touch second\n'
        + mark("$DELIVERY_TASK_ID.ended")
    )
    opening, retrying = [], []
    for name in (f"r{number}" for number in range(ROUNDS)):
        user.spawn(task=name)
        while not user.task(name)["pr_number"]:
            time.sleep(0.01)
        opening.append(time.time() - marked(user, f"{name}.ended"))
        retrying.append(marked(user, f"{name}.began", 1) - marked(user, f"{name}.checked"))
        user.until("ready_to_merge", name, seconds=300)
    report("agent ends to pull request open", opening, ("import sqlmodel", orm), "1 s")
    report("check red to next agent running", retrying, ("import sqlmodel", orm), "1 s")


def main(files):
    with someone() as user:
        user.configure(auto_monitor=True)
        user.git("init", "--quiet", "--initial-branch=main")
        user.write({f"src/{n // 100}/file{n}.py": f"value = {n}\n" * 20 for n in range(files)})
        user.git("add", "--all")
        user.git("commit", "--quiet", "-m", "Start")
        print(f"{files} files, sandbox on")
        orm = spawn(user)
        status(user)
        turnaround(user, orm)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
