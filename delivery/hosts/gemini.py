"""Gemini CLI."""

from delivery.hosts.entries import ServerEntry
from delivery.hosts.files import toml_command
from delivery.hosts.folders import skills
from delivery.hosts.hooks import Hooks
from delivery.hosts.host import NAME, Offer, Part
from delivery.hosts.sessions import TEAM_TOOLS

_EVENTS = {
    **dict.fromkeys(("SessionStart", "BeforeAgent", "AfterAgent", "SessionEnd"), ""),
    "BeforeTool": f"^mcp_{NAME}.*_{TEAM_TOOLS}.*",
}


class Gemini:
    program = "gemini"

    def parts(self, offer: Offer) -> list[Part]:
        own = offer.folder("GEMINI_CLI_HOME") / ".gemini"
        # It withholds variables that look secret, unless the entry refers to them.
        secret = [name for name in offer.variables if any(word in name for word in ("KEY", "TOKEN", "AUTH"))]
        entry = ServerEntry(
            own / "settings.json",
            ("mcpServers", NAME),
            exactly={"command": offer.command[0], "args": list(offer.command[1:])},
            at_least={"timeout": offer.timeout_seconds * 1000, "env": {name: f"${name}" for name in secret}},
        )
        hooks = Hooks(entry.path, self.program, offer.program, _EVENTS, "BeforeTool", {"name": NAME})
        return [*skills(own / "skills"), entry, hooks, toml_command(own / "commands")]

    def advice(self, offer: Offer) -> list[str]:
        return ["Gemini starts MCP servers only in folders that you have told it to trust."]
