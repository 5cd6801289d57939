import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from delivery.workspace.files import is_locked
from tests.support.user import eventually

# What it does depends on the word in the file named after the target.
_OPENCLAW = r"""#!/bin/sh
cd "${0%/*}"
for word; do [ "$last" != --target ] || target=$word; last=$word; done
case $(cat "mode.$target" 2>/dev/null) in
  down) echo '{"ok": false, "error": {"message": "gateway closed: '"$OPENCLAW_GATEWAY_TOKEN"'"}}'; exit 1 ;;
  hung) echo $$ $PPID > starting; mv starting hanging; exec sleep 100 ;;
esac
{ printf '%s\0' "$@"; printf '\1'; env -0; printf '\2'; } > "call.$$"; cat "call.$$" >> calls
"""


class OpenClaw:
    """A scripted `openclaw`, on the PATH of the commands that are given `env` and of no others."""

    def __init__(self, user):
        self.folder = user.folder / "chat tools"
        user.write({"openclaw": _OPENCLAW, "calls": ""}, self.folder)
        (self.folder / "openclaw").chmod(0o755)
        self.env = {"PATH": f"{self.folder}:{user.env['PATH']}", "OPENCLAW_GATEWAY_TOKEN": "gate-0123456789"}

    def set(self, target, mode):
        (self.folder / f"mode.{target}").write_text(mode)

    def hanging(self):
        """The process ids of a call that hangs, and of its caller."""
        file = self.folder / "hanging"
        eventually(file.exists, "openclaw to hang")
        ids = [int(word) for word in file.read_text().split()]
        file.unlink()
        return ids

    def calls(self):
        parts = [call.split("\1") for call in (self.folder / "calls").read_text().split("\2")[:-1]]
        return [(words.split("\0")[:-1], variables) for words, variables in parts]

    def messages(self, target):
        return [words[words.index("--message") + 1] for words, _ in self.calls() if target in words]


@pytest.fixture
def openclaw(user):
    user.configure(allowed_paths=user.folder)  # a session key marks a task as started from chat
    yield OpenClaw(user)
    eventually(lambda: not any(map(is_locked, user.repo.glob(".openclaw/outbox/*.lock"))), "the couriers")


@pytest.fixture
def hook():
    """A loopback server for Apprise's json://. It takes what is sent to /up/..., and refuses the rest."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if is_up := self.path.startswith("/up/"):
                server.messages.append(body["message"])
            self.send_response(200 if is_up else 503)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.url = [], f"json://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()
