"""A project's database and forges, and one task within them."""

import hashlib
import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

from delivery.core.errors import DeliveryError, UnavailableError, no_such_task
from delivery.core.observation import Branch, Rules
from delivery.core.pulls import Check, PullRequest
from delivery.core.task import Task
from delivery.evidence.masking import mask, secret_values
from delivery.forges.forge import Forge
from delivery.forges.local import LocalForge
from delivery.forges.registry import Site, connect
from delivery.forges.tokens import TOKEN_VARIABLES
from delivery.runtime import environment, origins, settings_sources
from delivery.runtime.project import Project
from delivery.runtime.rules import for_task, rules_from, uses_workers
from delivery.runtime.run_files import Report, RunFiles
from delivery.runtime.settings import Settings
from delivery.store.database import Database, codec, task_of
from delivery.store.tables import TaskRow
from delivery.workspace import tmux
from delivery.workspace.git import Git


@dataclass(frozen=True)
class Seen:
    pull: PullRequest | None = None
    branch: Branch | None = None


@lru_cache(maxsize=512)  # a watcher meets the same ones in every pass
def _parse_seen(text: str) -> Seen:
    seen: Seen = codec(Seen).validate_json(text)
    return seen


class Runtime:
    """Lives for one command or one pass, so that changed settings and tokens are noticed."""

    def __init__(self, project: Project, database: Database | None = None) -> None:
        self.project = project
        self.database = database or Database(project.database)
        self._forges: dict[object, Forge] = {}
        self._settings: dict[object, Settings] = {}
        self.checks: dict[str, tuple[Check, ...]] = {}  # by commit: many tasks share a base

    def task(self, task_id: str) -> "Context":
        return Context(self, task_id)

    def settings(self, env: Mapping[str, str], known: Settings | None = None) -> Settings:
        key = frozenset(item for item in env.items() if item[0].startswith("DELIVERY_") or item[0] == "HOME")
        if key not in self._settings:
            self._settings[key] = known or settings_sources.load(self.project, env)
        return self._settings[key]

    def forge(self, site: Site, env: Mapping[str, str]) -> Forge:
        """Tasks with the same site and tokens share one, and are observed in one batch."""
        key = (site, *(env.get(name) for name in TOKEN_VARIABLES))
        if key not in self._forges:
            local = site.forge == "local"
            self._forges[key] = (
                LocalForge(Git(self.project.root, env), self.database) if local else connect(site, env)
            )
        return self._forges[key]


class Context:
    row: TaskRow
    task: Task

    def __init__(self, runtime: Runtime, task_id: str, row: TaskRow | None = None) -> None:
        self.runtime, self.project, self.database = runtime, runtime.project, runtime.database
        self.id = task_id
        self.folder = self.project.task_folder(task_id)
        self.fresh_base: str | None = None  # set by a `spawn` that has just fetched it
        if row:
            self.row, self.task = row, task_of(row)
        else:
            self.reload()

    def reload(self) -> None:
        with self.database.transaction() as store:
            row = store.task(self.id)
        if row is None:
            raise no_such_task(self.id)
        self.row, self.task = row, task_of(row)

    def update(self, **columns: object) -> None:
        """Change columns that the state machine does not own."""
        with self.database.transaction() as store:
            store.add(self.row.sqlmodel_update(columns))

    @cached_property
    def env(self) -> dict[str, str]:
        """The environment of the `spawn`. A token or setting given to this command is newer, and wins."""
        newer = {k: v for k, v in os.environ.items() if k in TOKEN_VARIABLES or k.startswith("DELIVERY_")}
        return {**(environment.kept(self.folder) or os.environ), **newer}

    @property
    def settings(self) -> Settings:
        return self.runtime.settings(self.env)

    @property
    def notice_settings(self) -> Settings:
        with suppress(DeliveryError):
            return self.settings
        return settings_sources.for_notices(self.project, self.env)

    @cached_property
    def git(self) -> Git:
        return Git(self.project.root, self.env)

    @cached_property
    def site(self) -> Site:
        return Site(**json.loads(self.row.site)) if self.row.site else origins.locate(self.git, self.settings)

    @property
    def branch(self) -> str:
        return self.row.branch or f"swarm/{self.id}"

    @cached_property
    def base_branch(self) -> str:
        return self.row.base_branch or self.origin().default_branch(self.settings)

    @property
    def uses_workers(self) -> bool:
        return uses_workers(self.settings, self.site, team=bool(self.task.seat or self.task.lead))

    @property
    def rules(self) -> Rules:
        hosted = self.site.forge != "local"
        rules = rules_from(self.settings, self.project.root, self.env, hosted=hosted, away=self.uses_workers)
        return for_task(rules, self.task)

    @property
    def seen(self) -> Seen:
        return _parse_seen(self.row.seen or "{}")

    @property
    def run_files(self) -> RunFiles:
        return RunFiles(self.project.run_folder(self.id, self.task.run))

    def report(self) -> Report | None:
        path = self.run_files.report
        return codec(Report).validate_json(path.read_bytes()) if path.exists() else None

    def forge(self) -> Forge:
        """The task's forge, unless it has asked us to stay away."""
        if self.site.url:
            with self.database.transaction() as store:
                left = store.rests().get(self.site.url, 0) - time.time()
            if left > 0:
                until = time.strftime("%H:%M:%S UTC", time.gmtime(time.time() + left))
                raise UnavailableError(f"{self.site.url} limits our rate; we pause until {until}.")
        return self.runtime.forge(self.site, self.env)

    def respect(self, error: Exception) -> str:
        """The error as a task may show it. If the forge asked for a pause, every task takes it."""
        if isinstance(error, UnavailableError) and error.retry_after and self.site.url:
            with self.database.transaction() as store:
                store.rest(self.site.url, time.time() + error.retry_after)
        return self.masked(str(error))

    def masked(self, text: str) -> str:
        return mask(text, secret_values(self.env))

    def origin(self) -> origins.Origin:
        forge = None if self.site.forge == "local" else self.runtime.forge(self.site, self.env)
        return origins.Origin(self.project, self.git, self.site, forge)

    def attempt_name(self, number: int) -> str:
        """For a worktree and a tmux session. Two repositories may share a name, and a task id."""
        salt = hashlib.sha256(os.fsencode(f"{self.project.root} {self.id} {self.row.created_at}")).hexdigest()
        return f"{''.join(c if c.isalnum() else '-' for c in self.id)}-{number}-{salt[:5]}"

    def session(self) -> tmux.Session:
        socket = self.row.tmux_socket or tmux.socket_for(self.env, os.getuid())
        return tmux.Session(self.row.tmux_session or "", socket, self.env)
