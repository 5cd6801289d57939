"""Installing the skills and the MCP entry in a host, checking them, and removing them."""

import math
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from delivery.hosts import folders, registry
from delivery.hosts.host import Condition, Offer, Part
from delivery.operations.tools import environment, table
from delivery.runtime import settings_sources
from delivery.runtime.environment import lasting_command
from delivery.runtime.settings import Settings

Action = Literal["install", "check", "remove"]

_SPARE_SECONDS = 60  # so that our own timeout, with its message, comes before the host's


@dataclass(frozen=True)
class Step:
    what: str
    path: str
    outcome: str  # installed, updated, unchanged; ok, missing, differs; removed
    kept_as: str | None = None


@dataclass(frozen=True)
class Installation:
    steps: list[Step]
    to_do: list[str] = field(default_factory=list)


def install(name: str, action: Action = "install", *, accept_capabilities: bool = False) -> Installation:
    """Nothing is written unless every file can be read."""
    host = registry.load(name)
    settings = Settings() if action == "remove" else settings_sources.load(None, os.environ)
    offer = offer_for(settings, accepted=accept_capabilities)
    steps = _carry_out(host.parts(offer), action)
    if action == "remove":
        return Installation(steps)
    to_do = host.advice(offer)
    if not settings.allowed_paths:
        file = settings_sources.home_of(os.environ) / ".openclaw" / settings_sources.FILE
        to_do.append(
            f"Tasks and runs are refused until you list your folders in {file}: allowed_paths=~/code"
        )
    if not shutil.which(host.program):
        to_do.append(f"{host.program} is not on PATH. Install it, if you have not.")
    elif any(step.outcome in ("installed", "updated") for step in steps):
        to_do.append(f"Restart {host.program} if it is running.")
    return Installation(steps, to_do)


def install_skills(target: Path, action: Action = "install") -> Installation:
    return Installation(_carry_out(folders.skills(target.expanduser().absolute()), action))


def offer_for(settings: Settings, *, accepted: bool = False) -> Offer:
    return Offer(
        env=os.environ,
        command=[*lasting_command(), "mcp"],
        timeout_seconds=math.ceil(settings.max_timeout_seconds) + _SPARE_SECONDS,
        variables=environment.VARIABLES,
        search_path=environment.search_path(),
        tools=[
            {"name": tool.name, "description": tool.description, "parameters": tool.schema}
            for tool in table.TOOLS
        ],
        accepted=accepted,
    )


def _carry_out(parts: Sequence[Part], action: Action) -> list[Step]:
    def step(part: Part, outcome: str, kept: Path | None = None) -> Step:
        return Step(part.what, str(part.path), outcome, str(kept) if kept else None)

    if action == "remove":  # a setting goes before the folder that it names
        return [step(part, "removed", part.remove()) for part in [p for p in reversed(parts) if p.is_ours()]]
    found = [(part, part.condition()) for part in parts]
    if action == "check":
        return [step(part, condition) for part, condition in found]
    return [
        step(part, "unchanged")
        if condition == Condition.OK
        else step(part, "installed" if condition == Condition.MISSING else "updated", part.install())
        for part, condition in found
    ]
