"""Whether this machine and repository can run a task, found out by trying."""

import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from delivery.core.errors import DeliveryError
from delivery.operations import notices, readiness
from delivery.operations.messaging import accounts
from delivery.operations.readiness import Finding
from delivery.operations.suggestions import doubts, no_check_advice
from delivery.runtime import project, settings_sources, watching
from delivery.runtime.notices import registry as senders
from delivery.runtime.notices.sender import Source
from delivery.runtime.project import Project
from delivery.runtime.settings import Settings
from delivery.store import schema
from delivery.store.outbox import Fate
from delivery.workspace import tmux
from delivery.workspace.files import is_locked
from delivery.workspace.packages import install_advice
from delivery.workspace.sandbox import launch

T = TypeVar("T")


class _Findings(list[Finding]):
    def attempt(self, subject: str, probe: Callable[[], T], describe: Callable[[T], str] = str) -> T | None:
        try:
            found = probe()
        except DeliveryError as error:
            self.append(Finding(subject, "problem", str(error)))
            return None
        self.append(Finding(subject, "ok", describe(found)))
        return found


def doctor(repo: Path | None, *, quick: bool = False) -> list[Finding]:
    """`quick` starts no agent, contacts no model's service, and leaves the hosts out."""
    findings, where = _Findings(), None
    findings.attempt("tmux", _tmux_version)
    if findings.attempt("git", _git_version):
        try:
            where = project.find(repo)
        except DeliveryError as error:
            findings.append(Finding("repository", "problem" if repo else "note", str(error)))
    settings = findings.attempt(
        "settings", lambda: settings_sources.load(where, os.environ), lambda _: "readable"
    )
    if settings and not settings.sandbox:
        findings.append(Finding("sandbox", "note", "off: agents, checks and hooks run with all your rights"))
    else:
        findings.attempt("sandbox", launch.require, lambda _: "one was started")
    chosen, root = settings or Settings(), where.root if where else Path()
    findings += readiness.agents(chosen, root, probe=not quick)
    away = bool(chosen.temporal_address)
    findings.attempt(
        "auto", lambda: chosen.choose_driver("auto", "", root, os.environ, away=away), "picks {}".format
    )
    if away and not quick:
        from delivery.operations.workers import workers

        findings.attempt(
            "workers", lambda: workers(where.root if where else None), lambda alive: f"{len(alive)} alive"
        )
    if not quick:
        findings += readiness.wiring(chosen)
        for service, each in accounts.all_statuses():
            text = f"{each.account}: {each.problem or each.state}"
            findings.append(Finding(service, "note" if each.problem else "ok", text))
    if where and settings:
        _repository(findings, where, settings)
    return findings


def _git_version() -> str:
    if not shutil.which("git"):
        raise DeliveryError("git is not installed.", f"{install_advice('git')}.")
    from delivery.workspace.git import require_version

    return require_version()


def _tmux_version() -> str:
    reply = subprocess.run([tmux.find_program(os.environ), "-V"], capture_output=True, text=True)
    if reply.returncode:
        raise DeliveryError(f"tmux does not start: {reply.stderr.strip()}")
    return reply.stdout.strip().removeprefix("tmux ")


def _repository(findings: _Findings, where: Project, settings: Settings) -> None:
    findings.attempt("base", lambda: _base(where, settings))
    version = findings.attempt("database", lambda: schema.version_of(where.database), _database_state)
    if found := doubts(settings, os.environ):
        findings += [Finding("check", "note", text) for text in found]
    elif settings.check_command:
        findings.append(Finding("check", "ok", settings.check_command))
    else:
        findings.append(Finding("check", "note", f"No check_command is set. {no_check_advice(where.root)}"))
    _routes(findings, settings)
    if version != schema.VERSION:  # looking inside would upgrade it
        return
    _outbox(findings, where)
    if watching.has_work(where) and not is_locked(where.watcher_lock):
        text = (
            "None is running, and tasks or notices wait; run `delivery monitor`, or see `delivery schedule`."
        )
        findings.append(Finding("watcher", "note", text))


def _routes(findings: _Findings, settings: Settings) -> None:
    routes = senders.routes(Source(), settings)
    for name, route in routes:
        try:
            senders.SENDERS[name].check(route, os.environ)
        except DeliveryError as error:  # tasks run all the same, and a problem would stop an upgrade
            findings.append(Finding("notify", "note", str(error)))
        else:
            findings.append(Finding("notify", "ok", f"{route.recipient}; `delivery notify --test` tries it"))
    if settings.notify_enabled and not routes:
        findings.append(Finding("notify", "note", "On, but only a task with a chat of its own has a route."))
    elif not settings.notify_enabled and (settings.notify_target or settings.notify_urls):
        findings.append(Finding("notify", "note", "A route is set, and is unused until notify_enabled=true."))


def _outbox(findings: _Findings, where: Project) -> None:
    listed = notices.listed(where)
    for state, what in ((Fate.FAILED, "given up on"), (Fate.PENDING, "not sent yet")):
        if found := [notice for notice in listed if notice["state"] == state]:
            count = f"{len(found)} notices were" if len(found) > 1 else "1 notice was"
            why = next((f" {each['recipient']}: {each['detail']}" for each in found if each["detail"]), "")
            text = f"{count} {what}; `delivery notify --retry` tries now.{why}"
            findings.append(Finding("outbox", "note", text))


def _database_state(version: int) -> str:
    return f"format {version}" if version == schema.VERSION else "will be created or upgraded on first use"


def _base(where: Project, settings: Settings) -> str:
    from delivery.forges.registry import connect
    from delivery.runtime import origins
    from delivery.workspace.git import Git

    git = Git(where.root, os.environ)
    site = origins.locate(git, settings)
    forge = None if site.forge == "local" else connect(site, os.environ)
    origin = origins.Origin(where, git, site, forge)
    branch = origin.default_branch(settings)
    commit = origin.base(branch)
    if forge:
        forge.checks(commit)  # proves the token
    return f"{branch} at {commit[:8]}, on the {site.forge} forge {site.url}".strip()
