"""Lending this machine to other machines' tasks, and seeing who does."""

import asyncio
import gc
import os
import re
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from delivery.agents import registry
from delivery.cluster import extra
from delivery.cluster.protocol import Card as Card
from delivery.core import names
from delivery.core.errors import DeliveryError, UsageError
from delivery.runtime import project, settings_sources
from delivery.runtime.settings import Settings
from delivery.workspace.files import locked

_MOST_QUEUES = 200  # each keeps a poll open


def serve(
    allow: Sequence[str],
    *,
    say: Callable[[str], None],
    name: str | None = None,
    labels: Sequence[str] = (),
    drivers: Sequence[str] = (),
    slots: int | None = None,
    folder: Path | None = None,
) -> None:
    """Run attempts for these repositories until stopped. Only the user's own settings count."""
    if not allow or not all(url.strip() and not url.startswith("-") for url in allow):
        raise UsageError("A worker serves only the repositories that you name.", "Pass --allow URL.")
    env = dict(os.environ)
    settings = settings_sources.load(None, env)
    name = names.require_label(_host() if name is None else name)
    labels = list(dict.fromkeys(map(names.require_label, labels)))
    extra.require()
    from delivery.cluster.clones import Clone
    from delivery.cluster.connection import Server
    from delivery.cluster.worker import Worker
    from delivery.operations.preflight import require_tools
    from delivery.workspace.git import require_version

    server = Server.of(settings)
    require_version()
    require_tools(settings, env)
    home = settings_sources.home_of(env).resolve()
    folder = (folder or home / "delivery-worker" / name).expanduser().resolve()
    if folder.is_relative_to(home / ".openclaw"):
        raise DeliveryError(f"The sandbox is kept out of {folder}.", "Pass another --dir.")
    offered = _drivers(drivers, settings, folder, env)
    if len(allow) * len(offered) * (len(labels) + 2) > _MOST_QUEUES:
        cause = f"These repositories, drivers and labels make over {_MOST_QUEUES} queues."
        raise DeliveryError(cause, "Name fewer, or share them among several workers.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(folder / "worker.lock", timeout=1))
        except BlockingIOError:
            raise DeliveryError(f"A worker is using {folder} already.", "Pass another --name.") from None
        clones = {clone.repository: clone for clone in (Clone(folder, url.strip(), env) for url in allow)}
        card = Card(name, offered, labels, list(clones), slots or settings.max_concurrent)
        gc.enable()
        serving = Worker(card, list(clones.values()), say).serve(server, settings.worker_timeout_seconds)
        # Not `asyncio.run`, which at the end would wait for a Temporal that may be down.
        asyncio.new_event_loop().run_until_complete(serving)


def workers(repo: Path | None) -> list[Card]:
    """Those that are alive. This works outside a repository too."""
    try:
        where = project.find(repo)
    except DeliveryError:
        if repo:
            raise
        where = None
    settings = settings_sources.load(where, os.environ)
    extra.require()
    from temporalio.service import RPCError

    from delivery.cluster import roll
    from delivery.cluster.connection import Server

    async def ask(server: Server) -> list[Card]:
        try:
            return await roll.alive(await server.connect())
        except RPCError as error:
            raise server.explain(error) from None

    return asyncio.run(ask(Server.of(settings)))


def _host() -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", socket.gethostname().partition(".")[0]).strip("-")[:64] or "worker"


def _drivers(asked: Sequence[str], settings: Settings, folder: Path, env: Mapping[str, str]) -> list[str]:
    """Those asked for, which must all be there; or else every one that is."""

    def choose(name: str) -> str:
        # A script with a relative path is committed, so only a run's worktree has it.
        command = settings.driver(name).command
        program = registry.load(name, command).executable if command else ""
        committed = "/" in program and not Path(program).is_absolute()
        return settings.choose_driver(name, "", folder, env, away=committed)

    if asked:
        return list(dict.fromkeys(map(choose, asked)))
    found = []
    for name in (*registry.BUILT_IN, *map(registry.over_acp, registry.BUILT_IN), *settings.drivers):
        with suppress(DeliveryError):
            found.append(choose(name))
    return list(dict.fromkeys(found)) or [settings.choose_driver("auto", "", folder, env)]
