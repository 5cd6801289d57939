import os
import signal
from contextlib import suppress

import pytest

from delivery.workspace.files import is_locked
from tests.support.user import eventually


@pytest.fixture(autouse=True)
def _bridges_end(newcomer):
    yield
    for lock in newcomer.home.glob(".openclaw/delivery/chat/*/bridge.lock"):
        if is_locked(lock):
            with suppress(ValueError, ProcessLookupError):
                os.kill(int(lock.read_text()), signal.SIGTERM)
            eventually(lambda lock=lock: not is_locked(lock), "the bridge to end")
        log = lock.with_name("bridge.log")
        assert "Traceback" not in (log.read_text() if log.exists() else "")


@pytest.fixture
def host(request):
    """Someone who has allowed chat into their repository. The agent writes down each prompt in `heard`."""
    user = request.getfixturevalue("member" if "repository" in request.fixturenames else "user")
    user.configure(allowed_paths=user.repo)
    user.agent("""
{ cat "$PROMPT"; printf '\\0'; } >> "$NOTES/heard"
case $(cat "$PROMPT") in
*"Use blue"*) echo blue > colour.txt ;;
*"Paint it"*) echo "QUESTION: Which colour?" ;;
*) case $(tail -n 3 "$PROMPT") in
   *Hang*) reached hanging; await go; rm "$NOTES/go" "$NOTES/hanging" ;;
   *Write*) echo made > made.txt ;;
   *Pry*) cat "$(cat "$NOTES/secret-path")"; env | grep SLACK_ ;;
   esac; echo "Answer <!channel> $SERVICE_TOKEN" ;;
esac""")
    user.env["SERVICE_TOKEN"] = "s3cr3t-value-0123456789"
    user.heard = lambda: (user.notes / "heard").read_text().split("\0")[:-1]
    (user.notes / "heard").touch()
    return user
