"""The pointer and the keyboard."""

import sys
import time
from collections.abc import Sequence

from delivery.core.errors import DeliveryError

sys.modules["mouseinfo"] = None  # type: ignore[assignment]  # it would exit the process for want of tkinter
import pyautogui  # noqa: E402

_NAMES = {"super": "command" if sys.platform == "darwin" else "winleft"}
_DRAG_STEPS = 12


class Hands:
    def __init__(self, *, real: bool) -> None:
        pyautogui.PAUSE, pyautogui.FAILSAFE = 0, real
        if sys.platform == "linux":
            from delivery.toolbox.desktop.x_keyboard import Keyboard

            self._keyboard = Keyboard(real=real)

    def size(self) -> tuple[int, int]:
        width, height = pyautogui.size()
        return width, height

    def position(self) -> tuple[int, int]:
        x, y = pyautogui.position()
        return x, y

    def require_on_screen(self, x: int, y: int) -> None:
        width, height = self.size()
        if not (0 <= x < width and 0 <= y < height):
            raise DeliveryError(f"({x}, {y}) is off the screen, which is {width} by {height}.")

    def move(self, x: int, y: int) -> None:
        self.require_on_screen(x, y)
        pyautogui.moveTo(x, y)

    def click(self, x: int, y: int, button: str = "left", count: int = 1) -> None:
        self.move(x, y)
        pyautogui.click(x, y, clicks=count, interval=0.02, button=button)
        self.settle()

    def drag(self, x: int, y: int, to_x: int, to_y: int, button: str) -> None:
        self.require_on_screen(to_x, to_y)
        self.move(x, y)
        self.settle()
        pyautogui.mouseDown(button=button)
        end = None
        try:
            # Toolkits take one jump for no drag, and so does a busy program that reads all the steps at once.
            for step in range(1, _DRAG_STEPS + 1):
                self.settle()
                time.sleep(0.02)
                spot = (x + (to_x - x) * step // _DRAG_STEPS, y + (to_y - y) * step // _DRAG_STEPS)
                pyautogui.dragTo(*spot, button=button, mouseDownUp=False)
            self.settle()
            time.sleep(0.05)
            end = (to_x, to_y)  # until a busy window manager passes the press on, X reports the start
        finally:  # even in the corner that means stop
            pyautogui.platformModule._mouseUp(*(end or self.position()), button)
        self.settle()

    def scroll(self, x: int, y: int, direction: str, amount: int) -> None:
        self.move(x, y)
        turn = pyautogui.vscroll if direction in ("up", "down") else pyautogui.hscroll
        notch = 120 if sys.platform == "win32" else 1
        turn(amount * notch * (1 if direction in ("up", "right") else -1))
        self.settle()

    def press(self, chord: Sequence[str]) -> None:
        pyautogui.failSafeCheck()
        keys = [_NAMES.get(key, key) for key in chord]
        if sys.platform == "linux" and len(keys[-1]) == 1:  # pyautogui takes the layout for the American
            pyautogui.platformModule.keyboardMapping[keys[-1]], shifted = self._keyboard.key_for(keys[-1])
            keys[:0] = ["shift"] * (shifted and "shift" not in keys)
        try:
            for key in keys:
                pyautogui.platformModule._keyDown(key)
        finally:
            for key in reversed(keys):
                pyautogui.platformModule._keyUp(key)
        self.settle()

    def type(self, text: str) -> None:
        """Not pyautogui's `write`, which drops what is not ASCII and takes every layout for the American."""
        pyautogui.failSafeCheck()
        if sys.platform == "linux":
            self._keyboard.type(text)
        else:
            for character in text:
                if character in "\n\t":
                    pyautogui.press(character)
                else:
                    _send(character)

    def settle(self) -> None:
        """Wait until the active window has taken in what was sent."""
        if sys.platform == "linux":
            self._keyboard.settle()
        else:
            time.sleep(0.1)


def _send(character: str) -> None:
    """Both systems take a key event that carries UTF-16 in place of a key."""
    units = memoryview(character.encode("utf-16-le")).cast("H")
    if sys.platform == "darwin":
        import Quartz

        for down in (True, False):
            event = Quartz.CGEventCreateKeyboardEvent(None, 0, down)
            Quartz.CGEventSetFlags(event, 0)
            Quartz.CGEventKeyboardSetUnicodeString(event, len(units), character)
            Quartz.CGEventPost(Quartz.kCGHIDEventTap, event)
        time.sleep(0.005)
    else:
        import uiautomation

        for unit in units:
            uiautomation.SendUnicodeChar(chr(unit))
