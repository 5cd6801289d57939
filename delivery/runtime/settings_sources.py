"""Reading settings from `DELIVERY_<KEY>` variables and the two `delivery.conf` files."""

import io
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import Field, fields
from pathlib import Path
from typing import Any, NamedTuple

from dotenv.parser import parse_stream

from delivery.agents.registry import canonical
from delivery.core.errors import DeliveryError
from delivery.runtime.project import Project
from delivery.runtime.settings import DriverSettings, Settings, command, word_list
from delivery.workspace import text_files
from delivery.workspace.tracked import is_tracked_setting

FILE = "delivery.conf"
_LONGEST_VALUE = 32_000  # splitting a word takes time by the square of its length
_KEYS = {field.name: field for field in fields(Settings) if field.metadata}
_DRIVER_KEYS = {field.name: field for field in fields(DriverSettings)}
_DRIVER_KEY = re.compile(rf"driver_([\w.-]+)_({'|'.join(_DRIVER_KEYS)})")
_ASSIGNMENT = re.compile(r"\s*(?:export\s+)?([\w.-]+)\s*=(.*)")
_HOME = r"^(?:~|\$HOME|\$\{HOME\})(?=/)"


class _Entry(NamedTuple):
    key: str
    value: str
    origin: str


def home_of(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def for_notices(project: Project, env: Mapping[str, str]) -> Settings:
    """Only the keys that notices need, so that a mistake in another line, which stalls tasks, can be told."""
    return load(project, env, "notify_|progress_|chat_language")


def load(project: Project | None, env: Mapping[str, str], only: str = "") -> Settings:
    """`only` is a pattern; lines and variables without it are not looked at."""
    entries = list(_read(home_of(env) / ".openclaw" / FILE, only))
    if project:
        own = list(_read(project.state / FILE, only))
        _refuse_tracked_trust(project, own)
        entries += own
    entries += (entry for entry in _variables(env) if re.search(only, entry.key))
    values: dict[str, dict[str, Any]] = {"": {}}
    for entry in entries:
        driver, field = _field(entry)
        value = _parse(entry, field)
        if field.metadata["parse"] is word_list:
            value = shlex.join(
                re.sub(_HOME, lambda _: str(home_of(env)), word) for word in shlex.split(value)
            )
        values.setdefault(driver, {})[field.name] = value
    general = values.pop("")
    return Settings(**general, drivers={name: DriverSettings(**keys) for name, keys in values.items()})


def _lookup(key: str) -> tuple[str, Field[Any]] | None:
    """The driver that a key is about, if any, and its field."""
    if key in _KEYS:
        return "", _KEYS[key]
    found = _DRIVER_KEY.fullmatch(key)
    return (canonical(found[1]), _DRIVER_KEYS[found[2]]) if found else None


def _field(entry: _Entry) -> tuple[str, Field[Any]]:
    if found := _lookup(entry.key):
        return found
    import difflib

    near = difflib.get_close_matches(entry.key[:80], _KEYS, n=1)
    fix = f"Did you mean {near[0]}?" if near else "Remove the line."
    raise DeliveryError(f"{entry.origin}: there is no setting named {entry.key[:80]}.", fix)


def _parse(entry: _Entry, field: Field[Any]) -> Any:
    try:
        return field.metadata["parse"](entry.value) if entry.value else field.default
    except ValueError as error:
        raise DeliveryError(
            f"{entry.origin}: {entry.key} is {entry.value[:80]!r}.", f"Give {error}."
        ) from None


def _variables(env: Mapping[str, str]) -> Iterator[_Entry]:
    # An unknown one is not an error: we ourselves give agents DELIVERY_TASK_ID and the like.
    for name, value in env.items():
        if name.startswith("DELIVERY_") and _lookup(key := name.removeprefix("DELIVERY_").lower()):
            yield _Entry(key, value.strip(), f"The variable {name}")


def _read(path: Path, only: str) -> Iterator[_Entry]:
    # Line by line, so that a quote left open can't swallow the settings after it.
    for number, line in enumerate(text_files.read_settings(path).split("\n"), 1):
        if line.strip() and not line.lstrip().startswith("#") and re.search(only, line.lower()):
            yield entry_in(line, f"{path}, line {number}")


def entry_in(line: str, origin: str) -> _Entry:
    written = _ASSIGNMENT.fullmatch(line)
    if not written or "\0" in line:
        raise DeliveryError(f"{origin}: this is not a key=value line.", "Correct it, or start it with #.")
    key, raw = written[1].lower().removeprefix("conf_"), written[2].strip()
    if len(raw) > _LONGEST_VALUE:
        raise DeliveryError(f"{origin}: the value is over {_LONGEST_VALUE:,} characters.", "Shorten it.")
    # Between plain quotes they may be meant.
    if advice := text_files.lookalike(re.split("[\"']| #", raw, maxsplit=1)[0]):
        raise DeliveryError(
            f"{origin}: the value of {key[:80]} has a character that only looks plain.", advice
        )
    found = _lookup(key)
    try:
        is_command = found is not None and found[1].metadata["parse"] in (command, word_list)
        return _Entry(key, _command(raw) if is_command else _value(line), origin)
    except ValueError:
        cause = f"{origin}: the quotes around the value of {key} do not match."
        raise DeliveryError(cause, "Correct them.") from None


def _value(line: str) -> str:
    binding = next(parse_stream(io.StringIO(line)))
    if binding.error:
        raise ValueError
    return binding.value or ""


def _command(raw: str) -> str:
    """Quotes and backslashes belong to the command, unless the whole of it is quoted."""
    words = shlex.split(raw, comments=True) if raw.startswith(("'", '"')) else []
    is_program = len(words) == 1 and os.path.isfile(words[0])  # noqa: PTH113 - Path raises on a long name
    return words[0] if len(words) == 1 and not is_program else raw


def has_tracked_commands(project: Project) -> bool:
    """Whether set-up or the check came with the repository, so that a stranger may have chosen its paths."""
    commands = _read(project.state / FILE, "setup_command|check_command")
    return any("/" in entry.value for entry in commands) and is_tracked_setting(project.root, FILE)


def _refuse_tracked_trust(project: Project, entries: list[_Entry]) -> None:
    trusting = [entry for entry in entries if (found := _lookup(entry.key)) and found[1].metadata["trust"]]
    if trusting and is_tracked_setting(project.root, FILE):
        entry = trusting[0]
        cause = f"{entry.origin}: {entry.key} widens trust, so a file that git tracks may not set it."
        raise DeliveryError(cause, f"Move it to ~/.openclaw/{FILE} or DELIVERY_{entry.key.upper()}.")
