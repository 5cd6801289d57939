"""Which drivers there are, and which one a task gets."""

import re
import shutil
from collections.abc import Collection, Iterable, Mapping
from importlib import import_module
from pathlib import Path

from delivery.agents.driver import Driver
from delivery.core.errors import DeliveryError

# In the order that `auto` tries them. A driver's module is imported only when it is asked for.
_CLASSES = {
    "codex": "codex.Codex",
    "claudecode": "claude_code.ClaudeCode",
    "opencode": "opencode.OpenCode",
    "gemini-cli": "gemini_cli.GeminiCli",
}
_ALIASES = {"claude": "claudecode", "claude-code": "claudecode", "gemini": "gemini-cli"}
_FRONT_END = r"(?i)\b(front-?end|ui|css|tailwind|components?|layouts?|styles?)\b"

BUILT_IN: tuple[str, ...] = tuple(_CLASSES)


def canonical(name: str) -> str:
    """The one spelling of a driver's name."""
    plain = name.strip().lower().replace("_", "-")
    return _ALIASES.get(plain, plain)


def load(name: str, command: str | None) -> Driver:
    """The driver of that name. The user's command wins over a built-in driver."""
    name = canonical(name)
    if command:
        from delivery.agents.command import OwnCommand

        return OwnCommand(name, command)
    if name not in _CLASSES:
        raise _unknown(name, BUILT_IN)
    module, _, attribute = _CLASSES[name].partition(".")
    driver: Driver = getattr(import_module(f"delivery.agents.{module}"), attribute)()
    return driver


def choose(
    requested: str,
    prompt: str,
    *,
    default: str,
    commands: Mapping[str, str],
    disabled: Collection[str],
    path: str,
    root: Path,
) -> str:
    """The canonical name of an enabled, installed driver: the one requested, or the best for `auto`."""
    own = {canonical(name): command for name, command in commands.items() if command}
    off = {canonical(name) for name in disabled}
    automatic = canonical(requested) == "auto"
    names = _preferences(prompt, canonical(default)) if automatic else [canonical(requested)]
    # A misspelt default must not quietly send the user's code to another vendor.
    for name in names:
        if name not in own and name not in _CLASSES:
            raise _unknown(name, (*BUILT_IN, *own))
    enabled = [name for name in names if name not in off]
    if not enabled:
        cause = "Every driver is disabled." if automatic else f"The driver {names[0]} is disabled."
        raise DeliveryError(cause, f"Set {_setting(names[0], 'enabled')}=true, or pass another --driver.")
    for name in enabled:
        if _installed(load(name, own.get(name)).executable, path, root):
            return name
    raise _missing([load(name, own.get(name)) for name in enabled])


def _preferences(prompt: str, default: str) -> list[str]:
    first = ["claudecode"] if re.search(_FRONT_END, prompt) else []
    second = [] if default == "auto" else [default]
    return list(dict.fromkeys([*first, *second, *BUILT_IN]))


def _installed(executable: str, path: str, root: Path) -> bool:
    program = str(root.absolute() / executable) if "/" in executable else executable
    return shutil.which(program, path=path) is not None


def _setting(name: str, suffix: str) -> str:
    return f"driver_{name.replace('-', '_')}_{suffix}"


def _unknown(name: str, choices: Iterable[str]) -> DeliveryError:
    return DeliveryError(
        f"There is no driver named {name!r}.",
        f"Choose from auto, {', '.join(dict.fromkeys(choices))}, or set driver_<name>_command.",
    )


def _missing(drivers: list[Driver]) -> DeliveryError:
    first = drivers[0]
    cause = (
        f"The driver {first.name} is not installed: {first.executable} was not found."
        if len(drivers) == 1
        else f"No coding agent is installed (looked for {', '.join(d.executable for d in drivers)})."
    )
    return DeliveryError(cause, f"To get {first.name}: {first.install_hint}")
