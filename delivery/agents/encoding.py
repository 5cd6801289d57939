"""Events as JSON objects, each with its class's name as `type`."""

from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin

T = TypeVar("T")


def encode(event: Any) -> dict[str, Any]:
    return {"type": type(event).__name__, **{f.name: _plain(getattr(event, f.name)) for f in fields(event)}}


def decode(record: dict[str, Any], kinds: Iterable[type[T]]) -> T:
    """Raises KeyError, TypeError or ValueError unless the record is a well-formed one of `kinds`."""
    event: T = _typed(record, {kind.__name__: kind for kind in kinds}[record["type"]])
    return event


def rewrite(value: T, change: Callable[[str], str]) -> T:
    """The event with all its text changed."""
    new: Any = value
    if type(value) is str:
        new = change(new)
    elif isinstance(value, tuple):
        new = tuple(rewrite(item, change) for item in value)
    elif is_dataclass(value):
        new = replace(new, **{f.name: rewrite(getattr(value, f.name), change) for f in fields(value)})
    changed: T = new
    return changed


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return {f.name: _plain(getattr(value, f.name)) for f in fields(value)} if is_dataclass(value) else value


def _typed(value: Any, kind: Any) -> Any:
    """Pydantic does this too, but importing it would add a third to a direct run's start."""
    parts = get_args(kind)
    if isinstance(kind, UnionType):
        return None if value is None else _typed(value, parts[0])
    if get_origin(kind) is tuple:
        each = parts[:1] * len(value) if parts[-1] is ... else parts
        return tuple(_typed(item, part) for item, part in zip(value, each, strict=True))
    if is_dataclass(kind) and isinstance(kind, type):
        return kind(**{f.name: _typed(value[f.name], f.type) for f in fields(kind) if f.name in value})
    if issubclass(kind, Enum):
        return kind(value)
    if not isinstance(value, (int, float) if kind is float else kind):
        raise TypeError(value)
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
