"""The folders, worktree and runner of one turn on a worker."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from delivery.agents.claude_program import with_token
from delivery.cluster import protocol, sealing
from delivery.cluster.clones import Clone
from delivery.core import names
from delivery.core.errors import DeliveryError
from delivery.runtime import environment, places
from delivery.runtime.run_files import Order, Report, RunFiles
from delivery.workspace import checkout, history, processes, saving, staging, tmux
from delivery.workspace.files import is_locked, locked, remove_tree, write_private
from delivery.workspace.worktree import Worktree, side_of

REPORT, _ORDER = TypeAdapter(Report), TypeAdapter(Order)
_RECORD = "turn.json"


class Station:
    def __init__(self, clone: Clone, turn: str) -> None:
        self.clone, self.git, self.turn = clone, clone.git, turn
        self.folder = clone.project.task_folder(turn)
        self.files, self.log = RunFiles(self.folder / "run"), self.folder / "turn.log"
        self.path = clone.worktrees / turn

    @property
    def unsent(self) -> str:
        """The run, for as long as the work here has not reached the remote."""
        record = self.folder / _RECORD
        return str(json.loads(record.read_bytes())) if record.exists() else ""

    def mark_sent(self) -> None:
        (self.folder / _RECORD).unlink(missing_ok=True)

    def order_from(self, note: dict[str, Any], driver: str) -> Order:
        """The coordinator says what to do. With which program, and with which rights, is decided here."""
        given, own = note["order"], self.clone.settings.driver(driver)
        here = {"root": str(self.git.cwd), "worktree": str(self.path), "log": str(self.log), "foreign": True}
        theirs = {name: given[name] for name in protocol.TRAVELLING}
        order = _ORDER.validate_python({**theirs, **here, "driver": driver, "driver_command": own.command})
        names.require_safe(order.task_id)
        for word in (order.model, order.reasoning, order.conversation, order.judged):
            if word and (word.startswith("-") or not word.isprintable()):
                raise DeliveryError(f"The order has {word[:80]!r} in place of a name.")
        scratch = str(side_of(self.path) / "scratch")
        return replace(
            order,
            prompt=order.prompt and order.prompt.replace(note["scratch"], scratch),
            push=order.push and ["origin", *order.push[1:]],
            model=order.model or own.model or None,
            reasoning=order.reasoning or own.reasoning or None,
        )

    def start(self, run: str, order: Order, note: dict[str, Any], commit: str) -> None:
        """The caller holds the folder's lock, without which the runner ends."""
        clone, settings = self.clone, self.clone.settings
        write_private(self.folder / _RECORD, json.dumps(run))
        author = dict(zip(("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL"), note["author"], strict=True))
        env = {**clone.env, **{name: str(value) for name, value in author.items() if value}}
        environment.keep(self.folder, with_token(env, settings.claude_oauth_token))
        self.files.folder.mkdir(exist_ok=True)
        name = "swarm-" + "".join(c if c.isalnum() else "-" for c in note["name"][:100])
        self.session = tmux.Session(name, tmux.socket_for(env, os.getuid()), env)
        self.session.start(environment.background_command("delivery.cluster.pane", self.files.folder, env))

        fork = history.resolve(self.git, note["fork"])
        if fork is None:
            raise DeliveryError("The order names a base that did not come with it.")
        self.git.run("update-ref", f"refs/heads/{note['base_branch']}", fork)  # for the agent to compare with
        refs = (
            names.attempt_branch(order.task_id, order.attempt),
            names.kept_ref(order.task_id, order.attempt),
        )
        branch, kept = (f"{ref}-{self.turn}" for ref in refs)
        access = places.access(clone.project, settings, clone.env)
        worktree = Worktree(str(self.path), str(clone.project.repository), branch, kept, access, fork, fork)
        checkout.create(self.git, worktree, commit)
        for file, content in note["files"].items():
            (worktree.scratch / Path(file).name).write_bytes(sealing.as_bytes(content))
        self.files.write(order)

    def report(self) -> Report:
        return (
            REPORT.validate_json(self.files.report.read_bytes()) if self.files.report.exists() else Report()
        )

    def halt(self) -> Report:
        """End the runner and all that it started. A report in place keeps one that is late from starting."""
        while True:
            if (report := self.report()).pid and is_locked(self.files.lock) and not report.outcome:
                processes.end(processes.birth_of(report.pid))
            with suppress(BlockingIOError), locked(self.files.lock, timeout=0.5):
                self.files.write(report := self.report())
                processes.end(report.family)
                return report

    def salvage(self, report: Report) -> str | None:
        """All the work, once the runner has ended."""
        if not (worktree := Worktree.load(self.path)):
            return None
        if report.outcome or not report.pid or self.files.read_order().read_only:
            return (report.outcome and report.outcome.commit) or worktree.opened_at
        if report.step in ("set-up", "check"):
            staging.set_aside(self.git, worktree)
        return report.finished_commit or saving.save_unfinished(self.git, worktree)

    def clear(self) -> None:
        """The work has been sent. Anything else that the worktree holds stays on a ref in the clone."""
        if worktree := Worktree.load(self.path):
            saving.save_everything(self.git, worktree)
        checkout.remove(self.clone.project.repository, self.path)
        if worktree:
            self.git("update-ref", "-d", f"refs/heads/{worktree.branch}")
            if history.resolve(self.git, worktree.kept_ref) == worktree.opened_at:
                self.git("update-ref", "-d", worktree.kept_ref)
        remove_tree(self.folder)
