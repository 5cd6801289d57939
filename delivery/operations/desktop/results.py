"""What a desktop operation returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Found = Mapping[str, Any]


@dataclass(frozen=True)
class Result:
    summary: str
    lines: Sequence[str] = ()  # text from the screen, and so anyone's
    data: Found = field(default_factory=dict)  # the same, for programs
    image: str = ""  # in base64
    image_kind: str = "png"


def place(box: Sequence[int] | None) -> str:
    return "at {},{} size {}x{}".format(*box) if box else ""


def window_line(window: Found) -> str:
    states = [state for state in ("active", "hidden") if window[state]]
    return " ".join(
        (window["id"], repr(window["title"]), f"({window['app']})", place(window["box"]), *states)
    )


def element_line(element: Found) -> str:
    name, value = element["name"], element["value"]
    words = (element["role"], name and repr(name), value and f"= {value!r}", place(element["box"]))
    return " ".join(filter(None, (*words, *element["states"])))


def tree(found: Found) -> Result:
    """Without the nameless boxes that only lay other things out."""
    lines, above = [], list[int]()
    for each in found["elements"]:
        boxes = ("filler", "panel", "pane", "group", "section", "viewport", "scroll pane")
        above = [depth for depth in above if depth < each["depth"]]
        if each["name"] or each["value"] or each["role"] not in boxes:
            lines.append("  " * len(above) + element_line(each))
            above.append(each["depth"])
    return Result(_count("Elements", found, len(lines)), lines, found)


def matches(found: Found) -> Result:
    lines = [f"{n}: {element_line(each)}" for n, each in enumerate(found["elements"], 1)]
    return Result(_count("Matches", found, len(lines)), lines, found)


def _count(what: str, found: Found, count: int) -> str:
    read = any(each["role"] == "ocr" for each in found["elements"])
    cut = "" if found["whole"] else " There were too many to go through; name a window."
    return f"{what}: {count}{', read by OCR' * read}.{cut}"
