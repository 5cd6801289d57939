"""Which hosts there are."""

from delivery.agents.registry import canonical
from delivery.core.errors import UsageError
from delivery.hosts.claude import Claude
from delivery.hosts.codex import Codex
from delivery.hosts.gemini import Gemini
from delivery.hosts.host import Host
from delivery.hosts.openclaw import OpenClaw
from delivery.hosts.opencode import OpenCode

HOSTS: tuple[Host, ...] = (OpenClaw(), Claude(), Codex(), OpenCode(), Gemini())


def load(name: str) -> Host:
    """A host that is also an agent answers to its driver's names too."""
    for host in HOSTS:
        if canonical(host.program) == canonical(name):
            return host
    choices = ", ".join(host.program for host in HOSTS)
    raise UsageError(f"There is no host named {name!r}.", f"Choose from {choices}.")
