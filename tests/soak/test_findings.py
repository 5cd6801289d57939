"""The faults that the soak has shown, or that lie next to them, each at its one unlucky moment."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import pytest

from delivery.core import results
from delivery.core.decide import decide
from delivery.core.errors import UnavailableError
from delivery.core.observation import Branch, Observation, Rules
from delivery.core.pulls import PullRequest, PullState
from delivery.core.states import State
from delivery.core.task import Action, Hold, Task
from delivery.forges.limits import Limits
from delivery.store import engine
from delivery.store.database import Database
from delivery.workspace import own_commits
from delivery.workspace.files import is_locked
from delivery.workspace.git import Git
from delivery.workspace.worktree import Worktree
from tests.soak.preload import Preload
from tests.support.user import eventually

HOUR = 3600
linux_root = pytest.mark.skipif(
    sys.platform != "linux" or os.getuid() != 0, reason="It needs Linux and root."
)


def before_tmux(user, script):
    """From now on the script runs once before a session starts, each time that `armed` is released."""
    wrapper, armed = user.folder / "bin/tmux", user.notes / "armed"
    wrapper.parent.mkdir()
    once = f'case "$*" in *new-session*) if rm "{armed}" 2>/dev/null; then {script}; fi ;; esac'
    wrapper.write_text(f'#!/bin/sh\n{once}\nexec {shutil.which("tmux")} "$@"\n')
    wrapper.chmod(0o755)
    user.env["PATH"] = f"{wrapper.parent}:{user.env['PATH']}"


def approved(user):
    user.configure(required_reviews="Developer")
    user.spawn()
    user.until("ci_passed")
    assert user.json("review", "t", "--approve")["status"] == "ready_to_merge"


@pytest.mark.slow
def test_a_commit_pushed_as_the_base_is_checked_again_inherits_no_approval_and_is_not_merged(user):
    before_tmux(user, "git update-ref refs/heads/swarm/t theirs")
    user.configure(check_command="true")
    approved(user)
    user.git("switch", "--quiet", "--create", "theirs", "swarm/t")
    user.commit({"unseen.txt": "1\n"})
    user.git("switch", "--quiet", "main")
    base = user.commit({"base.txt": "1\n"})
    user.release("armed")
    user.refused("merge", "t")
    assert "approval of this commit" in user.until("ci_passed")["waiting_on"]
    assert "unseen.txt" in user.files("swarm/t")
    assert user.git("rev-parse", "main") == base


@pytest.mark.slow
def test_new_work_whose_check_was_interrupted_inherits_no_approval(user):
    user.configure(check_command='if rm "$NOTES/armed"; then touch "$NOTES/checking"; sleep 600; fi')
    user.agent('echo "$LAUNCH" > work.txt')
    approved(user)
    user.release("armed")
    user.run("redirect", "t", "More")
    user.reached("checking")
    os.kill(user.runner(), signal.SIGKILL)
    eventually(lambda: user.monitor()["status"] in ("ci_passed", "ready_to_merge"))
    assert user.file("swarm/t", "work.txt") == "2"
    assert user.task()["status"] == "ci_passed"


@pytest.mark.slow
def test_a_runner_that_never_started_costs_no_attempt(user):
    before_tmux(user, "exit 0")
    user.release("armed")
    user.spawn()
    user.monitor()
    assert user.until("ready_to_merge")["attempt_count"] == 1
    assert "interrupted" not in user.prompts()[0]


@pytest.mark.slow
def test_a_redirect_reaches_an_agent_whose_spawn_died_before_it_recorded_the_launch(user):
    user.agent('grep -q "Go on" "$PROMPT" || { reached a; sleep 600; }; echo 1 > work.txt')
    user.spawn()
    user.reached("a")
    user.sql("""UPDATE tasks SET machine = json_set(machine, '$.pending', json('["launch"]'))""")
    user.run("redirect", "t", "Go on")
    user.until("ready_to_merge")


@pytest.mark.slow
def test_status_brings_back_a_watcher_that_was_killed(user):
    user.configure(auto_monitor=True)
    user.agent("await never")
    user.spawn()
    lock = user.repo / ".openclaw/watcher.lock"
    os.kill(int(eventually(lambda: lock.exists() and lock.read_text())), signal.SIGKILL)
    eventually(lambda: not is_locked(lock))
    user.json("status")
    eventually(lambda: is_locked(lock) and lock.read_text())


@pytest.mark.slow
@linux_root
def test_an_attempt_outlives_a_night_of_sleep(user, tmp_path):
    preload = Preload(tmp_path / "preload")
    user.env |= preload.environment
    user.agent("sleep 0.3; reached a; await go; echo 1 > work.txt")
    user.spawn()
    user.reached("a")
    os.kill(runner := user.runner(), signal.SIGSTOP)  # so that the monitor is the first to wake
    was_read = preload.jump(9 * HOUR)
    try:
        assert user.monitor()["attempt_count"] == 1
    finally:
        with suppress(ProcessLookupError):
            os.kill(runner, signal.SIGCONT)
    assert was_read()
    user.release("go")
    assert user.until("ready_to_merge")["attempt_count"] == len(user.prompts()) == 1


@pytest.mark.slow
@linux_root
def test_a_full_disk_is_waited_out_and_costs_no_attempt(request, tmp_path):
    if "OWN_MOUNTS" not in os.environ:
        again = ["unshare", "--mount", sys.executable, "-m", "pytest", "-q", request.node.nodeid]
        done = subprocess.run(again, env=os.environ | {"OWN_MOUNTS": "1"}, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
        return
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "small", tmp_path], check=True)
    user = request.getfixturevalue("user")
    user.agent('echo "$LAUNCH" > "$LAUNCH.txt"; [ "$LAUNCH" = 2 ] || { reached a; sleep 600; }')
    user.spawn()
    user.reached("a")
    with closing(sqlite3.connect(user.repo / ".openclaw/swarm.db")) as reader:
        reader.execute("SELECT 1 FROM tasks").fetchall()  # as a watcher has it open
        with suppress(OSError):
            (tmp_path / "ballast").write_bytes(bytes(16 << 20))
        assert "room on the disk" in user.run("status").stdout
        assert "space" in user.refused("spawn", "Another")
        worktree = Worktree.load(Path(user.task()["worktree_path"]))
        with pytest.raises(OSError, match="No space"):  # and not "it has no commits", which would lose them
            own_commits.export_tips(
                Git(user.repo, user.env), replace(worktree, home="new"), worktree.agent_git
            )
        time.sleep(1)
    (tmp_path / "ballast").unlink()
    task = user.until("ready_to_merge")
    assert (task["attempt_count"], task["last_error_code"]) == (1, "disk_full")
    assert user.files("swarm/t") == ["1.txt", "2.txt", "README.md"]


def test_a_locked_database_is_trouble_that_passes(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "BUSY_SECONDS", 0)
    database = Database(tmp_path / "swarm.db")
    with closing(sqlite3.connect(database.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        with pytest.raises(UnavailableError, match="is locked"), database.transaction() as store:
            store.running()


def test_a_clock_that_is_set_back_revives_no_rest(tmp_path, monkeypatch):
    with Database(tmp_path / "swarm.db").transaction() as store:
        store.rest("forge", (now := time.time()) + 1)
        assert store.rests() == {"forge": now + 1}
        (limits := Limits()).bar({"retry-after": "1"})
        monkeypatch.setattr(time, "time", lambda: now - HOUR)
        assert store.rests() == {}
        assert limits.barred_for() <= 1
        store.rest("codex", now)
        assert store.rests() == {"codex": now}


def test_a_clock_that_is_set_back_lengthens_no_wait_for_ci():
    task = Task("t", "codex", status=State.PR_CREATED, pr_number=1, head="b", head_since=100 * HOUR)
    pull = PullRequest(1, "url", PullState.OPEN, "swarm/t", "b", "main", "m")
    seen = Observation(pull=pull, branch=Branch("b", "m", ahead=True, current=True))
    for now, status in ((HOUR, State.PR_CREATED), (HOUR + 120, State.READY)):
        task = decide(task, seen, Rules(hosted=True), now).task
        assert task.status == status


def test_only_waking_hours_use_up_the_patience_for_a_forge():
    task = Task("t", "codex", status=State.RUNNING, pending=(Action.PUBLISH,))
    for hour in (1, *range(20, 32)):
        task = results.unanswered(task, "No network.", hour * HOUR).task
        assert task.hold is None
    assert results.unanswered(task, "No network.", 32 * HOUR).task.hold == Hold.REFUSED
