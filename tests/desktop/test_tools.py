"""The sixteen tools, on a private display with real programs."""

import base64
import io

import psutil
import pytest
from PIL import Image

from tests.support.desktop import HARD, PYTHON, TEAM, agent_of, centre, form, program
from tests.support.toolbox.host import as_role
from tests.support.user import eventually

pytestmark = pytest.mark.slow

NAMES = """status snapshot mouse_move click drag scroll type press_keys launch_app open windows focus_window ui_tree
find_element click_element type_into_element""".split()  # noqa: SIM905
# More characters than there are keys to lend, all of ASCII, a combining mark and a joined emoji.
LONG = "".join(map(chr, (*range(0x4E00, 0x4E80), *range(32, 127)))) + "\n\tÉße\u0301 👩\u200d🔬" + "\n" * 30
KEY = "sk-live-4f9a1c7e2b8d"


def test_an_agent_works_a_gtk_form_with_every_tool_and_each_action_is_in_the_history(user):
    user.env["SHOP_API_KEY"] = KEY
    with agent_of(user) as agent:
        assert {name for name in agent.host.names() if "desktop" in name} == {
            f"claw_desktop_{n}" for n in NAMES
        }
        assert agent.status() == "The private screen is ready: 1280x800."
        assert "'Sign up'" in agent.launch_app(program=PYTHON, arguments=program(user, "form"))

        agent.type(text=HARD)
        form(user, name=HARD)
        agent.press_keys(keys="Control+A BackSpace")
        agent.type(text=KEY)
        form(user, name=KEY)
        agent.type_into_element(name="city", text=HARD)
        agent.type_into_element(name="Password", text="open sesame")
        agent.press_keys(keys="end")
        agent.type(text=" twice")
        form(user, city=HARD, password="open sesame twice")

        notes = centre(agent.find_element(name="Notes"))
        agent.click(**notes)
        agent.type(text=LONG)
        form(user, notes=LONG)
        eventually(lambda: form(user).get("scrolled"))
        agent.scroll(direction="up", amount=40, **notes)
        form(user, scrolled=0)

        slider = centre(agent.find_element(role="slider"))
        (manager,) = (each for each in psutil.Process().children(recursive=True) if each.name() == "openbox")
        manager.suspend()  # as on a busy machine: the pointer is frozen until it passes the press on
        agent.drag(**slider, to_x=slider["x"] + 300, to_y=slider["y"])
        manager.resume()
        eventually(lambda: form(user).get("volume", 0) > 55)  # a click there gives 50
        agent.mouse_move(**centre(agent.find_element(name="save", role="button")))
        form(user, hovered=True)
        agent.click_element(name="Send me news")
        agent.click_element(name="Save")
        form(user, news=True, saved=1)
        tree = agent.ui_tree()
        assert f"= '{HARD}'" in tree
        assert "checked" in next(line for line in tree.splitlines() if "Send me news" in line)
        assert not any(secret in tree for secret in ("sesame", KEY))

        text, picture = agent.host.result("claw_desktop_snapshot", ocr=True).content
        assert Image.open(io.BytesIO(base64.b64decode(picture.data))).size == (1280, 800)
        agent.click(**centre(next(line for line in text.text.splitlines() if line.startswith("Save "))))
        form(user, saved=2)

        agent.launch_app(program=PYTHON, arguments=program(user, "form-2", "Second é"))
        assert ["active" in line for line in agent.windows().splitlines()[3:-1]] == [True, False]
        assert "2 match" in agent.click_element(name="Save", fails=True)
        agent.click_element(name="Save", window="second é")
        agent.focus_window(window="Sign up")
        agent.press_keys(keys="ctrl+d")
        assert form(user, deleted=True)["saved"] == 2
        assert "deleted" not in form(user, "form-2", saved=1)

        refusals = {
            "is disabled": agent.click_element(name="Erase", window="Sign", fails=True),
            "off the screen": agent.click(x=1280, y=0, fails=True),
            "not a key chord": agent.press_keys(keys="ctrl+hello", fails=True),
            "not a character to type": agent.type(text="a\x1b", fails=True),
            "at most 10000": agent.type(text="a" * 10_001, fails=True),
            "No window matches": agent.focus_window(window="Nowhere", fails=True),
            "No such file": agent.launch_app(program="no such program", fails=True),
            "code 3. It said: 'why'": agent.launch_app(
                program="sh", arguments=["-c", "echo why; exit 3"], fails=True
            ),
            "There is no file": agent.open(target="--version", fails=True),
            "has a pull request": agent.snapshot(save_as="form", fails=True),
        }
        assert [said for words, said in refusals.items() if words not in said] == []

        user.write(
            {"page.html": "<title>Order</title><meta charset=utf-8><label>Item <input value=old></label>"}
        )
        agent.open(target="page.html", wait=120)
        eventually(lambda: "'Order" in agent.windows() and "'Item" in agent.ui_tree(window="Order"))
        agent.type_into_element(name="Item", text=HARD, window="Order")
        eventually(lambda: f"= '{HARD}'" in agent.find_element(name="Item", window="Order"))

    history = [event["message"] for event in user.json("desktop", "history", "--limit", 1000)]
    assert {message.split()[0] for message in history} >= {*NAMES} - {"status"}
    assert {f"type: '{HARD}'", "type: '***'", "type characters=6"} <= {*history}
    assert not any(secret in "".join(history) for secret in ("sesame", "twice", KEY))


def test_a_program_gets_what_its_fields_show_and_a_scrolled_list_keeps_its_elements(user):
    with agent_of(user) as agent:
        assert "No window is open" in agent.type(text="lost", fails=True)
        agent.launch_app(program=PYTHON, arguments=program(user, "order"), wait=120)
        assert "Filled in" in agent.type_into_element(name="Quantity", text="5")
        agent.type_into_element(name="Coupon", text="SPRING")
        agent.click_element(name="Send", role="pushbutton")
        form(user, "order", quantity=5, coupon="SPRING")
        assert "Look to see" in agent.type_into_element(name="Quantity", text="500")
        assert "takes no text" in agent.type_into_element(name="Code", text="x", fails=True)

        agent.scroll(direction="down", amount=60, **centre(agent.find_element(name="Row 1")))
        eventually(lambda: "\n  push button 'Row 29'" in agent.ui_tree())
        agent.click_element(name="Row 29")
        form(user, "order", button="Row 29", quantity=99)


def test_a_person_has_the_same_operations_and_ocr_serves_a_program_with_no_elements(user):
    def desktop(*words, **options):
        return user.run("desktop", *words, **options).stdout

    try:
        assert "'Parcel'" in desktop("launch-app", PYTHON, *program(user, "plain"))
        assert "read by OCR" in desktop("ui-tree", "--window", "Parcel")
        desktop("type-into-element", "Street", "--file", "-", "--window", "Parcel", stdin=HARD)
        desktop("click-element", "post parcel", "--window", "Parcel")
        assert (
            eventually(lambda: (file := user.notes / "plain").exists() and file.read_text()) == f"old|{HARD}"
        )
        shot = user.json("desktop", "snapshot", user.notes / "shot.png", "--window", "Parcel")
        assert Image.open(shot["file"]).size == tuple(shot["box"][2:])
        assert "left" in user.refused("desktop", "click", 1, 1, "--button", "thumb", code=2)
    finally:
        assert "is closed" in desktop("close")
    eventually(lambda: "No private display" in desktop("close"))


def test_without_the_extra_the_tools_are_listed_for_their_role_alone_and_say_what_is_missing(user):
    user.write(
        {"site/sitecustomize.py": "import sys; sys.modules.update(pyautogui=None, PIL=None)"}, user.notes
    )
    user.env |= {"PYTHONPATH": str(user.notes / "site"), "PATH": user.path_with_only("git", "tmux")}
    with agent_of(user) as agent:
        assert sum("desktop" in name for name in agent.host.names()) == 16
        assert all(words in agent.status() for words in ("'.[desktop]'", "install xvfb", "install tesseract"))
        assert "'.[desktop]'" in agent.snapshot(fails=True)
        assert agent.host.status()["desktop"]["state"] == "missing"
    with as_role(user, "frontend-agent", TEAM) as host:
        assert "has no tool" in host.refused("claw_desktop_snapshot")
    assert "DISPLAY is not set" in user.refused("desktop", "status", "--screen", "real")
    assert "Wayland" in user.refused("desktop", "status", "--screen", "real", env={"WAYLAND_DISPLAY": "none"})
