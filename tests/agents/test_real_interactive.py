"""A person who takes over sees the agent's conversation, and what they add to it is kept."""

import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from delivery.workspace.sandbox.policy import Command
from tests.agents.rig import Rig
from tests.support.model_server import Say, steps

pytestmark = [pytest.mark.agents, pytest.mark.slow]

Tmux = Callable[..., str]


@contextmanager
def terminal(command: Command, workdir: Path) -> Iterator[Tmux]:
    # Not in tmp_path, whose length can exceed a socket's limit.
    with tempfile.TemporaryDirectory() as folder:

        def tmux(*words: str) -> str:
            argv = ("tmux", "-S", f"{folder}/tmux", "-f", "/dev/null", *words)
            done = subprocess.run(
                argv, env=command.env, cwd=workdir, check=True, capture_output=True, text=True
            )
            return done.stdout

        script = Path(folder, "start")
        script.write_text(f"{shlex.join(command.argv)}; echo Exited with $?; sleep 100")
        tmux("new-session", "-d", "-x", "140", "-y", "50", "/bin/sh", str(script))
        try:
            yield tmux
        finally:
            tmux("kill-server")


def wait_to_see(tmux: Tmux, text: str, *, typing: bool = False) -> None:
    """With `typing`, the text is typed until it shows: the history is drawn before the keyboard is read."""
    deadline = time.monotonic() + 40
    while text not in (screen := tmux("capture-pane", "-p")):
        assert time.monotonic() < deadline, screen
        assert "Exited with" not in screen, screen
        if typing:
            tmux("send-keys", "-l", text)
        elif "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT} No, exit" in screen:
            tmux("send-keys", "Down")
        elif "Yes, I trust" in screen or "Trust and continue" in screen:
            tmux("send-keys", "Enter")
        time.sleep(0.5)


def test_the_interactive_view_continues_the_right_conversation(rig: Rig) -> None:
    rig.server.script = steps(Say("The word is quince."))
    conversation = rig.run(rig.turn()).conversation
    rig.server.script = steps(Say("This is a later conversation."))
    rig.run(rig.turn())
    rig.server.script = steps(Say("Now it is medlar."))
    turn = rig.turn(conversation=conversation)

    launch = rig.driver.interactive(turn)
    with rig.command(turn, launch, interactive=True) as command, terminal(command, turn.workdir) as tmux:
        wait_to_see(tmux, "The word is quince.")
        wait_to_see(tmux, "Choose another", typing=True)
        time.sleep(0.5)  # an Enter straight after the text counts as part of a paste
        tmux("send-keys", "Enter")
        wait_to_see(tmux, "Now it is medlar.")
        time.sleep(0.5)
    rig.run(rig.turn("Carry on.", conversation=conversation))

    assert "Carry on." in rig.server.requests[-1].prompt
    assert "Choose another" in rig.server.requests[-1].text
    assert "a later conversation" not in rig.server.requests[-1].text
