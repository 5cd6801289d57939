"""Settings that connect other MCP hosts to us, and the token for those that use HTTP."""

import json
import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from delivery.core.errors import UsageError
from delivery.operations import installing, limits, roles
from delivery.runtime import settings_sources
from delivery.runtime.direct.places import require_workdir, state_folder
from delivery.workspace.files import locked, write_private

# Host -> where its settings are.
HOSTS = {
    "claude-desktop": "claude_desktop_config.json (Settings, Developer, Edit Config)",
    "cursor": "~/.cursor/mcp.json",
    "cline": "cline_mcp_settings.json (MCP Servers, Configure)",
    "roo": "mcp_settings.json (MCP, Edit Global MCP)",
    "continue": "~/.continue/config.yaml",
    "vscode": "mcp.json (the command MCP: Open User Configuration)",
    "goose": "~/.config/goose/config.yaml",
    "windsurf": "~/.codeium/windsurf/mcp_config.json",
}
_ALIASES = {"vs-code": "vscode", "code": "vscode", "roo-code": "roo"}
_LONGEST_TIMEOUT = 3600  # Roo refuses more


@dataclass(frozen=True)
class Profile:
    host: str
    file: str
    text: str


def profile(host: str, role: str | None = None, workdir: Path | None = None) -> Profile:
    """It holds no key. These hosts start a server in a folder of their own choice, with a short PATH."""
    host = "-".join(host.lower().replace("_", " ").split())
    if (host := _ALIASES.get(host, host)) not in HOSTS:
        fix = f"Choose from {', '.join(HOSTS)}. For a coding agent's CLI, use `delivery install`."
        raise UsageError(f"There is no profile for {host[:40]!r}.", fix)
    offer = installing.offer_for(settings_sources.load(None, os.environ))
    program, *words = offer.command
    folders = list(offer.search_path)
    if role:
        folder = limits.resolved(workdir)
        require_workdir(folder, os.environ)
        team = roles.team_at(folder)
        role = team.role(role).name
        words += ["--role", role, "--workdir", str(folder)]
        folders += roles.program_folders(team)
    if folders:
        words += ["--path", os.pathsep.join(dict.fromkeys(folders))]
    name, seconds = f"delivery-{role}" if role else "delivery", min(offer.timeout_seconds, _LONGEST_TIMEOUT)
    return Profile(host, HOSTS[host], _text(host, name, program, words, seconds))


def token(role: str | None) -> tuple[str, Path]:
    """One for each role, kept from one start to the next where no sandbox can read it."""
    path = state_folder(os.environ) / (f"mcp-{role}.token" if role else "mcp.token")
    with locked(path.with_name("mcp.lock")):
        if not (path.exists() and path.read_text().strip()):
            write_private(path, secrets.token_urlsafe(32))
        return path.read_text().strip(), path


def _text(host: str, name: str, program: str, words: list[str], seconds: int) -> str:
    entry: dict[str, Any] = {"command": program, "args": words}
    match host:
        case "goose":
            goose = {"name": name, "type": "stdio", "enabled": True, "cmd": program, "args": words}
            return f"extensions:\n  {name}:\n    {_yaml({**goose, 'timeout': seconds})}"
        case "continue":
            return f"mcpServers:\n  - {_yaml({'name': name, **entry})}"
        case "vscode" | "cursor":
            entry = {"type": "stdio", **entry}
        case "cline" | "roo":
            entry["timeout"] = seconds
    return json.dumps(
        {"servers" if host == "vscode" else "mcpServers": {name: entry}}, indent=2, ensure_ascii=False
    )


def _yaml(values: Mapping[str, object]) -> str:
    """Each JSON value is YAML too."""
    return "\n    ".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in values.items())
