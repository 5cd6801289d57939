"""The chat that an OpenClaw session key names, where it names one beyond doubt."""

import re
from dataclasses import dataclass

_KEY = re.compile(
    r"agent:[^:]+:(?P<channel>[a-z]+)(?::(?P<account>[\w-]+))??:(?P<kind>direct|dm|group|channel)"
    r":(?P<peer>[^:]+)(?::(?:thread|topic):(?:-?\d+:)?(?P<thread>[\w.-]+))?",
    re.ASCII,
)
# Channel -> what its ids look like, and how a person and a room are written as targets. Keys are in lower
# case, which spoils the ids of other channels; and a peer may be a name that stands for several accounts.
_CHANNELS = {
    "discord": (r"\d+", "user:", "channel:"),
    "slack": (r"(?i:[cdguw](?=.*\d)[a-z\d]+)", "user:", "channel:"),
    "telegram": (r"-?\d+", "", ""),
    "whatsapp": (r"\+\d+|[\d-]+@(?:g\.us|s\.whatsapp\.net|newsletter)", "", ""),
    "signal": (r"\+\d+", "", ""),
}
_WHATSAPP_ACCOUNT = "whatsapp-account-"


@dataclass(frozen=True)
class Chat:
    channel: str
    target: str
    account: str = ""
    thread: str = ""


def chat_of(key: str | None) -> Chat | None:
    found = _KEY.fullmatch((key or "").strip())
    if not found or found["channel"] not in _CHANNELS:
        return None
    channel, peer = found["channel"], found["peer"]
    account, thread = found["account"] or "", found["thread"] or ""
    shape, person, room = _CHANNELS[channel]
    if not re.fullmatch(shape, peer, re.ASCII):
        return None
    if channel == "discord" and thread:  # there a thread is a channel of its own
        return Chat(channel, room + thread, account)
    if thread.startswith(_WHATSAPP_ACCOUNT):
        account, thread = thread.removeprefix(_WHATSAPP_ACCOUNT), ""
    prefix = person if found["kind"] in ("direct", "dm") else room
    return Chat(channel, prefix + (peer.upper() if channel == "slack" else peer), account, thread)
