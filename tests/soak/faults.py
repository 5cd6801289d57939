"""The faults. Each kind says whether it really hit, and is tried until its share has."""

import os
import re
import sqlite3
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from random import Random

import psutil

from delivery.store.schema import BUSY_SECONDS
from tests.soak.proxy import Trap, is_write

# Of a thousand.
SHARES = {
    "SIGKILL to the CLI": 130,
    "SIGKILL to the watcher": 50,
    "SIGKILL to a runner": 80,
    "SIGKILL to an agent": 70,
    "SIGKILL to the tmux server": 25,
    "forge error before it acted": 150,
    "forge error after it acted": 100,
    "connection dropped before it acted": 150,
    "connection dropped after it acted": 100,
    "full disk": 50,
    "database locked briefly": 40,
    "database locked past our patience": 5,
    "clock forward": 25,
    "clock back": 25,
}
# The part of the run that a kind is spread over. One watcher must live long enough to show a leak.
_SPANS = {"SIGKILL to the watcher": 0.4}


class Faults:
    def __init__(self, world, seed, total):
        self.world, self._seed = world, seed
        self.wanted = {kind: -(-share * total // 1000) for kind, share in SHARES.items()}
        self.hits, self.progress = Counter(), 0.0
        self._database = threading.Lock()
        ways = (
            *(self._kill_command, self._kill_watcher, self._kill_runner, self._kill_agent, self._kill_tmux),
            *(partial(self._spoil, drop=drop, after=after) for drop in (0, 1) for after in (0, 1)),
            *(self._fill_disk, self._lock_briefly, self._lock_for_long),
            *(partial(self._jump, sign=sign) for sign in (1, -1)),
        )
        self.workers = [partial(self._work, kind, way) for kind, way in zip(SHARES, ways, strict=True)]

    @property
    def owed(self):
        return sum(self.wanted.values()) - self.hits.total()

    def _work(self, kind, way):
        chance, wanted = Random(f"{self._seed} {kind}"), self.wanted[kind]
        while self.hits[kind] < wanted and not self.world.over.wait(chance.uniform(0.1, 2)):
            if self.progress >= (self.hits[kind] + 0.5) / wanted * _SPANS.get(kind, 0.9):
                with suppress(psutil.Error, ProcessLookupError):
                    if hit := way(chance):
                        self.hits[kind] += 1
                        self.world.note(f"FAULT {kind}: {hit}")

    def _kill_command(self, chance):
        if commands := list(self.world.commands):
            process = chance.choice(commands)
            process.kill()
            return process.wait() == -9 and " ".join(process.args[1:4])
        return None

    def _kill_watcher(self, chance):
        return self._kill(chance, self.world.of_module("delivery.runtime.watching"))

    def _kill_runner(self, chance):
        return self._kill(chance, self._runners())

    def _kill_agent(self, chance):
        shells = [process for process, argv in self.world.processes("scripted.sh") if argv[0] == "/bin/sh"]
        agents = [process for process in shells if process.parent() not in shells]
        return self._kill(chance, [(process, Path(process.cwd()).name) for process in agents])

    def _kill_tmux(self, _):
        if not self._runners():
            return None
        server = self.world.user.tmux("display-message", "-p", "#{pid}").stdout.strip()
        if not server:
            return None
        tasks = {task for _, task in self._runners()}
        os.kill(int(server), 9)
        tasks |= {row["id"] for row in self.world.sql("SELECT id FROM tasks WHERE status = 'running'")}
        self.world.kills.update(tasks)
        return ", ".join(sorted(tasks))

    def _runners(self):
        found = self.world.of_module("delivery.runtime.runner")
        return [(process, Path(argv[-1]).parent.name) for process, argv in found]

    def _kill(self, chance, candidates):
        if not candidates:
            return None
        process, about = chance.choice(candidates)
        if process.status() == psutil.STATUS_ZOMBIE:
            return None
        process.kill()
        task = re.match(r"t\d+-[a-z]+", str(about))
        self.world.kills.update([task[0]] if task else [])
        return task[0] if task else process.pid

    def _spoil(self, chance, *, drop, after):
        """Left to chance, nearly all would fall on the monitor's reading."""
        targets = {"a write": is_write}
        if not after:
            targets |= {"git": lambda _, path: ".git/" in path, "any request": lambda *_: True}
        target = chance.choice(list(targets))
        status = None if drop else chance.choice((500, 502, 503, 504) if after else (429, 500, 502, 503))
        trap = Trap(targets[target], after, status, midway=after and chance.random() < 0.5)
        self.world.proxy.traps.append(trap)
        while not (trap.sprung.wait(1) or self.world.over.is_set()):
            pass
        return trap.sprung.is_set() and f"{target}, {status or 'dropped'}"

    def _fill_disk(self, chance):
        ballast, before = self.world.disk / "ballast", self.world.preload.failed_writes
        if not (self._runners() or self.world.commands):
            return None
        self.world.note("the disk fills")
        with ballast.open("wb", buffering=0) as file:
            deadline = time.monotonic() + chance.uniform(1, 4)
            while time.monotonic() < deadline:
                with suppress(OSError):
                    while file.write(bytes(1 << 20)):
                        pass
                time.sleep(0.05)
        ballast.unlink()
        failed = self.world.preload.failed_writes - before
        return failed and f"{failed} writes failed"

    def _lock_briefly(self, chance):
        with self._database, closing(self._locked()):
            before = self.world.preload.database_waits
            time.sleep(chance.uniform(0.5, 3))
            return self.world.preload.database_waits > before and "a process waited"

    def _lock_for_long(self, _):
        complaints = len(self.world.complaints)
        with self._database, closing(self._locked()):
            monitor = threading.Thread(target=self.world.run, args=("monitor",))
            monitor.start()
            monitor.join(2 * BUSY_SECONDS)
            time.sleep(4)  # for those that began to wait after the command did
        monitor.join()
        refused = [args[0] for args, *said in self.world.complaints[complaints:] if "is locked" in str(said)]
        return ", ".join(refused)

    def _locked(self):
        while True:
            with suppress(sqlite3.Error):
                if self.world.sql("SELECT 1 FROM tasks"):
                    database = sqlite3.connect(self.world.state / "swarm.db", timeout=60)
                    database.execute("BEGIN EXCLUSIVE")
                    self.world.note("the database is locked")
                    return database
            time.sleep(0.5)

    def _jump(self, chance, *, sign):
        seconds = sign * chance.choice((90, 3600, 3 * 3600, 14 * 3600))
        was_read = self.world.preload.jump(seconds)
        time.sleep(4)
        return was_read() and f"{seconds} s"
