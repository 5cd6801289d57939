"""Sending to a chat with `openclaw message send`."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.runtime.notices.chats import OWN_CHANNELS, chat_route
from delivery.runtime.notices.message import Message
from delivery.runtime.notices.sender import Route, Source
from delivery.runtime.notices.session_keys import Chat
from delivery.runtime.settings import Settings

_ITS_VARIABLES = re.compile(
    r"(?:OPENCLAW|NODE|NVM|VOLTA|FNM|MISE|ASDF"  # itself, and whatever finds Node for it
    r"|DISCORD|TELEGRAM|SLACK|MATRIX|MATTERMOST|MSTEAMS|GOOGLE_CHAT|SIGNAL|LINE|IRC|TWITCH|ZALO)_"
)
# OpenClaw acts on these even inside a code span: a written \n starts a line, and MEDIA: attaches a file.
_DIRECTIVES = re.compile(r"(?i)\\(?=n)|\[(?=\[)|media(?=:)")


class OpenClaw:
    def routes(self, source: Source, settings: Settings) -> list[Route]:
        route = chat_route(source, settings)
        return [route] if route and route.address["channel"] not in OWN_CHANNELS else []

    def variables(self, env: Mapping[str, str]) -> set[str]:
        home = Path(env.get("OPENCLAW_HOME") or env.get("HOME") or "/")
        folder = Path(env.get("OPENCLAW_STATE_DIR") or home / ".openclaw")
        named = []
        with suppress(OSError):  # its configuration may take a token from any variable
            text = Path(env.get("OPENCLAW_CONFIG_PATH") or folder / "openclaw.json").read_text(
                errors="replace"
            )
            named = re.findall(r"""(?:\$\{?|\bid["']?\s*:\s*["'])([A-Z_][A-Z\d_]*)""", text)
        return {*named, *filter(_ITS_VARIABLES.match, env)}

    def check(self, route: Route, env: Mapping[str, str]) -> None:
        _program(env)

    def send(self, route: Route, message: Message, settings: Settings, env: Mapping[str, str]) -> None:
        chat = Chat(**route.address)
        text = _DIRECTIVES.sub("\\g<0>\N{WORD JOINER}", message.as_markdown())
        options = {"channel": chat.channel, "target": chat.target, "account": chat.account}
        options |= {"thread-id": chat.thread, "message": text}
        argv = [_program(env), "message", "send", "--json"]
        for name, value in options.items():
            if value:  # one that starts with a dash, as a Telegram group does, must not pass for an option
                argv += [f"--{name}={value}"] if value.startswith("-") else [f"--{name}", value]
        argv += ["--silent"] * settings.notify_silent + ["--dry-run"] * settings.notify_dry_run
        code, printed = _run(argv, env, settings.notify_timeout_seconds)
        if code:
            how = f"was ended by signal {-code}" if code < 0 else f"exited with {code}"
            raise DeliveryError(f"openclaw {how}. {_complaint(printed)}")


def _program(env: Mapping[str, str]) -> str:
    if program := shutil.which("openclaw", path=env.get("PATH", os.defpath)):
        return program
    raise DeliveryError("openclaw is not on PATH.", "Run `npm install -g openclaw`, or use notify_urls.")


def _run(argv: list[str], env: Mapping[str, str], seconds: float) -> tuple[int, str]:
    with tempfile.TemporaryFile() as output:  # a pipe would stay open for as long as any child of its lives
        child = subprocess.Popen(
            argv,
            env=env,
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=lambda: signal.alarm(int(seconds) + 2),  # ends a hung one even if we are killed
        )
        try:
            child.wait()
        except BaseException:
            with suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
            raise
        output.seek(max(0, output.tell() - 65536))
        return child.returncode, output.read().decode(errors="replace")


def _complaint(printed: str) -> str:
    with suppress(ValueError, LookupError, TypeError):
        return str(json.JSONDecoder().raw_decode(printed, printed.index("{"))[0]["error"]["message"])
    return printed
