"""What a worker can be asked to do on its screen. Arguments and answers are plain JSON.

`allowed` is None where input needs no approval. Otherwise it lists the windows that a person has approved.
"""

import base64
import os
import sys
import time
from pathlib import Path
from typing import Any

from delivery.core.errors import DeliveryError
from delivery.toolbox.desktop import elements, sight
from delivery.toolbox.desktop.caution import NO_WINDOW, CautionError, is_terminal
from delivery.toolbox.desktop.elements import OCR, Element

Allowed = list[str] | None
Found = dict[str, Any]

_GAP = 24  # pixels from a label's edge to a spot in its field


class Jobs:
    def __init__(self, folder: Path, *, real: bool) -> None:
        if (
            sys.platform == "linux"
            and not Path(os.environ.get("XAUTHORITY") or "~/.Xauthority").expanduser().exists()
        ):
            os.environ["XAUTHORITY"] = os.devnull  # the Xlib that pyautogui brings can't do without a file
        try:
            from delivery.toolbox.desktop import hands, windows
        except Exception as error:
            if "Display" in type(error).__name__:
                cause = f"The display {os.environ.get('DISPLAY')} can't be opened."
                raise DeliveryError(cause, "Check DISPLAY and XAUTHORITY.") from None
            fix = "Two of them bring an Xlib; `pip install --force-reinstall python-xlib` undoes a mixture."
            cause = f"The desktop's libraries can't be loaded ({error!r})."
            raise DeliveryError(cause, fix * (sys.platform == "linux")) from None
        self._folder, self._windows, self._hands = folder, windows, hands.Hands(real=real)
        self._tree, self._real = elements.system_tree(), real

    def status(self) -> Found:
        return {"size": self._hands.size(), "pointer": self._hands.position(), "elements": self._tree.name}

    def admit_guests(self) -> Found:
        from delivery.toolbox.desktop.relay import Relay

        relay = Relay(self._folder)
        return {"number": relay.number, "cookie": relay.cookie.hex()}

    def snapshot(self, ocr: bool, window: str) -> Found:
        image, shown = sight.grab(self._hands.size(), self._box_of(window))
        content, kind = sight.encoded(image)
        words = [vars(word) for line in sight.lines(image, shown) for word in line] if ocr else []
        return {"image": base64.b64encode(content).decode(), "kind": kind, "box": shown, "words": words}

    def windows(self) -> list[Found]:
        return self._windows.listed()

    def focus_window(self, window: str) -> Found:
        return self._windows.focus(window)

    def mouse_move(self, x: int, y: int) -> None:
        self._hands.move(x, y)

    def click(self, x: int, y: int, button: str, count: int, allowed: Allowed) -> None:
        self._mind_point(x, y, allowed)
        self._hands.click(x, y, button, count)

    def drag(self, x: int, y: int, to_x: int, to_y: int, button: str, allowed: Allowed) -> None:
        self._mind_point(x, y, allowed)
        self._mind_point(to_x, to_y, allowed)
        self._hands.drag(x, y, to_x, to_y, button)

    def scroll(self, x: int | None, y: int | None, direction: str, amount: int) -> None:
        self._hands.scroll(*(self._hands.position() if x is None or y is None else (x, y)), direction, amount)

    def type(self, text: str, allowed: Allowed) -> None:
        self._mind_keys(allowed)
        if not (self._real or self._windows.listed()):
            raise DeliveryError("No window is open to type into.", "Start a program with launch_app.")
        self._hands.type(text)

    def press(self, chord: list[str], harmless: bool, allowed: Allowed) -> None:
        self._mind_keys(allowed, harmless=harmless)
        self._hands.press(chord)

    def shows_typing(self) -> bool:
        """Whether the focus is known to be in a field that is not for a password."""
        window = self._windows.active()
        found = elements.gathered(self._tree, window["title"])[0] if window else []
        return any({"focused", "editable"} <= {*each.states} and _is_open(each) for each in found)

    def ui_tree(self, window: str) -> Found:
        found, whole = self._elements(window)
        if not any(each.depth and (each.name or each.value) for each in found):
            found, whole = [elements.from_words(line) for line in self._lines(window)], True
        return {"elements": [each.plain() for each in found], "whole": whole}

    def find_element(self, name: str, role: str, window: str) -> Found:
        found, whole = self._elements(window)
        matches = elements.controls(elements.matching(found, name, role)) or self._read(found, name, window)
        return {"elements": [each.plain() for each in matches], "whole": whole}

    def click_element(self, name: str, role: str, window: str, index: int | None, allowed: Allowed) -> Found:
        found = self._elements(window)[0]
        matches = elements.controls(elements.matching(found, name, role)) or self._read(found, name, window)
        element = elements.chosen(matches, index, f"{role or 'element'} {name!r}")
        self._mind_element(element, allowed)
        if elements.ends_editing(element, found):  # many fields hand over their text only as they are left
            self._tree.focus(element)
        if element.role != OCR and "editable" not in element.states and self._tree.press(element):
            self._hands.settle()
        else:
            self._raise(element)
            self.click(*element.centre, "left", 1, allowed)
        return element.plain()

    def type_into_element(
        self,
        name: str,
        text: str,
        role: str,
        window: str,
        index: int | None,
        side: str | None,
        allowed: Allowed,
    ) -> Found:
        found = self._elements(window)[0]
        named = elements.matching(found, name, role)
        matches = elements.fields(named, found) or self._read(found, name, window)
        if named and not matches:
            cause = f"The {named[0].role} {named[0].name!r} takes no text, and labels no field that does."
            raise DeliveryError(cause, "ui_tree marks those that do as editable.")
        element = elements.chosen(matches, index, f"field {name!r}")
        self._mind_element(element, allowed)
        filled = False
        if element.role == OCR:
            self.click(
                *_spot(element, side or ("right" if name.endswith(":") else None)), "left", 3, allowed
            )  # three clicks select a line in any toolkit
        else:
            self._raise(element)
            focused = self._tree.focus(element)
            if not (filled := self._tree.fill(element, text)):
                if not focused:
                    self.click(*element.centre, "left", 1, allowed)
                self.press(["super" if sys.platform == "darwin" else "ctrl", "a"], True, allowed)
        if not (filled or text):
            self.press(["backspace"], True, allowed)
        return {**element.plain(), "filled": filled, "shows_typing": _is_open(element)}

    def _elements(self, window: str) -> tuple[list[Element], bool]:
        return elements.gathered(self._tree, self._windows.named(window)["title"] if window else None)

    def _read(self, known: list[Element], name: str, window: str) -> list[Element]:
        """By OCR, but not on a control that the tree knows: there the tree's "no" stands."""
        if not name:
            return []
        seen = sight.grab(self._hands.size(), self._box_of(window))
        try:
            read = elements.phrases(sight.lines(*seen), name)
            read = read or elements.phrases(sight.lines(*seen, as_page=True), name)
        except DeliveryError as error:
            raise DeliveryError(f"No element fits {name!r}, and OCR can't look for it: {error}") from None
        boxes = [each.box for each in elements.matching(known, name, "") if each.box]
        return [each for each in read if not any(sight.holds(box, *each.centre) for box in boxes)]

    def _lines(self, window: str) -> list[list[sight.Word]]:
        return sight.lines(*sight.grab(self._hands.size(), self._box_of(window)))

    def _box_of(self, window: str) -> sight.Box | None:
        """The window is brought forward, or what covers it would be taken for it."""
        if not window:
            return None
        if not (found := self._windows.named(window))["active"]:
            self._windows.focus(found["id"])
            self._hands.settle()
            time.sleep(0.1)  # for it to paint itself
        return tuple(self._windows.named(found["id"])["box"])

    def _window_of(self, element: Element) -> Found | None:
        alike = [each for each in self._windows.listed() if each["title"] == element.window]
        holding = [each for each in alike if element.box and sight.holds(each["box"], *element.centre)]
        return next(iter(holding or alike), None) if element.role != OCR else None

    def _raise(self, element: Element) -> None:
        if (window := self._window_of(element)) and not window["active"]:
            self._windows.focus(window["id"])

    def _mind_point(self, x: int, y: int, allowed: Allowed) -> None:
        for window in self._windows.at(x, y)[:1] if allowed is not None else ():
            _mind(window, allowed, is_terminal(window["app"]))

    def _mind_keys(self, allowed: Allowed, *, harmless: bool = True) -> None:
        """With no active window, a launcher or a menu of the desktop's may have the keys."""
        if allowed is not None:
            window = self._windows.active() or NO_WINDOW
            _mind(window, allowed, not (harmless and window["id"]) or is_terminal(window["app"]))

    def _mind_element(self, element: Element, allowed: Allowed) -> None:
        if allowed is not None and element.role != OCR:
            window = self._window_of(element)  # with none, it is in a panel or a menu of the desktop's
            risky = not window or is_terminal(f"{element.app} {element.role} {window['app']}")
            _mind(window or NO_WINDOW, allowed, risky)


def _mind(window: Found, allowed: Allowed, risky: bool) -> None:
    if risky and allowed is not None and window["id"] not in allowed:
        raise CautionError(window)


def _is_open(element: Element) -> bool:
    return element.role not in (OCR, "terminal") and "password" not in element.states


def _spot(words: Element, side: str | None) -> tuple[int, int]:
    assert words.box
    (x, y), (left, top, width, height) = words.centre, words.box
    spots = {"on": (x, y), "right": (left + width + 2 * _GAP, y), "below": (x, top + height + _GAP)}
    return spots[side or ("right" if words.name.endswith(":") else "on")]
