import json
import shutil

import pytest

from delivery.workspace.files import is_locked
from tests.support.user import eventually


@pytest.mark.slow
def test_a_watcher_lets_go_once_a_newer_version_has_upgraded_the_database(user):
    user.configure(auto_monitor=True, poll_seconds=0.1)
    user.agent("await never")
    user.spawn()
    lock = user.repo / ".openclaw/watcher.lock"
    eventually(lambda: is_locked(lock))
    user.sql("PRAGMA user_version = 999")
    eventually(lambda: "newer version" in (user.repo / ".openclaw/watcher.log").read_text())
    assert not is_locked(lock)


@pytest.mark.slow
def test_a_git_call_that_hangs_for_one_task_holds_up_no_other(user):
    user.deliver(task="first")
    user.agent("echo 2 > second.txt")
    user.deliver(task="second")
    # Git hangs on whatever is asked about the commit that is now pushed to the first.
    tip = user.git("commit-tree", "-p", "swarm/first", "-m", "By hand", "swarm/first^{tree}")
    wrapper = user.folder / "bin/git"
    wrapper.parent.mkdir()
    wrapper.write_text(
        f'#!/bin/sh\ncase "$*" in *rev-parse*swarm/first*|*for-each-ref*swarm/first*|*ls-tree*{tip}*|*diff*{tip}*)\n'
        f'touch "$NOTES/hung"; while [ ! -e "$NOTES/go" ]; do sleep 0.1; done;; esac\nexec {shutil.which("git")} "$@"\n'
    )
    wrapper.chmod(0o755)
    kept = user.repo / ".openclaw/tasks/first/environment.json"
    kept.write_text(json.dumps(user.env | {"PATH": f"{wrapper.parent}:{user.env['PATH']}"}))
    user.git("update-ref", "refs/heads/swarm/first", tip)
    user.git("branch", "-D", "swarm/second")
    with user.start("monitor") as monitor:
        try:
            user.reached("hung")
            user.until("abandoned", "second")
            assert monitor.poll() is None
        finally:
            user.release("go")
        assert "second" in monitor.communicate()[0]
