"""Outside MCP servers that are programs on this machine. Each is started confined."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

import anyio
from mcp.client import Transport
from mcp.client.stdio import StdioServerParameters, stdio_client

from delivery.evidence.masking import secret_values
from delivery.toolbox import catalogue
from delivery.toolbox.catalogue import Server
from delivery.toolbox.outside import MissingError, Outside
from delivery.toolbox.workplace import Workplace
from delivery.workspace.packages import install_advice


def without_secrets(place: Workplace, keys: frozenset[str]) -> dict[str, str]:
    """What a helper program gets of the environment. `sandbox_allow_env` names the exceptions."""
    return {
        name: value
        for name, value in place.env.items()
        if name in place.access.env or not (name in keys or value.strip() in secret_values({name: value}))
    }


class Program(Outside):
    mode = "legacy"  # some servers exit at a request that comes before the handshake

    def __init__(self, server: Server, place: Workplace, keys: frozenset[str], *, writes: bool) -> None:
        super().__init__(server, place.env)
        self._place, self._common, self._writes = place, without_secrets(place, keys), writes
        self._errors = b""

    async def transport(self, stack: AsyncExitStack) -> Transport:
        place, self._errors = self._place, b""
        own = self.filled(self.server.env)
        argv, env = [self._in_home(word) for word in self.server.command], self._common | own
        if "/" not in argv[0] and not shutil.which(argv[0], path=env.get("PATH")):
            advice = f"{install_advice('npm')}." if argv[0] == "npx" else "Install it, or correct team.toml."
            raise MissingError(f"{argv[0]} is not installed.", advice)
        if self.server.keys:
            command, folder = stack.enter_context(place.apart(argv, env, list(own)))
        else:
            launched = place.launch(argv, env, user_command=argv, read_only=not self._writes)
            # It may walk a large folder, which must not hold up the other servers.
            command, folder = await anyio.to_thread.run_sync(stack.enter_context, launched), place.workdir
        # Never named, so that a key which the server prints is in no file that anyone can open.
        log = stack.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        stack.callback(self._keep_end, log.fileno())
        parameters = StdioServerParameters(
            command=command.argv[0], args=list(command.argv[1:]), env=dict(command.env), cwd=folder
        )
        return stdio_client(parameters, errlog=log)

    def last_words(self) -> str:
        lines = self._hidden(self._errors.decode(errors="replace")).strip().splitlines()
        return " ".join(lines[-4:])[-600:]

    def _keep_end(self, log: int) -> None:
        self._errors = os.pread(log, 8000, max(0, os.fstat(log).st_size - 8000))

    def _in_home(self, word: str) -> str:
        return str(Path(self.env.get("HOME") or Path.home(), word[2:])) if word.startswith("~/") else word


class Playwright(Program):
    """With the browser that the machine has, and its snapshots kept out of the repository."""

    def __init__(self, server: Server, place: Workplace, keys: frozenset[str], *, writes: bool) -> None:
        self._output = f"/tmp/playwright-{secrets.token_hex(8)}"
        env = {**self._settings(place.env, confined=place.access.enabled), **server.env}
        command, usual = server.command, catalogue.SERVERS[catalogue.PLAYWRIGHT].command
        if command == usual and shutil.which("playwright-mcp", path=place.env.get("PATH")):
            command = ("playwright-mcp", *usual[3:])
        super().__init__(replace(server, command=command, env=env), place, keys, writes=writes)

    async def transport(self, stack: AsyncExitStack) -> Transport:
        stack.callback(shutil.rmtree, self._output, ignore_errors=True)  # it is ours with sandbox=off
        return await super().transport(stack)

    def _settings(self, env: Mapping[str, str], *, confined: bool) -> dict[str, str]:
        found = (shutil.which(name, path=env.get("PATH")) for name in catalogue.BROWSERS)
        settings = {"OUTPUT_DIR": self._output, "EXECUTABLE_PATH": next(filter(None, found), "")}
        if confined or os.geteuid() == 0:  # Chromium's own sandbox starts neither inside ours nor as root
            settings["SANDBOX"] = "false"
        named = {f"PLAYWRIGHT_MCP_{name}": value for name, value in settings.items() if value}
        return {name: value for name, value in named.items() if name not in env}
