"""Looking at the roles."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from delivery.agents import registry
from delivery.core.errors import DeliveryError
from delivery.runtime import project as projects
from delivery.runtime import settings_sources
from delivery.runtime.project import Project
from delivery.team import config
from delivery.team.config import TeamConfig
from delivery.team.roles import Role


def project_at(folder: Path | None) -> Project | None:
    if folder and not folder.expanduser().is_dir():
        raise DeliveryError(f"There is no folder {folder}.", "Check the path.")
    with suppress(DeliveryError):
        return projects.find(folder)
    return None


def team_at(folder: Path | None) -> TeamConfig:
    """Outside a repository, it is the user's own."""
    project = project_at(folder)
    return config.load(project.root if project else None, os.environ)


def roles(repo: Path | None, name: str | None = None) -> list[Role]:
    team = team_at(repo)
    found = [team.role(name)] if name else list(team.roles.values())
    require_drivers(repo, {role.name: role for role in found})
    return found


def require_drivers(repo: Path | None, members: Mapping[str, Role]) -> None:
    """The user's own drivers are in delivery.conf, so team.toml can't be checked for this by itself."""
    named = {member: role.driver for member, role in members.items() if role.driver != "auto"}
    settings = settings_sources.load(project_at(repo), os.environ)
    for member, driver in named.items():
        try:
            registry.load(driver, settings.driver(driver).command)
        except DeliveryError as error:
            raise DeliveryError(f"The driver of {member}: {error.cause}", error.fix) from None


def program_folders(team: TeamConfig) -> list[str]:
    """Where this PATH has the team's servers."""
    commands = [server.command for server in team.servers.values() if server.command]
    commands += [command for server in team.language_servers.values() for command in server.commands]
    names = ["playwright-mcp", *(command[0] for command in commands if "/" not in command[0])]
    return [str(Path(found).absolute().parent) for name in names if (found := shutil.which(name))]
