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
