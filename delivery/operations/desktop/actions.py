"""The sixteen operations. A method's name, docstring and annotations are its tool's."""

import base64
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

from pydantic import Field

from delivery.core.errors import DeliveryError, UsageError
from delivery.operations.desktop import results
from delivery.operations.desktop.results import Result
from delivery.runtime.desktop import places
from delivery.runtime.desktop.oversight import Action, Oversight
from delivery.toolbox.desktop import chords
from delivery.toolbox.desktop.link import HeldError
from delivery.toolbox.desktop.screen import Screen

X = Annotated[int, "Pixels from the screen's left edge"]
Y = Annotated[int, "Pixels from the screen's top edge"]
Button = Annotated[Literal["left", "middle", "right"], "The mouse button"]
Text = Annotated[str, Field(max_length=10_000), "Any text. A line break is Enter, and a tab is Tab"]
Window = Annotated[str, "Only this window: its id, or a part of its title"]
Name = Annotated[str, "The element's name or label, or a part of it"]
Role = Annotated[str, "Only elements of this role, as ui_tree shows it: button, check box, text"]
Index = Annotated[int | None, Field(ge=1), "Which of several matches, counted from 1"]
Wait = Annotated[float, Field(ge=0, le=120), "Seconds to wait for its window"]

LOOKING = ("status", "snapshot", "windows", "ui_tree", "find_element")
ACTING = (
    *("mouse_move", "click", "drag", "scroll", "type", "press_keys", "launch_app", "open"),
    *("focus_window", "click_element", "type_into_element"),
)
_CHUNK = 100  # characters that are typed between two looks at the stop


class Desktop:
    """One call's way to the screen."""

    def __init__(self, screen: Screen, oversight: Oversight, gone: threading.Event) -> None:
        self._screen, self._oversight, self._gone = screen, oversight, gone

    def status(self) -> Result:
        """Which screen this is, its size, and what is missing on this machine, with the way to get it."""
        lacks, state = self._screen.lacking(), {"screen": "real" if self._screen.real else "private"}
        lines, ready = [f"{lack.cause} {lack.fix}" for lack in lacks], not any(lack.fatal for lack in lacks)
        summary = f"The {state['screen']} screen can't be used."
        if ready:
            try:
                state |= (found := self._screen.ask("status"))
                summary = "The {} screen is ready: {}x{}.".format(state["screen"], *found["size"])
            except DeliveryError as error:
                lines, ready = [str(error), *lines], False
        if root := places.stopped(self._oversight.project):
            lines.append(f"Everything in {root} is stopped, until `delivery resume`.")
        return Result(" ".join((summary, *lines)), data={**state, "ready": ready, "problems": lines})

    def snapshot(
        self,
        ocr: Annotated[bool, "Also read the words, each with its place on the screen"] = False,
        window: Window = "",
        save_as: Annotated[str, "A name under which to attach it to the pull request as a screenshot"] = "",
    ) -> Result:
        """A picture of the screen. Its pixels are the coordinates that the other tools take."""
        with self._action("snapshot", ocr=ocr, window=window, save_as=save_as) as action:
            if save_as and not self._oversight.keep:
                raise DeliveryError("Only a member of a task's team has a pull request to attach it to.")
            found = self._screen.ask("snapshot", ocr=ocr, window=window)
            image, kind = found.pop("image"), found.pop("kind")
            if save_as and self._oversight.keep:
                action.require_approval(
                    f"publish a picture of {repr(window) if window else 'the whole screen'}"
                )
                self._oversight.keep(save_as, base64.b64decode(image))
        summary = f"It shows the screen {results.place(found['box'])}." + " It is kept." * bool(save_as)
        if window:
            summary += " Add {},{} to a point of this picture to click it.".format(*found["box"])
        lines = [f"{word['text']} {results.place(word['box'])}" for word in found["words"]]
        return Result(summary + f" Words: {len(lines)}." * ocr, lines, found, image, kind)

    def mouse_move(self, x: X, y: Y) -> Result:
        """Move the pointer, as for a tooltip."""
        with self._action("mouse_move", x=x, y=y):
            self._screen.ask("mouse_move", x=x, y=y)
        return Result(f"The pointer is at {x},{y}.")

    def click(
        self,
        x: X,
        y: Y,
        button: Button = "left",
        count: Annotated[int, Field(ge=1, le=3), "2 is a double click"] = 1,
    ) -> Result:
        """Click at a point. Where the thing has a name, click_element is surer."""
        with self._action("click", **(given := {"x": x, "y": y, "button": button, "count": count})) as action:
            self._input(action, f"click the {button} button at {x},{y}", "click", **given)
        return Result(f"Clicked at {x},{y}.")

    def drag(self, x: X, y: Y, to_x: X, to_y: Y, button: Button = "left") -> Result:
        """Press the button at one point, move to another, and let go."""
        given = {"x": x, "y": y, "to_x": to_x, "to_y": to_y, "button": button}
        with self._action("drag", **given) as action:
            self._input(action, f"drag from {x},{y} to {to_x},{to_y}", "drag", **given)
        return Result(f"Dragged to {to_x},{to_y}.")

    def scroll(
        self,
        direction: Annotated[Literal["up", "down", "left", "right"], "Toward what is to come into view"],
        amount: Annotated[int, Field(ge=1, le=100), "Notches of the wheel"] = 3,
        x: Annotated[int | None, "Where; by default where the pointer is"] = None,
        y: Annotated[int | None, "Goes with x"] = None,
    ) -> Result:
        """Turn the mouse wheel."""
        if (x is None) != (y is None):
            raise UsageError("Give both x and y, or neither.")
        with self._action("scroll", **(given := {"direction": direction, "amount": amount, "x": x, "y": y})):
            self._screen.ask("scroll", **given)
        return Result(f"Scrolled {direction}.")

    def type(self, text: Text) -> Result:
        """Type text, exactly, into whatever has the focus."""
        text = _typable(text)
        with self._action("type", characters=len(text)) as action:
            # A tab or a line break may lead on to a password.
            if not re.search(r"[\t\n].", text, re.DOTALL) and self._screen.ask("shows_typing"):
                action.note(repr(self._oversight.clean(text)))
            self._type(action, text)
        return Result(f"Characters typed: {len(text)}.")

    def press_keys(
        self, keys: Annotated[str, 'Chords, one after another: "enter", "ctrl+a backspace", "alt+f4"']
    ) -> Result:
        """Press keys and shortcuts. Text is for `type`."""
        pressed = chords.parse(keys)
        spelt = " ".join(map(chords.spelt, pressed))
        with self._action("press_keys", keys=spelt) as action:
            for chord in pressed:
                self._input(
                    action, f"press {spelt}", "press", chord=chord, harmless=chords.is_harmless(chord)
                )
        return Result(f"Pressed {spelt}.")

    def launch_app(
        self,
        program: Annotated[str, "Its name or path. There is no shell"],
        arguments: Annotated[tuple[str, ...], "Its arguments"] = (),
        wait: Wait = 20,
    ) -> Result:
        """Start a program in the working directory, and wait for its window."""
        with self._action("launch_app", command=" ".join((program, *arguments))) as action:
            argv = [program, *arguments]
            return self._start(action, f"launch {argv!r}", wait, "launch", argv=argv)

    def open(self, target: Annotated[str, "A URL or a file"], wait: Wait = 20) -> Result:
        """Open a page or a file in the program that is for it, and wait for its window."""
        with self._action("open", target=target) as action:
            return self._start(action, f"open {target!r}", wait, "open", target=target)

    def windows(self) -> Result:
        """The windows, the topmost first."""
        with self._action("windows"):
            found = self._screen.ask("windows")
        return Result(f"Windows: {len(found)}.", list(map(results.window_line, found)), {"windows": found})

    def focus_window(self, window: Annotated[str, "Its id, or a part of its title"]) -> Result:
        """Bring a window to the front, and give it the keyboard."""
        with self._action("focus_window", window=window):
            found = self._screen.ask("focus_window", window=window)
        return Result("It has the focus.", [results.window_line(found)], found)

    def ui_tree(self, window: Window = "") -> Result:
        """The buttons, fields and texts that show, with their values and places; by OCR if a program has none."""
        with self._action("ui_tree", window=window):
            return results.tree(self._screen.ask("ui_tree", window=window))

    def find_element(self, name: Name = "", role: Role = "", window: Window = "") -> Result:
        """Find elements by name or role, or else the words by OCR."""
        _require_choice(name, role)
        with self._action("find_element", **(given := {"name": name, "role": role, "window": window})):
            return results.matches(self._screen.ask("find_element", **given))

    def click_element(
        self, name: Name = "", role: Role = "", window: Window = "", index: Index = None
    ) -> Result:
        """Click a button, link, menu item or other element by its name, or else the words by OCR."""
        _require_choice(name, role)
        given = {"name": name, "role": role, "window": window, "index": index}
        with self._action("click_element", **given) as action:
            found = self._input(action, f"click the element {name or role!r}", "click_element", **given)
        return Result("Clicked.", [results.element_line(found)], found)

    def type_into_element(
        self,
        name: Name = "",
        text: Text = "",
        role: Role = "",
        window: Window = "",
        index: Index = None,
        side: Annotated[
            Literal["on", "right", "below"] | None,
            "With OCR, where the field is from the words; by default right of a colon, else on them",
        ] = None,
    ) -> Result:
        """Replace what a field holds, given its name or label. With no text, it is emptied."""
        _require_choice(name, role)
        text, given = (
            _typable(text),
            {"name": name, "role": role, "window": window, "index": index, "side": side},
        )
        with self._action("type_into_element", **given, characters=len(text)) as action:
            what = f"type {text!r} into {name or role!r}"
            found = self._input(action, what, "type_into_element", **given, text=text)
            filled = found.pop("filled")
            if found.pop("shows_typing") and (filled or not re.search(r"[\t\n]", text)):
                action.note(repr(self._oversight.clean(text)))
            if not filled:
                self._type(action, text)
        summary = "Filled in." if filled else "Typed. Look to see that it went into the field."
        return Result(summary, [results.element_line(found := found | {"value": ""})], found)

    @contextmanager
    def _action(self, operation: str, /, **given: object) -> Iterator[Action]:
        clean = self._oversight.clean  # before quoting, which would change how a secret is spelt
        shown = {key: clean(each) if isinstance(each, str) else each for key, each in given.items()}
        words = [
            f"{key}={each!r}" for key, each in shown.items() if each is not False and each not in ("", None)
        ]
        overseen = self._oversight.action(operation, " ".join(words), self._gone, looks=operation in LOOKING)
        with overseen as action, self._screen.turn:
            action.require_going()
            yield action

    def _input(self, action: Action, what: str, job: str, /, **arguments: object) -> Any:
        while True:
            action.require_going()
            try:
                allowed = action.approved_windows if self._oversight.asks else None
                return self._screen.ask(job, **arguments, allowed=allowed)
            except HeldError as held:
                window = held.window
            where = f"in {window['title']!r} ({window['app']!r})" if window["id"] else "outside any window"
            action.require_approval(f"{what} {where}")
            action.approved_windows.append(window["id"])
            if window["id"]:  # the focus is now where the person answered
                self._screen.ask("focus_window", window=window["id"])

    def _type(self, action: Action, text: str) -> None:
        for start in range(0, len(text), _CHUNK):
            try:
                self._input(action, f"type {text[start:]!r}", "type", text=text[start : start + _CHUNK])
            except DeliveryError as error:
                done = f" The first {start} characters were typed." * bool(start)
                raise DeliveryError(error.cause + done, error.fix) from None

    def _start(self, action: Action, what: str, wait: float, job: str, **arguments: object) -> Result:
        self._screen.require_launching()
        action.require_approval(what)
        before = {window["id"] for window in self._screen.ask("windows")}
        number, deadline = self._screen.ask_launcher(job, **arguments), time.monotonic() + wait
        while not (new := [each for each in self._screen.ask("windows") if each["id"] not in before]):
            if (fate := self._screen.ask_launcher("fate", number=number))["code"]:
                if fate["unopened"]:
                    raise DeliveryError(f"No program here could {what}.", "Name one, with launch_app.")
                said = " ".join(fate["output"].split())
                raise DeliveryError(
                    f"The program ended with code {fate['code']}.", said and f"It said: {said!r}"
                )
            if fate["code"] == 0:  # it may have handed over to another, whose window is soon to come
                deadline = min(deadline, time.monotonic() + 3)
            if time.monotonic() > deadline:
                state = "has ended" if fate["code"] == 0 else "is running"
                return Result(
                    f"It {state}, and no new window has come.", fate.get("output", "").splitlines(), fate
                )
            action.require_going()
            self._gone.wait(0.1)
        return Result("Its window is open.", list(map(results.window_line, new)), {"windows": new})


def _typable(text: str) -> str:
    text = text.replace("\r\n", "\n")
    if odd := re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", text):
        raise UsageError(
            f"The text holds {odd[0]!r}, which is not a character to type.", "Keys are for press_keys."
        )
    return text


def _require_choice(name: str, role: str) -> None:
    if not (name.strip() or role.strip()):
        raise UsageError("Give the element's name, or its role.", "ui_tree shows them.")
