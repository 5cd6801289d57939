"""Setting up and running the OpenClaw that install.sh here installs."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager

from delivery.workspace import processes
from tests.support.openclaw import telegram
from tests.support.real_agents import KEY, tools_folder
from tests.support.user import eventually

PROGRAM = tools_folder() / "openclaw/node_modules/.bin/openclaw"
NODE = tools_folder() / "node/bin"
QUIET = {
    "DO_NOT_TRACK": "1",
    "OPENCLAW_DISABLE_BONJOUR": "1",
    "OPENCLAW_NO_AUTO_UPDATE": "1",
    "OPENCLAW_NO_RESPAWN": "1",
    "NODE_COMPILE_CACHE": str(tools_folder() / "openclaw/compile-cache"),
}


class Gateway:
    def __init__(self, home, chat, model_url):
        assert PROGRAM.exists(), f"{PROGRAM} is missing; tests/run installs it."
        self.settings, self.log, self._chat = home / ".openclaw/openclaw.json", home / "gateway.log", chat
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        model = {"id": "model", "name": "Scripted", "contextWindow": 200_000, "maxTokens": 4096}
        provider = {
            "baseUrl": f"{model_url}/v1",
            "apiKey": KEY,
            "api": "openai-completions",
            "models": [model],
        }
        bot = {"botToken": telegram.TOKEN, "apiRoot": chat.url, "streaming": {"mode": "off"}}
        settings = {
            "gateway": {
                "mode": "local",
                "bind": "loopback",
                "port": port,
                "auth": {"mode": "token", "token": "dummy-gateway-token"},
                "controlUi": {"enabled": False},
            },
            "update": {"checkOnStart": False},
            "logging": {"file": str(home / "openclaw.log")},
            "models": {"mode": "replace", "providers": {"scripted": provider}},
            "agents": {
                "defaults": {"model": "scripted/model", "skipBootstrap": True, "heartbeat": {"every": "0m"}}
            },
            "channels": {"telegram": {**bot, "dmPolicy": "allowlist", "allowFrom": [str(telegram.PERSON)]}},
            "plugins": {"allow": ["telegram"], "slots": {"memory": "none"}},
        }
        # Until onboarding has made this folder, Telegram's menu has no skills.
        (home / ".openclaw/workspace").mkdir(parents=True)
        self.settings.write_text(json.dumps(settings, indent=2))

    @contextmanager
    def running(self, env):
        """As a service runs it: from /, with little on PATH."""
        env = {**env, **QUIET, "PATH": os.pathsep.join([str(NODE), "/usr/bin", "/bin"])}
        with self.log.open("wb") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            gateway = subprocess.Popen([PROGRAM, "gateway", "run"], env=env, cwd="/", **streams)
        try:
            self.until(lambda: self._chat.polled or gateway.poll() is not None)
            assert gateway.poll() is None, self.log.read_text()
            yield
        finally:
            processes.end(processes.birth_of(gateway.pid))
            gateway.wait()

    def until(self, probe):
        return eventually(probe, lambda: f"the gateway:\n{self.log.read_text()}\n{self._chat.sent}", 150)
