"""Proof that each check can fail: once the soak is judged, do the harm that it is there to find."""

import subprocess
import sys


def unnoticed(audit):
    """The harms that their check did not find."""
    world, user = audit.world, audit.world.user
    (row, *_) = user.sql("SELECT id, pr_number FROM tasks WHERE status = 'merged'")
    task, sleeper = row["id"], []

    def drop_kept_refs():
        refs = user.git("for-each-ref", "--format=%(refname)", "refs/delivery", "refs/remotes").split()
        for ref in refs:
            user.git("update-ref", "-d", ref)

    def open_another():
        world.repository.push(f"swarm/{task}", {"more": ""})
        world.repository.api("POST", "/pulls", head=f"swarm/{task}", base="main", title="Another")

    def change(assignment):
        return lambda: user.sql(f"UPDATE tasks SET {assignment} WHERE id = ?", task)

    def start_process():
        sleeper.append(subprocess.Popen(["sleep", "600"]))

    def raise_in_background():
        python = [sys.executable, "-c", "raise KeyError"]
        subprocess.run(python, env=user.env, capture_output=True)

    def leak(megabytes, files):
        samples = [(50 + megabytes * step / 1e5, 9 + files * step / 1e5) for step in range(100_000)]
        return lambda: audit.samples.update({0: samples})

    unchecked = "status = 'ready_to_merge', machine = json_set(machine, '$.head', '0123abcd')"
    harms = (
        ("nothing lost", "on no ref", drop_kept_refs),
        ("one pull request a task", "has 2", open_another),
        ("no false ready", "0123abcd", change(unchecked)),
        ("no stranded task", f"{task} is running", change("status = 'running'")),
        ("no wasted attempt", "took 99", change("attempt_count = 99")),
        ("no stranded process", "sleep 600", start_process),
        ("no stranded session", "left", lambda: user.tmux("new-session", "-d", "-s", "left", "sleep 600")),
        (
            "no stranded worktree",
            "left",
            lambda: user.git("worktree", "add", "--detach", world.disk / "left"),
        ),
        ("one-line errors", "KeyError", raise_in_background),
        ("a lean watcher", "it grew", leak(30, 0)),
        ("a lean watcher", "open files grew", leak(0, 30)),
        ("a lean watcher", "it took", leak(60, 0)),
    )
    missed = []
    for check, sign, harm in harms:
        harm()
        if not any(sign in found for found in audit.checks[check]()):
            missed.append(f"{check}: {sign}")
    sleeper[0].kill()
    return len(harms), missed
