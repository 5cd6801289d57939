"""A person at the installed `delivery` command, with a home, an environment and a tmux server of their own.

The agent is a shell script, given with `user.agent(...)`. It runs in the real sandbox, and can write to
`$NOTES`, where each launch leaves its prompt. Every path has a space and a non-ASCII letter in it.
"""

import json
import os
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from delivery.agents.registry import BUILT_IN
from delivery.workspace.files import is_locked

COMMAND = Path(sys.executable).with_name("delivery")
_AGENT = """#!/bin/sh
LAUNCH=$(($(ls "$NOTES" | grep -c "^$DELIVERY_TASK_ID.prompt") + 1))
PROMPT="$NOTES/$DELIVERY_TASK_ID.prompt.$LAUNCH"
cat > "$PROMPT"
reached() { touch "$NOTES/$1"; }
await() { while [ ! -e "$NOTES/$1" ]; do sleep 0.05; done; }
"""


def eventually(probe, what="it", seconds=40):
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, f"Waited in vain for {what() if callable(what) else what}"
        time.sleep(0.05)
    return found


class User:
    def __init__(self, folder):
        self.folder = folder / "a plàce"
        self.home, self.repo, self.notes = (self.folder / name for name in ("home", "my repö", "notes"))
        for path in (self.home, self.repo, self.notes):
            path.mkdir(parents=True)
        self._sockets = tempfile.mkdtemp(prefix="tmux")  # a socket's path must be short
        tools = [Path(shutil.which(name)).parent for name in ("git", "tmux")]
        self.env = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join(dict.fromkeys([*map(str, tools), "/usr/bin", "/bin"])),
            "LANG": "C.UTF-8",
            "TMUX_TMPDIR": self._sockets,
            "GIT_CONFIG_NOSYSTEM": "1",
            "NOTES": str(self.notes),
        }
        (self.home / ".gitconfig").write_text("[user]\nname = Developer\nemail = developer@example.org\n")
        self._settings = {}
        # No agent CLI that this machine happens to have may be picked.
        self.configure(**{f"driver_{name.replace('-', '_')}_enabled": False for name in BUILT_IN})
        self.configure(auto_monitor=False, default_driver="scripted", sandbox_allow_write=self.notes)
        self.agent("echo done > work.txt")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        lock, errors = self.repo / ".openclaw/watcher.lock", self.repo / ".openclaw/errors.log"
        if is_locked(lock):
            with suppress(ValueError, ProcessLookupError):
                os.kill(int(lock.read_text()), signal.SIGKILL)
        self.tmux("kill-server")
        shutil.rmtree(self._sockets)
        assert not errors.exists(), errors.read_text()

    # Setting the scene

    def configure(self, **settings):
        self._settings |= settings
        (self.home / ".openclaw").mkdir(exist_ok=True)
        lines = "".join(f"{key}={value}\n" for key, value in self._settings.items())
        (self.home / ".openclaw/delivery.conf").write_text(lines)

    def agent(self, script, name="scripted"):
        """The script may use $PROMPT (a file), $LAUNCH (1, 2, ...), `reached NAME` and `await NAME`."""
        path = self.folder / f"{name}.sh"
        path.unlink(missing_ok=True)  # a running shell goes on reading the old one
        path.write_text(_AGENT + script + "\n")
        path.chmod(0o755)
        self.configure(**{f"driver_{name}_command": shlex.quote(str(path))})

    def join(self, repository):
        self.repo.rmdir()
        repository.clone(self.repo)
        self.env |= repository.environment

    def write(self, files, where=None):
        for name, text in files.items():
            path = (where or self.repo) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def commit(self, files, where=None):
        self.write(files, where)
        self.git("add", "--force", "--", *files, cwd=where)
        self.git("commit", "--quiet", "--no-verify", "-m", f"Write {', '.join(files)}", cwd=where)
        return self.git("rev-parse", "HEAD", cwd=where)

    def git(self, *args, cwd=None):
        done = subprocess.run(["git", *map(str, args)], **self._how(cwd=cwd), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def tmux(self, *args):
        return subprocess.run(["tmux", "-u", *args], **self._how(cwd="/"), capture_output=True, text=True)

    def path_with_only(self, *programs):
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        for name in programs:
            (folder / name).symlink_to(shutil.which(name))
        return str(folder)

    def release(self, name):
        (self.notes / name).touch()

    # Typing commands

    def run(self, *args, code=0, env=None, cwd=None, stdin=""):
        argv = [COMMAND, *map(str, args)]
        done = subprocess.run(argv, **self._how(env, cwd), input=stdin, capture_output=True, text=True)
        assert code in (None, done.returncode), f"{args}: exit {done.returncode}\n{done.stdout}{done.stderr}"
        assert "Traceback" not in done.stderr
        assert "Unexpected" not in done.stderr
        return done

    def start(self, *args, env=None, **options):
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen([COMMAND, *map(str, args)], **self._how(env), **quiet, text=True, **options)

    def refused(self, *args, code=1, **options):
        """The one line that the command complains with."""
        complaint = self.run(*args, code=code, **options).stderr.splitlines()[-1]
        assert complaint.startswith("error: ")
        return complaint

    def json(self, *args, **options):
        return json.loads(self.run(*args, "--format", "json", **options).stdout)

    def spawn(self, *args, task="t", prompt="Do the work", **options):
        return self.json("spawn", "--task-id", task, "--prompt", prompt, *args, **options)

    def deliver(self, *args, task="t", **options):
        """Spawn a task, and see it become ready."""
        self.spawn(*args, task=task, **options)
        return self.until("ready_to_merge", task)

    def monitor(self, task="t"):
        self.run("monitor")
        return self.task(task)

    # Looking

    def sql(self, query, *parameters):
        with closing(sqlite3.connect(self.repo / ".openclaw/swarm.db", timeout=30)) as database, database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(query, parameters)]

    def task(self, task="t"):
        return self.sql("SELECT * FROM task_status WHERE id = ?", task)[0]

    def until(self, status, task="t", seconds=40, **fields):
        """The task once it has this status and these fields, and no one is advancing it."""

        def probe():
            found = self.task(task)
            fits = all(found[key] == value for key, value in {"status": status, **fields}.items())
            idle = not is_locked(self.repo / ".openclaw/tasks" / task / "task.lock")
            return fits and idle and self.task(task) == found and found

        return eventually(probe, lambda: f"{status} {fields}:\n{self._story(task)}", seconds)

    def states(self, task="t"):
        query = (
            "SELECT new_status FROM task_events WHERE task_id = ? AND new_status != old_status ORDER BY id"
        )
        return [row["new_status"] for row in self.sql(query, task)]

    def gates(self, task="t"):
        return {gate["name"]: gate["mark"] for gate in json.loads(self.task(task)["gates"])}

    def prompts(self, task="t"):
        """What the scripted agent was given, one for each launch."""
        files = sorted(self.notes.glob(f"{task}.prompt.*"), key=lambda path: int(path.suffix[1:]))
        return [file.read_bytes().decode() for file in files]

    def reached(self, name):
        eventually(
            (self.notes / name).exists, lambda: f"the agent to reach {name}:\n{self.run('status').stdout}"
        )

    def file(self, ref, name):
        return self.git("show", f"{ref}:{name}")

    def files(self, ref):
        return self.git("ls-tree", "-r", "--name-only", ref).splitlines()

    def runner(self, task="t"):
        """The process id of the task's runner."""
        report = self.repo / ".openclaw/tasks" / task / f"run-{self.task(task)['run']}/report.json"
        return json.loads(report.read_text())["pid"]

    def _story(self, task):
        return self.run("show", task).stdout + self.run("logs", task).stdout[-3000:]

    def _how(self, env=None, cwd=None):
        return {"env": {**self.env, **(env or {})}, "cwd": cwd or self.repo}
