"""Claude Code."""

from delivery.hosts.entries import ServerEntry
from delivery.hosts.folders import skills
from delivery.hosts.host import NAME, Offer, Part


class Claude:
    program = "claude"

    def parts(self, offer: Offer) -> list[Part]:
        entry = ServerEntry(
            offer.folder("CLAUDE_CONFIG_DIR") / ".claude.json",
            ("mcpServers", NAME),
            exactly={"type": "stdio", "command": offer.command[0], "args": list(offer.command[1:])},
            at_least={"timeout": offer.timeout_seconds * 1000},
        )
        return [*skills(offer.folder("CLAUDE_CONFIG_DIR", ".claude") / "skills"), entry]

    def advice(self, offer: Offer) -> list[str]:
        return []
