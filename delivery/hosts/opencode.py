"""OpenCode."""

import json
from pathlib import Path

from delivery.core.managed import MARKS
from delivery.hosts import opencode_whatsapp, sessions
from delivery.hosts.entries import ServerEntry
from delivery.hosts.files import File, markdown_command
from delivery.hosts.folders import skills
from delivery.hosts.host import NAME, Offer, Part


class OpenCode:
    program = "opencode"

    def parts(self, offer: Offer) -> list[Part]:
        own = offer.folder("XDG_CONFIG_HOME", ".config") / "opencode"
        plain, commented = (
            ServerEntry(
                own / name,
                ("mcp", NAME),
                exactly={"type": "local", "command": list(offer.command)},
                at_least={"timeout": offer.timeout_seconds * 1000},
            )
            for name in ("opencode.json", "opencode.jsonc")
        )
        # It reads both files, and the second wins.
        entries = [entry for entry in (plain, commented) if entry.is_ours()]
        entries = entries or [commented if commented.path.exists() else plain]
        plugin = File("plugin", own / "plugins" / f"{NAME}.js", _plugin(offer))
        command = markdown_command(own / "commands")
        return [*skills(own / "skills"), *entries, plugin, command, *opencode_whatsapp.parts(own, offer)]

    def advice(self, offer: Offer) -> list[str]:
        if (offer.folder("XDG_CONFIG_HOME", ".config") / "opencode" / "node_modules").is_dir():
            return []
        return [
            "Start opencode once while online: it fetches a package of its own before it loads any plugin."
        ]


def _plugin(offer: Offer) -> str:
    settings = {
        "program": offer.program,
        "managed": MARKS,
        "teamTools": sessions.TEAM_TOOLS,
        "links": sessions.LINKS,
        "calls": sessions.CALLS,
        "ticket": sessions.TICKET,
    }
    source = Path(__file__).with_name("opencode_plugin.js").read_text(encoding="utf-8")
    return source.replace("SETTINGS = {}", f"SETTINGS = {json.dumps(settings)}", 1)
