"""What keeps computer use in bounds: the sandbox, the stop, and a person's word on the real screen."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from delivery.toolbox.desktop import chords
from delivery.toolbox.desktop.caution import is_terminal
from tests.support.desktop import HARD, PYTHON, ROLE, agent_of, ended, form, own_screen, program, running
from tests.support.user import eventually

PROBE = """
exec > "$NOTES/probe" 2>&1
echo "$DISPLAY"; echo "key=$SHOP_API_KEY"; cat ~/diary; touch planted; ls ~/.openclaw/delivery/desktop
xrandr > /dev/null && echo with the cookie
XAUTHORITY=/dev/null xrandr > /dev/null && echo with no cookie
setsid sleep 600 &
"""


def server_of(user):
    (found,) = (each for each in psutil.Process().children() if ROLE in each.cmdline())
    return found


@pytest.mark.slow
def test_the_private_display_is_shut_to_others_confines_its_programs_and_obeys_the_stop(user):
    user.write({"diary": "dear diary"}, user.home)
    user.env["SHOP_API_KEY"] = "sk-live-4f9a1c7e2b8d"
    with agent_of(user) as agent, ThreadPoolExecutor() as pool:
        agent.launch_app(program=PYTHON, arguments=program(user, "form"))
        agent.launch_app(program="sh", arguments=["-c", PROBE], wait=0)
        eventually(lambda: "sleep" in [each.name() for each in server_of(user).children(recursive=True)])
        display, *seen = (user.notes / "probe").read_text().splitlines()
        assert {"key=", "with the cookie"} <= {*seen}
        assert not {"dear diary", "with no cookie"} & {*seen}
        assert not (user.repo / "planted").exists()

        # Sandboxes share the network, and so its ports and abstract sockets; they share no files.
        family, path = server_of(user).children(recursive=True), f"/tmp/.X11-unix/X{display[1:]}"
        assert {"Xvfb", "openbox", "dbus-daemon"} <= {each.name() for each in family}
        sockets = [found for each in family for found in each.net_connections("all") if found.laddr]
        assert {found.family for found in sockets} == {socket.AF_UNIX}
        assert {found.laddr for found in sockets if found.laddr.startswith("@")} == {f"@{path}"}
        assert not any(Path(found.laddr).exists() for found in sockets)
        with socket.socket(socket.AF_UNIX) as stranger, pytest.raises(ConnectionRefusedError):
            stranger.connect(f"\0{path}")

        agent.click_element(name="Notes")
        typing = pool.submit(agent.type, text="".join(map(chr, range(0x4E00, 0x4E00 + 10_000))), fails=True)
        eventually(lambda: form(user)["notes"])
        user.run("stop")
        typed = int(re.search(r"is stopped. The first (\d+) characters were typed", typing.result())[1])
        eventually(lambda: len(form(user)["notes"]) == typed)
        assert "is stopped" in agent.click_element(name="Save", fails=True)
        assert "is stopped" in agent.snapshot(fails=True)
        user.run("resume")
        agent.click_element(name="Save")
        form(user, saved=1)
        server_of(user).kill()
        ended(family)


@pytest.mark.slow
def test_with_no_sandbox_and_no_repository_the_stop_holds_and_nothing_outlives_the_server(user):
    user.configure(sandbox="off")
    with agent_of(user, cwd=user.notes) as agent:
        agent.launch_app(program="setsid", arguments=["--fork", "sleep", "600"], wait=0)
        eventually(lambda: "sleep" in [each.name() for each in server_of(user).children(recursive=True)])
        family = server_of(user).children(recursive=True)
        user.run("stop")
        assert f"{user.repo} is stopped" in agent.windows(fails=True)
        server_of(user).kill()
        ended(family)
    assert "launch_app" in user.run("desktop", "history", cwd=user.notes).stdout


@pytest.mark.slow
def test_on_the_real_screen_launching_risky_chords_and_terminals_wait_for_a_person(user):
    def request():
        (found,) = eventually(lambda: user.json("desktop", "approvals"))
        return found

    user.configure(desktop_screen="real", desktop_approval_seconds=40)
    with (
        own_screen(user),
        running(user, *program(user, "form-shell", "Shell", "XTerm")),
        agent_of(user) as agent,
        ThreadPoolExecutor() as pool,
    ):
        eventually(lambda: "'Shell'" in agent.windows())
        assert "real screen is ready" in agent.status()
        call = pool.submit(agent.type, text="reboot", fails=True)
        asked = request()
        assert asked["action"] == "type 'reboot' in 'Shell' ('XTerm')"
        assert "in use" in agent.press_keys(keys="enter", fails=True)
        assert "for people" in user.refused("desktop", "approve", asked["id"], env={"DELIVERY_MANAGED": "1"})
        user.run("desktop", "deny", asked["id"], "--reason", "Not there.")
        assert "denied it: Not there." in call.result()
        assert "No request" in user.refused("desktop", "approve", asked["id"])

        with running(user, *program(user, "form")):
            eventually(lambda: "'Sign up'" in agent.windows())
            agent.focus_window(window="Sign up")
            agent.type(text=HARD)
            agent.press_keys(keys="ctrl+a")
            call = pool.submit(agent.press_keys, keys="ctrl+d")
            asked = request()
            assert "deleted" not in form(user, name=HARD)
            user.run("desktop", "focus-window", "Shell")  # as they would, to answer
            user.run("desktop", "approve", asked["id"])
            call.result()
            form(user, deleted=True)
        assert "deleted" not in form(user, "form-shell", name="")

        script = f'{PROBE}\nexec "$@"'
        call = pool.submit(
            agent.launch_app, program="sh", arguments=["-c", script, "sh", PYTHON, *program(user, "plain")]
        )
        asked = request()
        assert not (user.notes / "probe").exists()
        user.run("desktop", "approve", asked["id"])
        assert "'Parcel'" in call.result()
        seen = (user.notes / "probe").read_text()
        assert "RandR extension missing" in seen, "an untrusted client gets none that could fake input"
        assert "Can't open display" in seen, "with no cookie, it would have been trusted"
        assert "Read-only file system" in seen
        assert "delivery/desktop': No such file" in seen, "the requests are out of its reach"

        # Unlike Tk, GTK answers pings, and the server drops an untrusted client's answer.
        call = pool.submit(agent.launch_app, program=PYTHON, arguments=program(user, "form-guest"), wait=120)
        user.run("desktop", "approve", request()["id"])
        call.result()
        agent.type(text=HARD)
        form(user, "form-guest", name=HARD)
        family = server_of(user).children(recursive=True)

        call = pool.submit(agent.open, target="README.md", fails=True)
        request()
        user.run("stop")
        assert "is stopped" in call.result()
        assert user.json("desktop", "approvals") == []
    ended(family)
    history = user.run("desktop", "history", "--limit", 1000).stdout
    assert all(
        words in history for words in ("was approved", "denied it: Not there", "open: failed. Everything")
    )


@pytest.mark.slow
def test_a_request_ends_when_nobody_answers_and_a_tracked_file_cannot_give_the_real_screen(user):
    user.configure(desktop_screen="real", desktop_approval_seconds=0.1)
    with agent_of(user) as agent:
        assert "Nobody answered" in agent.launch_app(program="true", fails=True)
    user.commit({".openclaw/delivery.conf": "desktop_screen=real\n"})
    assert "desktop_screen" in user.refused("desktop", "windows")


@pytest.mark.parametrize(
    "keys", ["alt+F4", "Control + Q", "ctrl+w", "shift+del", "delete", "win", "cmd+space", "alt+ctrl+t", "f2"]
)
def test_a_chord_that_may_quit_delete_or_launch_is_not_harmless_however_it_is_spelt(keys):
    assert not any(map(chords.is_harmless, chords.parse(keys)))


def test_moving_and_editing_are_harmless():
    assert all(map(chords.is_harmless, chords.parse("Return Page_Down shift+tab ctrl+a backspace ArrowUp")))


def test_terminals_are_known_by_name():
    assert all(
        map(
            is_terminal,
            ("XTerm", "Gnome-terminal", "iTerm2", "URxvt", "org.wezfurlong.wezterm", "st-256color"),
        )
    )
    assert not any(map(is_terminal, ("Firefox", "Postman", "Mattermost", "Gedit")))
