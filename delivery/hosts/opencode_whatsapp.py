"""The slash commands that bind an OpenCode conversation to WhatsApp, and the plugin that carries them out."""

import json
from pathlib import Path

from delivery.core.managed import MARKS
from delivery.hosts.files import File
from delivery.hosts.host import NAME, Offer, Part

_PREFIX = "claw-whatsapp-"
# The words after `delivery whatsapp`, and what the menu says.
_COMMANDS = {
    "accounts": ("status", "List the WhatsApp accounts"),
    "add-account": ("add", "Add a WhatsApp account: NAME"),
    "login": ("login --no-wait", "Log a WhatsApp account in by QR code: [NAME]"),
    "pair-user": ("pair", "Let a new WhatsApp sender pair by QR code: [NAME]"),
    "bind-account": ("receive-on", "Receive an account's messages in this conversation: [NAME]"),
    "unbind-account": ("receive-off", "Stop receiving WhatsApp messages in this conversation: [NAME]"),
}
# The plugin replaces this, so a model reads it only where the plugin is not loaded.
_UNHANDLED = "Call no tool. Tell the user to run `delivery install opencode` and to restart OpenCode.\n"


def parts(own: Path, offer: Offer) -> list[Part]:
    settings = {
        "program": offer.program,
        "managed": MARKS,
        "commands": {_PREFIX + name: words.split() for name, (words, _) in _COMMANDS.items()},
    }
    source = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    plugin = source.replace("SETTINGS = {}", f"SETTINGS = {json.dumps(settings)}", 1)
    return [
        File("WhatsApp plugin", own / "plugins" / f"{NAME}-whatsapp.js", plugin),
        *(
            File(
                f"command /{_PREFIX}{name}",
                own / "commands" / f"{_PREFIX}{name}.md",
                f"---\ndescription: {json.dumps(summary)}\n---\n{_UNHANDLED}",
            )
            for name, (_, summary) in _COMMANDS.items()
        ),
    ]
