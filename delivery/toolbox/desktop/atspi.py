"""Linux's elements: AT-SPI, spoken over D-Bus."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from jeepney import DBusAddress, DBusErrorResponse, new_method_call
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg

from delivery.toolbox.desktop.elements import Element

Node = tuple[str, str]  # a name on the bus, and an object's path

_ROOT = ("org.a11y.atspi.Registry", "/org/a11y/atspi/accessible/root")
# Bits of AtspiStateType.
_STATES = {"checked": 4, "editable": 7, "expanded": 10, "focused": 12, "selected": 23}
_SENSITIVE, _SHOWING, _VISIBLE = 24, 25, 30
_LABELLED_BY, _ON_SCREEN = 2, 0
# Not "activate", which in a field submits its form.
_PRESSES = ("click", "press", "toggle", "jump", "check", "uncheck")
_LONGEST_VALUE, _DEEPEST, _WIDEST, _SECONDS = 500, 60, 5000, 5
_FAULTS = (DBusErrorResponse, OSError)  # the element has gone, or its program hangs


class AtSpi:
    name = "AT-SPI"

    def __init__(self) -> None:
        self._bus: Any = None

    def walk(self, title: str | None) -> Iterator[Element]:
        for app in self._applications():
            with suppress(*_FAULTS):
                program = self._property(app, "Accessible", "Name")
                for top in self._call(app, "Accessible", "GetChildren"):
                    window = self._property(top, "Accessible", "Name")
                    if title in (None, window):
                        # Early GTK 4 never says that anything shows.
                        sign = _SHOWING if self._state(top) >> _SHOWING & 1 else _VISIBLE
                        yield from self._below([top], Element("", window=window, app=program), sign)

    def press(self, element: Element) -> bool:
        with suppress(*_FAULTS):
            for number in range(self._property(element.handle, "Action", "NActions")):
                if self._call(element.handle, "Action", "GetName", "i", number).lower() in _PRESSES:
                    # One that ends its program gets no answer, and must not be followed by a click.
                    with suppress(*_FAULTS):
                        return bool(self._call(element.handle, "Action", "DoAction", "i", number))
                    return True
        return False

    def fill(self, element: Element, text: str) -> bool:
        with suppress(*_FAULTS):
            done = self._call(element.handle, "EditableText", "SetTextContents", "s", text)
            if done and element.role == "spin button":
                return self._set_number(element.handle, text)
            return bool(done) and (
                "password" in element.states
                or self._call(element.handle, "Text", "GetText", "ii", 0, -1) == text
            )
        return False

    def focus(self, element: Element) -> bool:
        with suppress(*_FAULTS):
            return bool(self._call(element.handle, "Component", "GrabFocus"))
        return False

    def _set_number(self, node: Node, text: str) -> bool:
        """A spin button shows any text, and goes on giving its program the old number."""
        with suppress(ValueError):
            address = DBusAddress(node[1], node[0], "org.freedesktop.DBus.Properties")
            change = ("org.a11y.atspi.Value", "CurrentValue", ("d", float(text)))
            self._bus.send_and_get_reply(new_method_call(address, "Set", "ssv", change), timeout=_SECONDS)
            held = self._property(node, "Value", "CurrentValue")
            return bool(held == float(text) == float(self._call(node, "Text", "GetText", "ii", 0, -1)))
        return False

    def _applications(self) -> list[Node]:
        """None where there is no bus."""
        try:
            self._bus = self._bus or open_dbus_connection(os.environ.get("AT_SPI_BUS_ADDRESS") or _address())
            return list(self._call(_ROOT, "Accessible", "GetChildren"))
        except (*_FAULTS, KeyError, ValueError, RuntimeError):
            self._bus = None
            return []

    def _below(
        self, nodes: list[Node], place: Element, sign: int, depth: int = 0, *, scrolled: bool = False
    ) -> Iterator[Element]:
        """In reading order, where GTK gives the order in which they were made, or its reverse."""
        found = []
        for node in nodes[:_WIDEST] if depth < _DEEPEST else ():
            with suppress(DBusErrorResponse):
                state = self._state(node)
                if state >> sign & 1 or (scrolled and self._holds_scrolled(node, state)):
                    found.append(self._element(node, state, place, depth))
        for element in sorted(found, key=lambda each: (each.box[1], each.box[0]) if each.box else (0, 0)):
            yield element
            with suppress(DBusErrorResponse):
                children = self._call(element.handle, "Accessible", "GetChildren")
                yield from self._below(
                    children, place, sign, depth + 1, scrolled=element.role in ("scroll pane", "viewport")
                )

    def _holds_scrolled(self, node: Node, state: int) -> bool:
        """Once it is scrolled, GTK 3 denies that a viewport shows, though what is in it does."""
        holders = ("viewport", "filler", "panel", "list box")
        return bool(state >> _VISIBLE & 1) and self._call(node, "Accessible", "GetRoleName") in holders

    def _element(self, node: Node, state: int, place: Element, depth: int) -> Element:
        role, name = self._call(node, "Accessible", "GetRoleName"), self._property(node, "Accessible", "Name")
        offers = {each.rpartition(".")[2] for each in self._call(node, "Accessible", "GetInterfaces")}
        states = [word for word, bit in _STATES.items() if state >> bit & 1]
        states += ["disabled"] * (not state >> _SENSITIVE & 1) + ["password"] * (role == "password text")
        value, box = "", None
        if not name:
            relations = dict(self._call(node, "Accessible", "GetRelationSet"))
            name = " ".join(
                self._property(each, "Accessible", "Name") for each in relations.get(_LABELLED_BY, ())
            )
        if "Text" in offers and "password" not in states:
            size = min(self._property(node, "Text", "CharacterCount"), _LONGEST_VALUE)
            # U+FFFC stands for a child.
            value = self._call(node, "Text", "GetText", "ii", 0, size).replace("\ufffc", "")
        elif "Value" in offers:
            value = f"{self._property(node, 'Value', 'CurrentValue'):g}"
        if "Component" in offers:
            box = self._call(node, "Component", "GetExtents", "u", _ON_SCREEN)
        box = box if box and min(box[2:]) > 0 else None
        return Element(role, name, value * (value != name), box, states, depth, place.window, place.app, node)

    def _state(self, node: Node) -> int:
        return int((self._call(node, "Accessible", "GetState") or [0])[0])

    def _property(self, node: Node, interface: str, name: str) -> Any:
        address = DBusAddress(node[1], node[0], "org.freedesktop.DBus.Properties")
        return _ask(self._bus, address, "Get", "ss", f"org.a11y.atspi.{interface}", name)[1]

    def _call(self, node: Node, interface: str, method: str, signature: str = "", *body: object) -> Any:
        return _ask(
            self._bus, DBusAddress(node[1], node[0], f"org.a11y.atspi.{interface}"), method, signature, *body
        )


def _address() -> str:
    with open_dbus_connection("SESSION") as session:
        return str(
            _ask(session, DBusAddress("/org/a11y/bus", "org.a11y.Bus", "org.a11y.Bus"), "GetAddress", "")
        )


def _ask(bus: Any, address: DBusAddress, method: str, signature: str, *body: object) -> Any:
    message = new_method_call(address, method, signature or None, body)
    return unwrap_msg(bus.send_and_get_reply(message, timeout=_SECONDS))[0]
