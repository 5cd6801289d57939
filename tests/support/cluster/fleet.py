"""A coordinator and its workers. Each has a home, a tmux server and notes of its own: they share no folder."""

import os
import signal
import subprocess
import time
from contextlib import ExitStack, suppress

from delivery.workspace.files import is_locked
from tests.support.user import COMMAND, User, eventually


class Machine(User):
    """Someone who runs `delivery worker`."""

    process = None

    def work(self, *args):
        self.output = self.folder / "worker.log"
        with self.output.open("wb") as log:
            argv, streams = [COMMAND, "worker", *map(str, args)], {"stdout": log, "stderr": log}
            self.process = subprocess.Popen(argv, **self._how(), stdin=subprocess.DEVNULL, **streams)
        return self

    def said(self, text, times=1):
        eventually(lambda: self.output.read_text().count(text) >= times, self.output.read_text, seconds=90)

    def signal(self, number):
        self.process.send_signal(number)

    def __exit__(self, *_):
        if self.process:
            self.process.kill()
            self.process.wait()
        super().__exit__()
        assert not self.process or "Traceback" not in self.output.read_text(), self.output.read_text()


class Fleet(ExitStack):
    def __init__(self, coordinator, temporal, url, env=None):
        super().__init__()
        self.coordinator, self.temporal, self.url, self._env = coordinator, temporal, url, env or {}
        self.state = coordinator.repo / ".openclaw"
        coordinator.configure(temporal_address=temporal.address)
        coordinator.agent("echo 'The coordinator must run no agent.'; exit 1")
        self.callback(self._check_log)
        self.callback(self.kill_coordinator)

    def machine(self, name, script="echo done > work.txt", **settings):
        machine = self.enter_context(Machine(self.coordinator.folder.parent / name))
        machine.name = name
        machine.env |= self._env
        machine.configure(**{"temporal_address": self.temporal.address, **settings})
        machine.agent(script)
        return machine

    def start(self, machine, *args):
        return machine.work("--allow", self.url, "--name", machine.name, *args)

    def worker(self, name, script="echo done > work.txt", *args, **settings):
        machine = self.start(self.machine(name, script, **settings), *args)
        machine.said(" serves ")
        return machine

    def kill_coordinator(self):
        """Its background processes, with no warning. Returns how many there were."""
        locks = [
            lock for lock in (self.state / "watcher.lock", self.state / "dispatcher.lock") if is_locked(lock)
        ]
        for lock in locks:
            with suppress(ValueError, ProcessLookupError):
                os.kill(int(lock.read_text()), signal.SIGKILL)
        return len(locks)

    def waits_on(self, text, task="t"):
        def probe():
            return self.coordinator.json("status", "--task-id", task)[0]["waiting_on"] or ""

        eventually(lambda: text in probe() or time.sleep(0.3), lambda: f"{text!r}, and not {probe()!r}")

    def remote_refs(self):
        listing = self.coordinator.git("ls-remote", self.url, "refs/delivery/*")
        return [line.split()[1] for line in listing.splitlines()]

    def _check_log(self):
        log = self.state / "dispatcher.log"
        assert not log.exists() or "Traceback" not in log.read_text(), log.read_text()


def on_disk(user):
    """Give the user's repository a bare remote, which is cheaper than a forge. Returns its path."""
    remote = user.folder.parent / "remote.git"
    user.git("clone", "--quiet", "--bare", user.repo, remote)
    user.git("remote", "add", "origin", remote)
    user.git("fetch", "--quiet", "origin")
    return remote
