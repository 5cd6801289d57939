from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest


def age(user, days):
    """As if the tasks had ended so long ago, and nothing had been tidied since."""
    user.sql(
        "UPDATE tasks SET completed_at = ? WHERE settled", f"{datetime.now(UTC) - timedelta(days):%FT%TZ}"
    )
    (user.repo / ".openclaw/tidied").unlink(missing_ok=True)
    user.run("monitor")


@pytest.mark.slow
def test_finished_tasks_lose_their_worktrees_and_then_their_logs_but_never_their_work(user):
    merged = user.deliver(task="merged")
    user.run("merge", "merged")
    user.agent("echo half > half.txt; reached begun; await never")
    dropped = user.spawn(task="dropped")
    user.reached("begun")
    user.run("kill", "dropped")
    Path(dropped["worktree_path"], "mine.txt").write_text("by hand\n")
    user.agent("echo 3 > third.txt")
    ready = user.deliver(task="ready")

    def left(key):
        return [task["id"] for task in (merged, dropped, ready) if Path(task[key]).exists()]

    age(user, 0.9)
    assert left("worktree_path") == ["merged", "dropped", "ready"]
    age(user, 2)
    assert left("worktree_path") == ["dropped", "ready"]
    user.configure(keep_worktrees_days=0, keep_logs_days=0)
    age(user, 400)
    assert (left("worktree_path"), left("log_path")) == (["dropped", "ready"], ["merged", "dropped", "ready"])
    user.configure(keep_worktrees_days="", keep_logs_days="")
    age(user, 8)
    assert (left("worktree_path"), left("log_path")) == (["ready"], ["merged", "dropped", "ready"])
    assert {"half.txt", "mine.txt"} <= set(user.files("refs/delivery/kept/dropped/1"))
    age(user, 31)
    assert left("log_path") == ["ready"]
    assert "keep_logs_days" in user.refused("logs", "merged")
    assert "Attempt 1 started" in user.run("show", "merged").stdout
    assert [task["id"] for task in user.json("status", "--active")] == ["ready"]

    user.run("retry", "dropped")
    assert "half.txt" in user.files(user.until("ready_to_merge", "dropped")["head_commit"])
