"""Windows' elements: UI Automation, through the package uiautomation. It has never been run on Windows."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import psutil
import uiautomation
from comtypes import COMError

from delivery.toolbox.desktop.elements import Element

_PATTERNS = uiautomation.PatternId
_PRESSES = {
    _PATTERNS.InvokePattern: "Invoke",
    _PATTERNS.TogglePattern: "Toggle",
    _PATTERNS.SelectionItemPattern: "Select",
}
_LONGEST_VALUE, _DEEPEST = 500, 60


class UiAutomation:
    name = "UI Automation"

    def walk(self, title: str | None) -> Iterator[Element]:
        for top in uiautomation.GetRootControl().GetChildren():
            with suppress(COMError, psutil.Error):  # it has closed
                if title in (None, top.Name):
                    yield from _below(top, top.Name, psutil.Process(top.ProcessId).name(), 0)

    def press(self, element: Element) -> bool:
        for kind, method in _PRESSES.items():
            with suppress(COMError):
                if pattern := element.handle.GetPattern(kind):
                    return bool(getattr(pattern, method)(waitTime=0))
        return False

    def fill(self, element: Element, text: str) -> bool:
        with suppress(COMError):
            pattern = element.handle.GetPattern(_PATTERNS.ValuePattern)
            if pattern and pattern.SetValue(text, waitTime=0):
                return "password" in element.states or pattern.Value == text
        return False

    def focus(self, element: Element) -> bool:
        return bool(element.handle.SetFocus())


def _below(control: Any, window: str, app: str, depth: int) -> Iterator[Element]:
    with suppress(COMError):
        if not control.IsOffscreen and depth < _DEEPEST:
            yield _element(control, window, app, depth)
            for child in control.GetChildren():
                yield from _below(child, window, app, depth + 1)


def _element(control: Any, window: str, app: str, depth: int) -> Element:
    role = re.sub(r"\B([A-Z])", r" \1", control.ControlTypeName.removesuffix("Control")).lower()
    text, toggle, item = map(
        control.GetPattern, (_PATTERNS.ValuePattern, _PATTERNS.TogglePattern, _PATTERNS.SelectionItemPattern)
    )
    holds = {
        "editable": not text.IsReadOnly if text else role == "edit",
        "password": control.IsPassword,
        "focused": control.HasKeyboardFocus,
        "checked": toggle and toggle.ToggleState == uiautomation.ToggleState.On,
        "selected": item and item.IsSelected,
        "disabled": not control.IsEnabled,
    }
    value = text.Value[:_LONGEST_VALUE] if text and not holds["password"] else ""
    area = control.BoundingRectangle
    box = (area.left, area.top, area.width(), area.height()) if area.width() and area.height() else None
    states = [state for state, held in holds.items() if held]
    return Element(role, control.Name, value, box, states, depth, window, app, control)
