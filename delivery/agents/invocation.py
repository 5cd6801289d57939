"""The pieces from which the built-in drivers make their command lines."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from delivery.agents.driver import Launch, Turn
from delivery.core.errors import DeliveryError

UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
LOST = "The conversation to resume was not found."
GIVE_UP = f"{{ echo '{LOST}' >&2; exit 1; }}"
TOOL_SECONDS = 600  # for one call to the server `team`; some agents would give up after a minute


def message(turn: Turn) -> str:
    """The instructions go with each prompt, because a resumed conversation keeps its old system prompt."""
    if not turn.instructions:
        return turn.prompt
    return f"<delivery_instructions>\n{turn.instructions}\n</delivery_instructions>\n\n{turn.prompt}"


def option(name: str, value: object) -> tuple[str, ...]:
    """One word, so that no value can pass for another option; nothing if there is no value."""
    return (f"{name}={value}",) if value else ()


def after(script: str, values: Sequence[object], argv: Sequence[str]) -> tuple[str, ...]:
    """Run a fixed script in the sandbox with `values` as $1, $2 and so on, and then become `argv`."""
    whole = f'{{\n{script}\n}} </dev/null\nshift {len(values)}\nexec "$@"'
    return ("/bin/sh", "-c", whole, argv[0], *map(str, values), *argv)


def refusal(turn: Turn, id_pattern: str) -> Launch | None:
    """An id comes from inside a sandbox. One of the wrong shape reaches no CLI, and counts as lost."""
    if turn.conversation is None or re.fullmatch(id_pattern, turn.conversation):
        return None
    return Launch(("/bin/sh", "-c", GIVE_UP))


def settings_in(env: Mapping[str, str], variable: str, *tables: str) -> dict[str, Any]:
    """The user's JSON in a variable that we add to, at its top or in these tables."""
    with suppress(ValueError):
        found = json.loads(env.get(variable) or "{}")
        if isinstance(found, dict) and all(isinstance(found.get(table, {}), dict) for table in tables):
            return found
    raise DeliveryError(
        f"This turn adds to {variable}, which is not a plain JSON object.",
        "Remove any comments and trailing commas from it.",
    )


def folder(env: Mapping[str, str], variable: str, default: str = "") -> Path:
    """The folder that the variable names, or else `default` in the home."""
    return Path(env[variable]) if env.get(variable) else home(env) / default


def home(env: Mapping[str, str]) -> Path:
    return Path(env["HOME"]) if env.get("HOME") else Path.home()


def named(env: Mapping[str, str], *variables: str) -> tuple[Path, ...]:
    return tuple(Path(env[name]) for name in variables if env.get(name, "").startswith("/"))


def inside(parent: Path, *names: str) -> tuple[Path, ...]:
    """A name with a star stands for the files that match it now."""
    return tuple(p for name in names for p in (sorted(parent.glob(name)) if "*" in name else [parent / name]))
