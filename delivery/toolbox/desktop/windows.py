"""The windows on the screen."""

import sys
import time
from contextlib import suppress
from typing import Any
from unittest.mock import patch

from delivery.core.errors import DeliveryError
from delivery.toolbox.desktop.sight import holds

if sys.platform == "linux":
    # It would connect to every display that it finds on the machine, and mix up their windows.
    with patch.dict("os.environ", XDG_SESSION_TYPE="wayland"):
        import ewmhlib  # noqa: F401
import pywinctl

Window = dict[str, Any]

_FOCUS_SECONDS = 5


def listed() -> list[Window]:
    """The topmost first."""
    return [window for window, _ in _all()]


def active() -> Window | None:
    return next((window for window in listed() if window["active"]), None)


def at(x: int, y: int) -> list[Window]:
    """Those that hold the point, the topmost first."""
    return [each for each in listed() if not each["hidden"] and holds(each["box"], x, y)]


def named(name: str) -> Window:
    return _choose(name)[0]


def focus(name: str) -> Window:
    window, handle = _choose(name)
    if handle.isMinimized:
        handle.restore()
    handle.activate()
    deadline = time.monotonic() + _FOCUS_SECONDS
    while not handle.isActive:
        if time.monotonic() > deadline:
            raise DeliveryError(f"{window['title']!r} did not take the focus.", "A dialog may be holding it.")
        time.sleep(0.02)
    return window | {"active": True, "hidden": False}


def _choose(name: str) -> tuple[Window, Any]:
    """By its id, else its title, else a part of its title or its program's name."""
    every, part = _all(), name.casefold()
    found = (
        [each for each in every if each[0]["id"] == name]
        or [each for each in every if each[0]["title"] == name]
        or [each for each in every if part in f"{each[0]['title']}\n{each[0]['app']}".casefold()]
    )
    if len(found) != 1:
        known = ", ".join(f"{window['title']!r} ({window['id']})" for window, _ in found or every) or "none"
        cause = f"{len(found)} windows match {name!r}." if found else f"No window matches {name!r}."
        raise DeliveryError(cause, f"Give the id of one; there are: {known}.")
    return found[0]


def _all() -> list[tuple[Window, Any]]:
    handles, found = pywinctl.getAllWindows(), []
    for handle in reversed(handles) if sys.platform == "linux" else handles:
        with suppress(Exception):  # it has just closed, and each system has its own error for that
            found.append((_described(handle), handle))
    return found


def _described(handle: Any) -> Window:
    if sys.platform == "linux":  # a process id means nothing from one sandbox to another
        number, app = hex(handle.getHandle()), (handle._xWin.get_wm_class() or [""])[-1]
    else:
        number, app = str(handle.getHandle()), handle.getAppName()
    states = {"active": bool(handle.isActive), "hidden": bool(handle.isMinimized or not handle.isVisible)}
    return {"id": number, "title": handle.title or "", "app": app, "box": list(handle.box), **states}
