"""The hosts that can call us and the servers that roles call, each with its health."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from delivery.core.errors import DeliveryError
from delivery.operations import readiness, roles
from delivery.runtime import settings_sources


@dataclass(frozen=True)
class Health:
    subject: str
    level: Literal["ok", "note", "problem"]
    text: str
    links: tuple[str, ...] = ()  # for the user to open


def hosts() -> list[Health]:
    found = readiness.wiring(settings_sources.load(None, os.environ))
    return [Health(each.subject.removeprefix("host "), each.level, each.text) for each in found]


def servers(repo: Path) -> list[Health]:
    """As they are set up; none is contacted."""
    team, found = roles.team_at(repo), []
    for name, server in team.servers.items():
        users = ", ".join(role.name for role in team.roles.values() if name in role.servers) or "no role"
        unset = [key for key in server.keys if not os.environ.get(key) and not server.optional_keys]
        state = (
            "Turned off" if not server.enabled else f"Needs {', '.join(unset)}" if unset else "Not tested yet"
        )
        found.append(Health(name, "note", f"{state}. Used by {users}."))
    return found


def try_server(repo: Path, name: str) -> Health:
    """Connect to it as a role would, and list its tools."""
    import anyio

    from delivery.operations import toolbox
    from delivery.toolbox.box import Toolbox

    role = next((each for each in roles.roles(repo) if name in each.servers), None)
    if role is None:
        raise DeliveryError(f"No role uses the server {name[:80]!r}.", "Give it `roles` in team.toml.")

    async def connect(box: Toolbox) -> Health:
        async with box.running():
            await box.settled()
            health, tools = box.sources[0].health(), len(box.sources[0].tools())
        if health.state == "ready":
            return Health(name, "ok", f"Connected, with {tools} tool{'s' * (tools != 1)}.", health.links)
        return Health(name, "note" if health.state == "off" else "problem", health.detail, health.links)

    with toolbox.here(role.name, repo) as whole:
        return anyio.run(
            connect, Toolbox(role.name, [each for each in whole.sources if each.name == name][-1:])
        )
