"""Putting a role's tools together: ours, the code tools and the outside servers."""

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import anyio
from mcp import types

from delivery.core.errors import DeliveryError
from delivery.evidence.masking import secret_values
from delivery.operations import limits, roles
from delivery.operations.tools import serving
from delivery.operations.tools.code import CodeTools
from delivery.operations.tools.tool import Tool
from delivery.runtime import places, settings_sources
from delivery.runtime.desktop.oversight import Oversight
from delivery.runtime.direct.places import require_workdir
from delivery.runtime.project import Project
from delivery.runtime.settings import Settings
from delivery.team import config as team_config
from delivery.team.config import TeamConfig
from delivery.team.roles import Group, Role
from delivery.toolbox import catalogue, workplace
from delivery.toolbox.box import Toolbox as Toolbox
from delivery.toolbox.code.bench import Bench
from delivery.toolbox.outside import Outside
from delivery.toolbox.programs import Playwright, Program, without_secrets
from delivery.toolbox.source import Health, Source, Tell
from delivery.toolbox.workplace import Workplace
from delivery.workspace.in_place.guard import Checkout

Ours = Mapping[Group, Source]


class Functions(Source):
    """Tools that run in this process, each call in a thread."""

    def __init__(self, name: str, tools: Sequence[Tool]) -> None:
        self.name, self._tools = name, {tool.name: tool for tool in tools}

    def tools(self) -> Sequence[types.Tool]:
        return self._described

    async def call(self, tool: str, arguments: dict[str, Any], tell: Tell) -> types.CallToolResult:
        return await serving.call_in_thread(self._tools[tool], arguments, tell)

    @cached_property
    def _described(self) -> list[types.Tool]:
        return list(map(serving.described, self._tools.values()))


class _Code(Functions):
    def __init__(self, tools: Sequence[Tool], bench: Bench) -> None:
        super().__init__("code", tools)
        self._bench, self._health = bench, bench.health()

    async def run(self, changed: Callable[[], None]) -> None:
        with closing(self._bench):
            await anyio.sleep_forever()

    async def check(self) -> None:
        self._health = self._bench.health()

    def health(self) -> Health:
        return self._health


def for_role(
    team: TeamConfig,
    role: Role,
    place: Workplace,
    oversight: Oversight,
    ours: Ours | None = None,
    on_link: Callable[[str], None] | None = None,
) -> Toolbox:
    """`ours` has the mail, board and other tools, bound to whoever calls; the role gets only its groups.

    `on_link` is given each link that the user must open to connect an account. It must not block.
    """
    sources = [source for group, source in (ours or {}).items() if group in role.tools]
    keys = frozenset(name for server in team.servers.values() for name in server.keys)
    bench = Bench(place, without_secrets(place, keys), team.language_servers.values())
    code = CodeTools(bench)
    tools = code.reading() if Group.CODE_READ in role.tools else []
    tools += code.rewriting() if Group.CODE_REWRITE in role.tools else []
    if tools:
        sources.append(_Code(tools, bench))
    if Group.DESKTOP in role.tools:
        from delivery.operations.desktop.source import DesktopTools

        sources.append(DesktopTools(oversight, place, without_secrets(place, keys), writes=role.writes))

    def announce(link: str) -> None:
        _note(f"to connect an account to Composio, open {link}")
        if on_link:
            on_link(link)

    for server in (team.servers[name] for name in dict.fromkeys(role.servers)):
        if server.command:
            kind = Playwright if server.name == catalogue.PLAYWRIGHT else Program
            sources.append(kind(server, place, keys, writes=role.writes))
        elif server.name == catalogue.COMPOSIO:
            from delivery.toolbox.composio import Composio

            sources.append(Composio(server, place.env, announce))
        else:
            sources.append(Outside(server, place.env))
    return Toolbox(role.name, sources)


@contextmanager
def here(role: str, workdir: Path | None, ours: Ours | None = None) -> Iterator[Toolbox]:
    """For an agent that the user runs, in the user's own folder."""
    folder, env = limits.resolved(workdir), dict(os.environ)
    project = roles.project_at(folder)
    team = team_config.load(project.root if project else None, env)
    chosen = team.role(role)
    with workplace_at(folder, project, env) as place:
        oversight = overseen(project, f"({role})", settings_sources.load(project, env), env, _note)
        yield for_role(team, chosen, place, oversight, ours)


@contextmanager
def workplace_at(folder: Path, project: Project | None, env: Mapping[str, str]) -> Iterator[Workplace]:
    if project:
        with suppress(OSError):
            project.prepare()  # a sandbox can hide only what is there when it starts
    access = places.access(
        project or Project(folder, folder, folder), settings_sources.load(project, env), env
    )
    checkout, unfit = Checkout(project.here, project.repository) if project else None, None
    with ExitStack() as stack:
        try:
            require_workdir(folder, env)
        except DeliveryError as error:  # desktop hosts start servers in / or the home, and still get the rest
            folder, checkout, unfit = stack.enter_context(workplace.scratch()), None, error
        place = stack.enter_context(workplace.in_place(folder, env, access, checkout))
        yield replace(place, unfit=unfit)


def overseen(
    project: Project | None,
    by: str,
    settings: Settings,
    env: Mapping[str, str],
    announce: Callable[[str], None],
) -> Oversight:
    real = settings.desktop_screen == "real"
    return Oversight(project, by, secret_values(env), real, settings.desktop_approval_seconds, announce)


def _note(text: str) -> None:
    print(f"note: {text}", file=sys.stderr, flush=True)
