"""OpenClaw. Its own commands drop the comments in its settings and replace a linked file, so we edit it."""

import json
import os
from pathlib import Path

from delivery.hosts.document import Document
from delivery.hosts.entries import ListItem, ServerEntry, Setting
from delivery.hosts.folders import Folder, files_in, skills
from delivery.hosts.host import NAME, STARTUP_SECONDS, Offer, Part

_PLUGIN = Path(__file__).with_name("openclaw_plugin")
_SWITCHES = {
    "text": "/delivery and /coding may be ignored when typed",
    "native": "the chat's menu won't offer /delivery and /coding",
    "nativeSkills": "the chat's menu won't offer /delivery and /coding",
}


class OpenClaw:
    program = "openclaw"

    def parts(self, offer: Offer) -> list[Part]:
        file, command = _settings_file(offer), list(offer.command)
        if offer.search_path:  # the gateway is a service
            command += ["--path", os.pathsep.join(offer.search_path)]
        entry = ServerEntry(
            file,
            ("mcp", "servers", NAME),
            exactly={"command": command[0], "args": command[1:]},
            at_least={
                "connectionTimeoutMs": STARTUP_SECONDS * 1000,
                "requestTimeoutMs": offer.timeout_seconds * 1000,
            },
        )
        files = files_in(_PLUGIN)
        names = json.loads(files["openclaw.plugin.json"])["contracts"]["tools"]
        tools = [tool for tool in offer.tools if tool["name"] in names]
        files["tools.json"] = json.dumps({"command": command, "tools": tools}, indent=2).encode()
        plugin = Folder("plugin", _plugin_folder(offer), files)
        return [*skills(_state(offer) / "skills"), entry, plugin, *_switch_on(offer)]

    def advice(self, offer: Offer) -> list[str]:
        settings, advice = Document(_settings_file(offer)), []
        channels = settings.get(("channels",))
        places = [(), *(("channels", name) for name in (channels if isinstance(channels, dict) else ()))]
        for place in places:
            for switch, effect in _SWITCHES.items():
                if settings.get(keys := (*place, "commands", switch)) is False:
                    advice.append(
                        f"{'.'.join(keys)} is false, so {effect}. Set it to true in {settings.path}."
                    )
        if not _loading(offer).is_ours() or settings.get(("plugins", "entries", NAME, "enabled")) is False:
            advice.append(
                "The plugin is off. It adds the tools claude_plan, claude_exec and claude_teams, and runs inside"
                f" the gateway. Read it in {_plugin_folder(offer)}; to accept that, run"
                " `delivery install openclaw --accept-capabilities`."
            )
        elif settings.get(("plugins", "enabled")) is False:
            advice.append(f"plugins.enabled is false, so no plugin loads. Set it to true in {settings.path}.")
        return advice


def _switch_on(offer: Offer) -> list[Part]:
    """The settings that load the plugin. Without the user's word, only those that are there already."""
    file = _settings_file(offer)
    enabled = Setting(
        "plugin switch", file, ("plugins", "entries", NAME, "enabled"), True, repair=offer.accepted
    )
    parts: list[Part] = [_loading(offer), enabled]
    allowed = Document(file).get(("plugins", "allow"))
    # An empty list allows every plugin, so we neither begin one nor empty one.
    if isinstance(allowed, list) and any(name != NAME for name in allowed):
        parts.append(ListItem("plugin allowance", file, ("plugins", "allow"), NAME))
    return [part for part in parts if offer.accepted or part.is_ours()]


def _loading(offer: Offer) -> ListItem:
    return ListItem(
        "plugin path", _settings_file(offer), ("plugins", "load", "paths"), str(_plugin_folder(offer))
    )


def _state(offer: Offer) -> Path:
    if offer.env.get("OPENCLAW_STATE_DIR"):
        return offer.folder("OPENCLAW_STATE_DIR")
    return offer.folder("OPENCLAW_HOME") / ".openclaw"


def _settings_file(offer: Offer) -> Path:
    if offer.env.get("OPENCLAW_CONFIG_PATH"):
        return offer.folder("OPENCLAW_CONFIG_PATH")
    return _state(offer) / "openclaw.json"


def _plugin_folder(offer: Offer) -> Path:
    return _state(offer) / "delivery-plugin"  # not in extensions/, from where it would load unasked
