"""Edits to JSON, JSONC and JSON5 text. Libraries read each key and value; we only splice between them."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import json5

Keys = Sequence[str | int]
_GAP = re.compile(r"(?>(?:[\s\ufeff]+|//[^\r\n\u2028\u2029]*|/\*.*?\*/)*)", re.DOTALL)
_BARE_KEY = re.compile(r"[^\s:/]+")
_FAST = json.JSONDecoder(parse_constant=str)  # as text, since NaN would not equal itself


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int
    comma: int | None


class _Container(NamedTuple):
    start: int
    members: list[_Member]
    close: int


@lru_cache(maxsize=4)  # each of a host's entries reads the file again; callers don't change the result
def parse(text: str) -> Any:
    if _skip(text, 0) == len(text):
        return {}
    try:
        return _FAST.decode(text)  # Claude Code's file runs to megabytes, and json5 is slow
    except ValueError:
        value, error, position = json5.parse(text, parse_constant=str)
    if error:
        raise ValueError(f"line {text.count(chr(10), 0, position) + 1}: {error.partition(' ')[2]}")
    return value


def put(text: str, keys: Keys, value: Any) -> str:
    if _skip(text, 0) == len(text):
        text += "{}\n" if text[-1:] in ("", "\n") else "\n{}\n"
    parent = _find(text, keys[:-1])
    if old := _member(parent, keys[-1]):
        return text[: old.value] + _render(value, text, _indent(text, old.start)) + text[old.end :]
    label = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
    at, outer = len(text[: parent.close].rstrip()), _indent(text, parent.start)
    last = parent.members[-1] if parent.members else None
    closes_apart = "\n" in text[at : parent.close]
    if last and not closes_apart:
        new = f" {label}{json.dumps(value, ensure_ascii=False)}"
    else:
        own_line = last and "\n" in text[parent.start : last.start]
        indent = _indent(text, last.start) if last and own_line else outer + _step(text)
        new = f"\n{indent}{label}{_render(value, text, indent)}"
    if last is None:
        return text[:at] + new + ("" if closes_apart else f"\n{outer}") + text[at:]
    if last.comma is not None:
        return f"{text[:at]}{new},{text[at:]}"
    return f"{text[: last.end]},{text[last.end : at]}{new}{text[at:]}"


def delete(text: str, keys: Keys) -> str:
    parent = _find(text, keys[:-1])
    member = _member(parent, keys[-1])
    assert member
    before, after = text[: member.start], text[member.end :]
    if member.comma is not None:
        after = text[member.end : member.comma] + text[member.comma + 1 :]
    elif len(parent.members) > 1 and (comma := parent.members[-2].comma) is not None:
        before = before[:comma] + before[comma + 1 :]
    # The line break before it may be what ends a comment.
    before = before.rstrip() if re.match(r"[ \t]*\r?\n", after) else before.rstrip(" \t")
    if before.endswith(("{", "[")) and len(before) == parent.start + 1 and after.lstrip()[0] in "}]":
        after = after.lstrip()
    return before + after


def keeps_parent(text: str, keys: Keys) -> bool:
    """Whether a comment stands beside this, its parent's only member."""
    parent = _find(text, keys[:-1])
    return "/" in text[parent.start : parent.members[0].start] + text[parent.members[-1].end : parent.close]


def _find(text: str, keys: Keys) -> _Container:
    container = _container(text, _skip(text, 0))
    for key in keys:
        member = _member(container, key)
        assert member
        container = _container(text, member.value)
    return container


def _member(container: _Container, key: str | int) -> _Member | None:
    return next((member for member in reversed(container.members) if member.key == key), None)


def _container(text: str, start: int) -> _Container:
    """The text is known to be valid."""
    members: list[_Member] = []
    at = _skip(text, start + 1)
    while text[at] not in "}]":
        key: str | int = len(members)
        value = at
        if text[start] == "{":
            bare = None if text[at] in "\"'" else _BARE_KEY.match(text, at)
            key, end = (bare[0], bare.end()) if bare else _value(text, at)
            value = _skip(text, _skip(text, end) + 1)
        end = _value(text, value)[1]
        after = _skip(text, end)
        comma = after if text[after] == "," else None
        members.append(_Member(key, at, value, end, comma))
        at = after if comma is None else _skip(text, comma + 1)
    return _Container(start, members, at)


def _value(text: str, start: int) -> tuple[Any, int]:
    try:
        if text[start] in '{["':  # of a number such as 0x1F, json would read only the start
            return _FAST.raw_decode(text, start)
    except ValueError:
        pass
    value, _, end = json5.parse(text, start=start, consume_trailing=False)
    return value, end


def _skip(text: str, start: int) -> int:
    gap = _GAP.match(text, start)
    assert gap
    return gap.end()


def _indent(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _step(text: str) -> str:
    found = re.search(r"""^([ \t]+)["'\w]""", text, re.MULTILINE)
    return found[1] if found else "  "


def _render(value: Any, text: str, indent: str) -> str:
    return json.dumps(value, indent=_step(text), ensure_ascii=False).replace("\n", f"\n{indent}")
