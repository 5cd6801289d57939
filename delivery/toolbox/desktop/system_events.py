"""macOS's elements: System Events, through system_events.js. It has never been run on macOS."""

import json
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from delivery.core.errors import DeliveryError
from delivery.toolbox.desktop.elements import Element

_NOT_ALLOWED = re.compile(r"-1743|-25211|assistive access")
_SECONDS = 60


class SystemEvents:
    name = "System Events"

    def walk(self, title: str | None) -> Iterator[Element]:
        walked = _run(job="walk", title=title)
        for found in walked["found"]:
            role = re.sub(r"\B([A-Z])", r" \1", found.pop("role").removeprefix("AX")).lower()
            yield Element(role, **found)
        if not walked["whole"]:
            raise TimeoutError

    def press(self, element: Element) -> bool:
        return bool(_run(job="press", handle=element.handle))

    def fill(self, element: Element, text: str) -> bool:
        # A password field takes a value without telling its program, so that is typed.
        return "password" not in element.states and bool(_run(job="fill", handle=element.handle, text=text))

    def focus(self, element: Element) -> bool:
        return bool(_run(job="focus", handle=element.handle))


def _run(**request: object) -> Any:
    """The request goes in as a JSON literal on standard input: any process can read a command line."""
    script = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    source = f"{script}\nJSON.stringify(answer({json.dumps(request)}));\n"
    done = subprocess.run(
        ("osascript", "-l", "JavaScript", "-"), input=source, capture_output=True, text=True, timeout=_SECONDS
    )
    if _NOT_ALLOWED.search(done.stderr):
        fix = "Allow your terminal under System Settings, Privacy & Security, in Accessibility and in Automation."
        raise DeliveryError("macOS does not let this program use System Events.", fix)
    if done.returncode:
        raise DeliveryError(f"System Events failed: {' '.join(done.stderr.split())[-300:]}")
    return json.loads(done.stdout)
