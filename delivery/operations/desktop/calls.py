"""A desktop operation by its name, with its arguments checked. Agents and people both come this way."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from delivery.operations.desktop.actions import ACTING, LOOKING, Desktop
from delivery.operations.desktop.results import Result
from delivery.operations.tools.tool import Tool
from delivery.runtime.desktop.oversight import Oversight
from delivery.toolbox.desktop.screen import Screen

PREFIX = "claw_desktop_"


@dataclass(frozen=True)
class _Described(Tool):
    @property
    def name(self) -> str:
        return PREFIX + super().name


@cache
def tools() -> dict[str, Tool]:
    blank = Desktop.__new__(Desktop)  # only its methods' signatures are read
    return {name: _Described(getattr(blank, name), name in LOOKING) for name in (*LOOKING, *ACTING)}


def call(
    screen: Screen, oversight: Oversight, name: str, given: Mapping[str, object], gone: threading.Event
) -> Result:
    arguments = tools()[name].checked(given)
    result: Result = getattr(Desktop(screen, oversight, gone), name)(**arguments)
    return result
