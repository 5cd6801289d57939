"""What the desktop tools lack on this machine, and how to get it."""

import os
import shutil
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from delivery import extras
from delivery.workspace.packages import install_advice

_MODULES = ("pyautogui", "pywinctl", "pytesseract", "PIL")
_ELEMENT_MODULES = {"linux": ("jeepney",), "win32": ("uiautomation",)}
# Program -> its package on Debian, on Fedora, and on the others.
_PACKAGES = {
    "Xvfb": ("xvfb", "xorg-x11-server-Xvfb", "xorg-server-xvfb"),
    "xrandr": ("x11-xserver-utils", "xrandr", "xorg-xrandr"),
    "xauth": ("xauth", "xorg-x11-xauth", "xorg-xauth"),
    "dbus-daemon": ("dbus", "dbus-daemon", "dbus"),
    "tesseract": ("tesseract-ocr", "tesseract", "tesseract"),
}


@dataclass(frozen=True)
class Lack:
    cause: str
    fix: str
    fatal: bool = True  # no tool works until it is mended


def lacking(env: Mapping[str, str], *, real: bool) -> list[Lack]:
    found = []
    if not all(map(find_spec, (*_MODULES, *_ELEMENT_MODULES.get(sys.platform, ())))):
        found.append(Lack("The extra `desktop` is not installed.", extras.advice("desktop")))
    if sys.platform == "linux":
        found += _for_real_x(env) if real else _for_private_x(env)
        found += program(env, "xrandr", "the list of windows", fatal=True)
    elif not real:
        found.append(Lack("Only Linux has a private display.", "desktop_screen=real gives the real screen."))
    return found + program(env, "tesseract", "OCR")


def program(env: Mapping[str, str], name: str, purpose: str, *, fatal: bool = False) -> list[Lack]:
    if shutil.which(name, path=env.get("PATH", os.defpath)):
        return []
    debian, fedora, other = _PACKAGES.get(name, (name, name, name))
    package = debian if Path("/etc/debian_version").exists() else fedora if shutil.which("dnf") else other
    return [Lack(f"{name} is not installed, and {purpose} needs it.", f"{install_advice(package)}.", fatal)]


def accessibility_services() -> list[Path]:
    """The folders that say how to start AT-SPI's registry."""
    shares = ("/usr/share", "/usr/local/share", "/run/current-system/sw/share")
    folders = (Path(share, "dbus-1/accessibility-services") for share in shares)
    return [folder for folder in folders if folder.is_dir()]


def _for_private_x(env: Mapping[str, str]) -> Iterator[Lack]:
    for name in ("Xvfb", "openbox"):
        yield from program(env, name, "the private display", fatal=True)
    yield from program(env, "dbus-daemon", "finding elements without OCR")
    if not accessibility_services():
        cause = "AT-SPI is not installed, and finding elements without OCR needs it."
        yield Lack(cause, f"{install_advice('at-spi2-core')}.", fatal=False)


def _for_real_x(env: Mapping[str, str]) -> Iterator[Lack]:
    if env.get("WAYLAND_DISPLAY") or env.get("XDG_SESSION_TYPE") == "wayland":
        fix = "Log in to an X11 session, or use the private display."
        yield Lack("This is a Wayland session, whose windows X11 programs can't see or work.", fix)
    elif not env.get("DISPLAY"):
        fix = "Start delivery from your desktop session, or use the private display."
        yield Lack("There is no display: DISPLAY is not set.", fix)
    yield from program(env, "xauth", "launching in the sandbox")
