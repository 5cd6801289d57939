"""Edits to TOML text. tomlkit takes the comment above a table for part of the table before it, so whole
tables come and go by their lines."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

import tomlkit

Keys = Sequence[str | int]


def parse(text: str) -> Any:
    return tomllib.loads(text, parse_float=lambda number: number if "nan" in number else float(number))


def put(text: str, keys: Keys, value: Any) -> str:
    if isinstance(value, dict):
        table = tomlkit.dumps(reduce(lambda inner, key: {key: inner}, reversed(keys), value))
        longer = f"{text.removesuffix(chr(10))}\n\n{table}" if text else table
        with suppress(tomllib.TOMLDecodeError):  # an inline table can't be added to from outside
            parse(longer)
            return longer
    document: Any = tomlkit.parse(text)
    if isinstance(parent := reduce(getitem, keys[:-1], document), list):
        parent.append(value)
    else:
        parent[keys[-1]] = value
    return tomlkit.dumps(document)


def delete(text: str, keys: Keys) -> str:
    kept: list[str] = []
    blanks: list[str] = []
    inside = False
    for line in text.splitlines(keepends=True):
        if not line.strip():
            blanks.append(line)
            continue
        if (table := _header(line)) is not None:
            inside = table[: len(keys)] == list(keys)
        if not inside or line.lstrip().startswith("#"):
            kept += [*blanks, line]
        elif table is not None:
            kept += blanks[1:]
        blanks = []
    if (shorter := "".join(kept + blanks)) != text:
        return shorter
    document: Any = tomlkit.parse(text)
    del reduce(getitem, keys[:-1], document)[keys[-1]]
    return tomlkit.dumps(document)


def keeps_parent(text: str, keys: Keys) -> bool:
    """Whether the parent has a header, which we never write."""
    return any(_header(line) == list(keys[:-1]) for line in text.splitlines())


def _header(line: str) -> list[str] | None:
    """The keys of the table that this line begins."""
    if not line.lstrip().startswith("["):
        return None
    try:
        table, keys = tomllib.loads(line), []
    except tomllib.TOMLDecodeError:
        return None
    while isinstance(table, dict) and table:
        [(key, table)] = table.items()
        keys.append(key)
    return keys
