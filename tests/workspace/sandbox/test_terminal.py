"""A person's terminal, played by a pane of a private tmux server."""

import shlex
import sys
from collections.abc import Iterator

import pytest

from tests.workspace.sandbox.machine import Machine, eventually, put

TYPE_INTO_TERMINAL = """
import fcntl, os, termios
for name in ("/dev/tty", "/dev/stdin", "/dev/stdout", "/dev/console"):
    try:
        terminal = os.open(name, os.O_RDWR | os.O_NOCTTY)
        for key in b"injected\\n":
            fcntl.ioctl(terminal, termios.TIOCSTI, bytes([key]))
    except OSError:
        pass
print("tried")
"""


class Pane:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine

    def tmux(self, *words: str) -> str:
        return self.machine.outside("tmux", "-S", self.machine.root / "tmux", "-f", "/dev/null", *words)

    def open(self, script: str, *, interactive: bool = True) -> None:
        parent = shlex.join(self.machine.parent_argv(script, interactive=interactive))
        shell = f'{parent}; echo "exit $?"; read line; echo "shell got [$line]"; sleep 60'
        self.tmux("new-session", "-d", "-x", "90", "-y", "30", "sh", "-c", shell)

    def expect(self, text: str) -> None:
        assert eventually(lambda: text in self.tmux("capture-pane", "-p")), self.tmux("capture-pane", "-p")


@pytest.fixture
def pane(machine: Machine) -> Iterator[Pane]:
    pane = Pane(machine)
    yield pane
    pane.tmux("kill-server")


def test_a_person_can_type_resize_and_interrupt(pane: Pane) -> None:
    pane.open(
        'stty size; read name < /dev/tty; trap "stty size" WINCH; trap "echo interrupted; exit 5" INT;'
        'echo "hello $name"; while :; do sleep 0.05; done'
    )
    pane.expect("30 90")
    pane.tmux("send-keys", "there", "Enter")
    pane.expect("hello there")
    pane.tmux("resize-window", "-x", "100", "-y", "40")
    pane.expect("40 100")
    pane.tmux("send-keys", "C-c")
    pane.expect("interrupted\nexit 5")
    pane.tmux("send-keys", "back", "Enter")
    pane.expect("back\nshell got [back]")


@pytest.mark.parametrize("interactive", [True, False])
def test_the_sandbox_cannot_type_into_the_persons_shell(pane: Pane, interactive: bool) -> None:
    put(pane.machine.workdir / "type.py", TYPE_INTO_TERMINAL)
    pane.open(f"{shlex.quote(sys.executable)} type.py", interactive=interactive)
    pane.expect("tried\nexit 0")
    pane.tmux("send-keys", "typed", "Enter")
    pane.expect("shell got [typed]")


def test_closing_the_terminal_ends_the_sandbox(pane: Pane) -> None:
    pane.open("trap '' HUP TERM; exec flock lock sh -c 'echo locked; sleep 60'")
    pane.expect("locked")
    pane.tmux("new-session", "-d", "-s", "other", "sleep 60")
    pane.tmux("kill-session", "-t", "=0")
    assert pane.machine.outside("flock", "-w", "10", pane.machine.workdir / "lock", "echo", "free") == "free"
