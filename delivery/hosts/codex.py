"""Codex."""

from delivery.core.managed import MARKS
from delivery.hosts.entries import ServerEntry
from delivery.hosts.folders import skills
from delivery.hosts.host import NAME, STARTUP_SECONDS, Offer, Part


class Codex:
    program = "codex"

    def parts(self, offer: Offer) -> list[Part]:
        own = offer.folder("CODEX_HOME", ".codex")
        entry = ServerEntry(
            own / "config.toml",
            ("mcp_servers", NAME),
            exactly={"command": offer.command[0], "args": list(offer.command[1:])},
            at_least={
                "startup_timeout_sec": STARTUP_SECONDS,
                "tool_timeout_sec": offer.timeout_seconds,
                # A server gets almost no variable unless it is named.
                "env_vars": [*offer.variables, *MARKS, "DELIVERY_PIN"],
            },
        )
        return [*skills(own / "skills"), entry]

    def advice(self, offer: Offer) -> list[str]:
        return []
