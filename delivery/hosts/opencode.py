"""OpenCode."""

from delivery.hosts.entries import ServerEntry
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
        return [*skills(own / "skills"), *(entries or [commented if commented.path.exists() else plain])]

    def advice(self, offer: Offer) -> list[str]:
        return []
