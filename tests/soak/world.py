"""What the soak runs in: a person's machine on a small disk, and a Gitea behind the proxy."""

import sqlite3
import subprocess
import threading
import time
from collections import Counter, defaultdict
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from tests.soak.preload import Preload
from tests.soak.proxy import Proxy
from tests.support.forges.gitea import GiteaHosting
from tests.support.forges.gitea_server import running_gitea
from tests.support.user import COMMAND, User

AT_ONCE = 8  # tasks that the person has under way
_CHECK = "if [ -e fails-check ]; then echo 'error: fails-check is there'; exit 1; fi"


@contextmanager
def building(folder, megabytes):
    disk = folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "soak", disk], check=True)
    try:
        with running_gitea() as url, User(disk) as user:
            yield World(folder, disk, user, GiteaHosting(url, folder / "forge"))
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


class World:
    def __init__(self, folder, disk, user, site):
        self.folder, self.disk, self.user = folder, disk, user
        self.repository = site.create_repository({"Jenkinsfile": "// The soak reports the checks.\n"})
        self.proxy, self.preload = Proxy(site.url), Preload(folder / "preload")
        self.state = user.repo / ".openclaw"
        self.violations = defaultdict(list)
        self.kills = Counter()  # by task: the kills that may have cost it an attempt
        self.commands, self.complaints, self.typed = set(), [], Counter()
        self.started, self.over = time.monotonic(), threading.Event()
        self._journal = (folder / "journal").open("w", buffering=1)

        user.notes = folder / "notes"
        user.notes.mkdir()
        user.join(self.repository)
        user.git("remote", "set-url", "origin", self.repository.push_url.replace(site.url, self.proxy.url))
        user.env |= {
            "NOTES": str(user.notes),
            "DELIVERY_FORGE_URL": self.proxy.url,
            **self.preload.environment,
        }
        user.agent(Path(__file__).with_name("agent.sh").read_text())
        user.configure(auto_monitor=True, poll_seconds=5, max_attempts=20, check_command=_CHECK)
        user.configure(sandbox_allow_write=user.notes)

    def note(self, text):
        self._journal.write(f"{time.monotonic() - self.started:7.1f} {text}\n")

    def violate(self, check, what):
        if what not in self.violations[check]:
            self.violations[check].append(what)
            self.note(f"VIOLATION of {check}: {what}")

    def run(self, *args, env=None):
        """Type a command, which may be killed. True if it succeeded."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        how = {"cwd": self.user.repo, "env": self.user.env | (env or {}), "text": True}
        process = subprocess.Popen([COMMAND, *args], **streams, **how)
        self.commands.add(process)
        out, err = process.communicate()
        self.commands.discard(process)
        self.typed[args[0]] += 1
        self.note(f"delivery {' '.join(args)}: exit {process.returncode} {err.strip()}")
        if process.returncode > 0:
            self.complaints.append((args, out, err))
        return process.returncode == 0

    def sql(self, query, *parameters):
        """Nothing while the database can't be read."""
        address = f"{(self.state / 'swarm.db').as_uri()}?mode=rw"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(query, parameters)]
        return []

    def processes(self, word=""):
        """Those that the product started. The soak has a process namespace to itself, so no other is seen."""
        us, found = psutil.Process(), []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.pid in (1, us.pid) or process.uids() != us.uids():  # Gitea has its own user
                    continue
                if (argv := process.cmdline()) and any(word in each for each in argv):
                    found.append((process, argv))
        return found

    def of_module(self, module):
        return [(process, argv) for process, argv in self.processes(module) if "python" in argv[0]]
