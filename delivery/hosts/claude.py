"""Claude Code."""

from delivery.hosts.entries import ServerEntry
from delivery.hosts.files import markdown_command
from delivery.hosts.folders import skills
from delivery.hosts.hooks import Hooks
from delivery.hosts.host import NAME, Offer, Part
from delivery.hosts.sessions import TEAM_TOOLS

_EVENTS = {
    "SessionStart": "resume|clear",
    "UserPromptSubmit": "",
    "PreToolUse": f"^mcp__{NAME}.*__{TEAM_TOOLS}.*",
    "Stop": "",
    "Notification": "idle_prompt",  # an interrupted turn has no Stop
    "SessionEnd": "",
}


class Claude:
    program = "claude"

    def parts(self, offer: Offer) -> list[Part]:
        entry = ServerEntry(
            offer.folder("CLAUDE_CONFIG_DIR") / ".claude.json",
            ("mcpServers", NAME),
            exactly={"type": "stdio", "command": offer.command[0], "args": list(offer.command[1:])},
            at_least={"timeout": offer.timeout_seconds * 1000},
        )
        own = offer.folder("CLAUDE_CONFIG_DIR", ".claude")
        hooks = Hooks(own / "settings.json", self.program, offer.program, _EVENTS, "PreToolUse")
        return [*skills(own / "skills"), entry, hooks, markdown_command(own / "commands")]

    def advice(self, offer: Offer) -> list[str]:
        return []
