"""The tmux session of an attempt. Every target is exact: a bare name would also match by prefix."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import libtmux
from libtmux.common import tmux_cmd

from delivery.core.errors import DeliveryError, UnavailableError
from delivery.workspace.packages import install_advice

_NO_SESSION = ("can't find session", "no server running", "No such file", "Connection refused", "no current")


def find_program(env: Mapping[str, str]) -> str:
    program = shutil.which("tmux", path=env.get("PATH"))
    if not program:
        raise DeliveryError("tmux is not installed.", f"{install_advice('tmux')}.")
    return program


def socket_for(env: Mapping[str, str], uid: int) -> str:
    """The server that `tmux` would use in this environment, so that cron and a terminal agree on it."""
    inside = env.get("TMUX", "").rsplit(",", 2)[0]
    return inside or str(Path(env.get("TMUX_TMPDIR") or "/tmp").resolve() / f"tmux-{uid}" / "default")


class Session:
    def __init__(self, name: str, socket: str, env: Mapping[str, str]) -> None:
        self.name = name
        self._socket = socket
        self._program = find_program(env)

    def start(self, argv: Sequence[str]) -> None:
        """Run the command in the session: in a new window if there is one, so that viewers stay attached."""
        Path(self._socket).parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # a reboot clears /tmp
        # Set in the same call, before the user's own settings can end the session or keep a dead pane.
        setting = (";", "set-option", "-t", f"={self.name}:")
        options = (*setting, "destroy-unattached", "off", *setting, "remain-on-exit", "off")
        for _ in range(3):  # the session, or the whole server, may be just ending
            reply = self._call("new-session", "-d", "-s", self.name, "-c", "/", "--", *argv, *options)
            if reply.returncode and "duplicate session" in " ".join(reply.stderr):
                reply = self._call("new-window", "-t", f"={self.name}:", "-c", "/", "--", *argv, *options)
            if not reply.returncode:
                return
        cause = f"tmux could not start a session: {' '.join(reply.stderr)}."
        if "too long" in cause:
            raise DeliveryError(cause, "Set TMUX_TMPDIR to a shorter path.")
        raise UnavailableError(cause)

    def exists(self) -> bool | None:
        """None where tmux could not say."""
        reply = self._call("has-session", "-t", f"={self.name}")
        if not reply.returncode:
            return True
        return False if any(sign in " ".join(reply.stderr) for sign in _NO_SESSION) else None

    def kill(self) -> None:
        self._call("kill-session", "-t", f"={self.name}")

    def attach_command(self, env: Mapping[str, str]) -> list[str]:
        inside = env.get("TMUX", "").rsplit(",", 2)[0] == self._socket
        verb = "switch-client" if inside else "attach-session"
        return [self._program, "-S", self._socket, verb, "-t", f"={self.name}"]

    def _call(self, *args: str) -> tmux_cmd:
        return libtmux.Server(socket_path=self._socket, tmux_bin=self._program).cmd(*args)
