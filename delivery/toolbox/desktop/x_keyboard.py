"""Typing any text on X11. A character that the layout lacks is lent one of the keys that have no meaning."""

import select
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import count, groupby, product
from typing import Any

import psutil
from Xlib import XK, X
from Xlib.display import Display
from Xlib.error import XError
from Xlib.ext.xtest import fake_input
from Xlib.protocol.event import ClientMessage

from delivery.core.errors import DeliveryError
from delivery.toolbox.desktop import pings

Key = tuple[int, bool]  # its code, and whether Shift goes with it

_UNICODE = 0x1000000  # plus a code point, it is that character's keysym
_GROUP_MASK = 0x6000  # set while a second layout is in use
_MEDIA_KEYS = range(208, 256)  # a private display has no use for them
_CONTROLS = {"\n": XK.XK_Return, "\t": XK.XK_Tab}
_PING_SECONDS, _REST_SECONDS, _BLIND_SECONDS = 20, 5, 0.1


class Keyboard:
    def __init__(self, *, real: bool) -> None:
        self._display = Display()
        self._root = self._display.screen().root
        self._pings = count(1)
        if not real:
            self._assign(_MEDIA_KEYS, [])

    def type(self, text: str) -> None:
        keys, spare = self._own_layout()
        runs = groupby(enumerate(spare), lambda pair: pair[1] - pair[0])
        block = max(([code for _, code in run] for _, run in runs), key=len)
        shift, lock = keys[XK.XK_Shift_L][0], keys.get(XK.XK_Caps_Lock, (0, False))[0]
        state = self._root.query_pointer().mask
        locked = lock and state & X.LockMask
        if state & _GROUP_MASK:
            keys = {symbol: keys[symbol] for symbol in _CONTROLS.values()}
        symbols = [_CONTROLS.get(each) or ord(each) + _UNICODE * (ord(each) > 0xFF) for each in text]
        if lending := not keys.keys() >= {*symbols}:
            self._await_reading()
        if locked:
            self._tap(lock)
        try:
            while symbols:
                wanted = [symbol for symbol in dict.fromkeys(symbols) if symbol not in keys]
                lent = dict(zip(wanted, product(block, (False, True)), strict=False))
                end = symbols.index(wanted[len(lent)]) if len(wanted) > len(lent) else len(symbols)
                if lent:
                    self._assign(block, list(lent))
                for symbol in symbols[:end]:
                    code, shifted = lent.get(symbol) or keys[symbol]
                    self._tap(code, shift if shifted else 0)
                del symbols[:end]
                # A program looks a key up only when it gets to it, so until then the key must keep its meaning.
                self._await_reading() if lent else self.settle()
        finally:
            if lending:
                self._assign(block, [])
            if locked:
                self._tap(lock)

    def key_for(self, character: str) -> Key:
        if not (key := self._own_layout()[0].get(ord(character))):
            raise DeliveryError(f"The keyboard layout has no key for {character!r}.")
        return key

    def settle(self) -> bool:
        """Wait until the active window has read its events. False if it has no way to say so."""
        atom = self._display.get_atom
        self._root.change_attributes(event_mask=X.SubstructureNotifyMask)
        try:
            window = self._active()
            if window.id and atom("_NET_WM_PING") in window.get_wm_protocols():
                words = [atom("_NET_WM_PING"), next(self._pings), window.id]
                data = (32, [*words, 0, 0])
                ping = ClientMessage(window=window, client_type=atom("WM_PROTOCOLS"), data=data)
                overheard = pings.expect(words)
                window.send_event(ping, onerror=lambda *_: True)
                deadline = time.monotonic() + _PING_SECONDS
                while not (self._heard(words) or overheard.is_set()):
                    if time.monotonic() > deadline:
                        cause = "The active window does not respond, and may have missed the input."
                        raise DeliveryError(cause, "Look before you repeat it.")
                    window.get_geometry()  # raises once it has closed
                    select.select([self._display], [], [], 0.005)
                return True
        except XError:
            pass
        finally:
            self._root.change_attributes(event_mask=X.NoEventMask)
            self._heard([])
        time.sleep(_BLIND_SECONDS)
        return False

    def _assign(self, block: Sequence[int], symbols: list[int]) -> None:
        """Two to a key, in one request: Xlib forgets a change that it hears of while it fetches another."""
        # An odd one out fills its key, or the server would pair a capital with its small letter.
        padded = symbols + symbols[-1:] * (len(symbols) % 2) + [X.NoSymbol] * 2 * len(block)
        self._display.change_keyboard_mapping(
            block[0], [padded[2 * n : 2 * n + 2] for n in range(len(block))]
        )
        self._display.sync()

    def _await_reading(self) -> None:
        """A program that answers no ping has read its events once it, and what it asks, have nothing to do."""
        if self.settle():
            return
        watched = psutil.Process().children(recursive=True)  # on a private display, that is everything
        with suppress(XError, psutil.Error):
            window = self._active()
            if pid := window.get_full_property(self._display.get_atom("_NET_WM_PID"), X.AnyPropertyType):
                watched.append(psutil.Process(pid.value[0]))
        calm, deadline = 0, time.monotonic() + _REST_SECONDS
        while calm < (5 if watched else 30) and time.monotonic() < deadline:
            calm = 0 if any(map(_is_busy, watched)) else calm + 1
            time.sleep(0.01)

    def _active(self) -> Any:
        active = self._root.get_full_property(self._display.get_atom("_NET_ACTIVE_WINDOW"), X.AnyPropertyType)
        return self._display.create_resource_object("window", active.value[0] if active else 0)

    def _heard(self, words: list[int]) -> bool:
        self._display.sync()
        events = [self._display.next_event() for _ in range(self._display.pending_events())]
        return any(each.type == X.ClientMessage and list(each.data[1][:3]) == words for each in events)

    def _own_layout(self) -> tuple[dict[int, Key], list[int]]:
        """The layout that is reported is that of the keyboard that was last used, which must be ours."""
        self._tap(self._layout()[1][0])
        keys, (_, *spare) = self._layout()  # that key is never lent, or it might be read as a character
        return keys, spare

    def _layout(self) -> tuple[dict[int, Key], list[int]]:
        """The key for each keysym, and the keys that have no meaning."""
        first, last = self._display.display.info.min_keycode, self._display.display.info.max_keycode
        rows = dict(enumerate(self._display.get_keyboard_mapping(first, last - first + 1), first))
        keys = {row[level]: (code, bool(level)) for level in (1, 0) for code, row in reversed(rows.items())}
        # Chromium ignores key 8.
        if len(spare := [code for code, row in rows.items() if code > 8 and not any(row)]) < 2:
            raise DeliveryError("The keyboard layout has no free key to type with.")
        return keys, spare

    def _tap(self, code: int, modifier: int = 0) -> None:
        codes = [modifier, code] if modifier else [code]
        for each in codes:
            fake_input(self._display, X.KeyPress, each)
        for each in reversed(codes):
            fake_input(self._display, X.KeyRelease, each)
        self._display.sync()


def _is_busy(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP)
    return False
