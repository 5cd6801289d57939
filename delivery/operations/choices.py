"""What a form can offer: the agents that may be used here."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from delivery.agents import registry
from delivery.core.errors import DeliveryError
from delivery.runtime import project, settings_sources


@dataclass(frozen=True)
class Agent:
    name: str
    model: str  # as the settings have it
    default: bool
    acp: str  # its name over ACP, with which it can ask for permission; empty if it has none
    problem: str  # why it can't be used; empty if it can
    away: bool  # a task may ask for it all the same, since it would run on a worker


def agents(repo: Path) -> list[Agent]:
    where = project.find(repo)
    settings = settings_sources.load(where, os.environ)

    def problem(name: str, *, away: bool = False) -> str:
        try:
            settings.choose_driver(name, "", where.root, os.environ, away=away)
        except DeliveryError as error:
            return str(error)
        return ""

    def over_acp(name: str) -> str:
        twin = registry.over_acp(name)
        replaced = settings.driver(name).command and not settings.driver(twin).command
        return "" if replaced or problem(twin) else twin

    first = ""
    with suppress(DeliveryError):
        first = settings.choose_driver("auto", "", where.root, os.environ)
    own = [name for name, driver in settings.drivers.items() if driver.command]
    return [
        Agent(
            name,
            settings.driver(name).model,
            name == first,
            over_acp(name),
            problem(name),
            bool(settings.temporal_address) and not problem(name, away=True),
        )
        for name in dict.fromkeys(filter(None, [first, *registry.BUILT_IN, *own]))
    ]
