"""How large anything from outside may be. The manual's table is made from `ALL`."""

from typing import NamedTuple

from delivery.core.errors import DeliveryError

_MB = 1 << 20


class Limit(NamedTuple):
    most: int  # bytes
    covers: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.most // _MB:,} MB"

    def require(self, size: int, what: str) -> None:
        """`what` is the subject of a sentence."""
        if size > self.most:
            raise DeliveryError(f"{what} is over {self}.", self.fix)


TEXT = Limit(2 * _MB, "A prompt or a message", "Put the bulk in a file in the repository, and name it.")
PLAN = Limit(8 * _MB, "A plan, with its prompt files", "Split it.")
SETTINGS = Limit(_MB, "`delivery.conf`, `team.toml` or `.worktreeinclude`", "Shorten it.")
HOST_SETTINGS = Limit(64 * _MB, "A host's settings file, for `delivery install`", "Shorten it.")
UPLOAD = Limit(
    20 * _MB, "The attachments of a message in the console", "Put the files in the project, and name them."
)
# Room for an upload in base64, or for a text with every character escaped.
REQUEST = Limit(30 * _MB, "One request to the console or the MCP server", "Send less at once.")
LOG = Limit(1024 * _MB, "A log given to `delivery evidence`", "Give its end, as with `tail -c 100M`.")
ALL = (TEXT, PLAN, SETTINGS, HOST_SETTINGS, UPLOAD, REQUEST, LOG)

# Output is never refused. A log keeps its start, and past that the end of each step.
LOG_HEAD = Limit(50 * _MB, "The start of each log of an attempt, or of a direct run's turn")
LOG_TAIL = Limit(5 * _MB, "Past that, the end of each step: set-up, agent, hook, check")
KEPT = (LOG_HEAD, LOG_TAIL)

LONGEST_STREAMED = _MB  # characters of a message that comes in pieces; the rest counts as the next message
