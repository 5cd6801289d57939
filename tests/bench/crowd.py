"""A repository with a long past: copies of real tasks, with their gates, attempts and history."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

LOG_BYTES = 50 << 20
_PROMPT = "Do the work\n\n" + "Some details of it. " * 100


def fill(user, finished, active):
    """Three quarters of the active tasks are ready, and the rest queue behind `long`, which has a long log."""
    user.configure(max_concurrent=1)
    user.deliver(task="merged", prompt=_PROMPT)
    user.run("merge", "merged")
    user.run("cleanup")
    user.agent("echo more > more.txt")
    user.deliver(task="ready", prompt=_PROMPT)
    user.agent("sleep 86400")
    user.configure(stall_minutes=600, attempt_timeout_minutes=600)
    log = user.spawn(task="long", prompt="Write a long log")["log_path"]
    user.spawn(task="queued", prompt=_PROMPT)
    ready = copy(user, "ready", active * 3 // 4 - 1)
    for name in ready + copy(user, "queued", active - len(ready) - 3):
        folder = user.repo / ".openclaw/tasks"
        shutil.copytree(folder / name.rstrip("0123456789"), folder / name)
    copy(user, "merged", finished - 1)
    _open_pull_requests(user, ready)
    line = "> Bash: pytest -q tests/test_checkout.py\n    12 passed in 0.41s\n"
    append(log, line * (LOG_BYTES // len(line)) + "The last line\n")
    return log


def append(path, text):
    with open(path, "a") as file:  # noqa: PTH123
        file.write(text)


def copy(user, model, count):
    made = [f"{model}{number}" for number in range(count)]
    with closing(sqlite3.connect(user.repo / ".openclaw/swarm.db", timeout=30)) as database, database:
        for table, key in (("tasks", "id"), ("task_attempts", "task_id"), ("task_events", "task_id")):
            names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            columns = ", ".join(name for name in names if name not in ("id", key))
            sql = f"INSERT INTO {table} ({key}, {columns}) SELECT ?, {columns} FROM {table} WHERE {key} = ?"
            database.executemany(sql, [(name, model) for name in made])
    return made


def _open_pull_requests(user, names):
    head = user.git("rev-parse", "swarm/ready")
    refs = "".join(f"create refs/heads/swarm/{name} {head}\n" for name in names)
    subprocess.run(
        ["git", "update-ref", "--stdin"], cwd=user.repo, env=user.env, input=refs.encode(), check=True
    )
    for number, name in enumerate(names, 100):
        user.sql(
            "INSERT INTO local_pulls VALUES (?, ?, 'main', 'Do the work', '', '[]')", number, f"swarm/{name}"
        )
        user.sql("UPDATE tasks SET branch = ?, pr_number = ? WHERE id = ?", f"swarm/{name}", number, name)
    user.run("monitor")
