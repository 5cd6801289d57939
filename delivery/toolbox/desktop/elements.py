"""The elements of a user interface, whichever system reports them, and choosing among them by name."""

import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from delivery.core.errors import DeliveryError
from delivery.toolbox.desktop.sight import Box, Word, holds

OCR = "ocr"
_MOST, _SECONDS = 3000, 20
_NEAR = 250  # pixels from a label to its field


@dataclass
class Element:
    role: str
    name: str = ""
    value: str = ""
    box: Box | None = None
    states: Sequence[str] = ()  # some of editable, password, focused, checked, selected, expanded, disabled
    depth: int = 0
    window: str = ""  # its title
    app: str = ""
    handle: Any = None  # the back end's

    @property
    def centre(self) -> tuple[int, int]:
        if not self.box:
            raise DeliveryError(f"The {self.role} {self.name!r} has no place on the screen.")
        return self.box[0] + self.box[2] // 2, self.box[1] + self.box[3] // 2

    def plain(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "handle"}


class Tree(Protocol):
    """One system's accessibility interface. An action that it can't do is left to the pointer and the keys."""

    name: str

    def walk(self, title: str | None) -> Iterator[Element]:
        """What shows in the window of that title, or in all, parents first. A password has no value."""

    def press(self, element: Element) -> bool: ...

    def fill(self, element: Element, text: str) -> bool: ...

    def focus(self, element: Element) -> bool: ...


def system_tree() -> Tree:
    if sys.platform == "darwin":
        from delivery.toolbox.desktop.system_events import SystemEvents as Native
    elif sys.platform == "win32":
        from delivery.toolbox.desktop.ui_automation import UiAutomation as Native
    else:
        from delivery.toolbox.desktop.atspi import AtSpi as Native
    return Native()


def gathered(tree: Tree, title: str | None) -> tuple[list[Element], bool]:
    """Also whether that is all of them."""
    found, deadline = [], time.monotonic() + _SECONDS
    with suppress(TimeoutError):  # the back end's own limit
        for element in tree.walk(title):
            found.append(element)
            if len(found) >= _MOST or time.monotonic() > deadline:
                break
        else:
            return found, True
    return found, False


def matching(elements: Sequence[Element], name: str, role: str) -> list[Element]:
    """Those of just that name, or else those whose name holds it. A window is one only if its role is given."""
    kind = _bare(role).replace(" ", "")
    fitting = [
        each for each in elements if kind in _bare(each.role).replace(" ", "") and (role or each.depth)
    ]
    exact = [each for each in fitting if name and _bare(each.name) == _bare(name)]
    return exact or [each for each in fitting if _bare(name) in _bare(each.name)]


def controls(matches: Sequence[Element]) -> list[Element]:
    """A label, and what holds other things, often has the name of the thing that is meant."""
    mute = r"label|static|^text$|frame|window|dialog|panel|pane$|group|filler|document|heading|section"
    found = [each for each in matches if "editable" in each.states or not re.search(mute, each.role)]
    return found or list(matches)


def fields(matches: Sequence[Element], elements: Sequence[Element]) -> list[Element]:
    """The matches that take text, or else the nearest field beside or below each."""
    if own := [each for each in matches if "editable" in each.states]:
        return own
    found: list[Element] = []
    for label in (each for each in matches if re.search("label|static|^text$", each.role)):
        others = [each for each in elements if "editable" in each.states and each.window == label.window]
        near = min(others, key=lambda each: _distance(label, each), default=None)
        if near and _distance(label, near) < 2 * _NEAR and near not in found:
            found.append(near)
    return found


def ends_editing(button: Element, elements: Sequence[Element]) -> bool:
    """Whether a click on it would take the focus from a field. One in a tool bar leaves the focus alone."""
    near = [each for each in elements if each.window == button.window]
    bars = [each.box for each in near if each.box and each.role == "tool bar"]
    return (
        button.role in ("push button", "button", "check box", "radio button")
        and any({"focused", "editable"} <= {*each.states} for each in near)
        and not (button.box and any(holds(bar, *button.centre) for bar in bars))
    )


def chosen(matches: Sequence[Element], index: int | None, wanted: str) -> Element:
    if not matches:
        raise DeliveryError(
            f"No {wanted} is on the screen.", "ui_tree shows what is; scroll to reach the rest."
        )
    if (index is None and len(matches) > 1) or (index or 1) > len(matches):
        listing = "; ".join(f"{n}: {_described(each)}" for n, each in enumerate(matches[:10], 1))
        raise DeliveryError(f"{len(matches)} match the {wanted}.", f"Give the index of one. {listing}.")
    if "disabled" in (element := matches[(index or 1) - 1]).states:
        raise DeliveryError(f"The {element.role} {element.name!r} is disabled.")
    return element


def from_words(words: Sequence[Word]) -> Element:
    left, top = (min(word.box[axis] for word in words) for axis in (0, 1))
    right, bottom = (max(word.box[axis] + word.box[axis + 2] for word in words) for axis in (0, 1))
    return Element(OCR, " ".join(word.text for word in words), box=(left, top, right - left, bottom - top))


def phrases(lines: Sequence[Sequence[Word]], name: str) -> list[Element]:
    """Where the words of the name stand together."""
    size = max(1, len(name.split()))
    runs = [from_words(line[n : n + size]) for line in lines for n in range(len(line) - size + 1)]
    return matching(runs, name, OCR)


def _described(element: Element) -> str:
    place = " at {},{}".format(*element.box) if element.box else ""
    return f"{element.role} {element.name!r}{place}" + f" in {element.window!r}" * bool(element.window)


def _bare(text: str) -> str:
    return " ".join(text.casefold().split()).strip(":.…*| ") or text.strip()


def _distance(label: Element, field: Element) -> float:
    """Any field in the label's row comes before one below it."""
    if not (label.box and field.box):
        return float("inf")
    (x, y, width, height), (left, top, wide, high) = label.box, field.box
    if top <= label.centre[1] <= top + high and 0 <= left - x <= width + _NEAR:
        return max(0, left - x - width)
    if left <= x + width and x <= left + wide and 0 <= top - y <= 3 * height:
        return _NEAR + top - y
    return float("inf")
