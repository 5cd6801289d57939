"""Gemini CLI."""

from delivery.hosts.entries import ServerEntry
from delivery.hosts.folders import skills
from delivery.hosts.host import NAME, Offer, Part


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
        return [*skills(own / "skills"), entry]

    def advice(self, offer: Offer) -> list[str]:
        return ["Gemini starts MCP servers only in folders that you have told it to trust."]
