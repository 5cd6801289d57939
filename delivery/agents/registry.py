"""Which drivers there are, and which one a task gets."""

import re
import shutil
from collections.abc import Collection, Iterable, Mapping
from importlib import import_module
from pathlib import Path

from delivery.agents.driver import BuiltIn, Driver
from delivery.core.errors import DeliveryError

# In the order that `auto` tries them. A driver's module is imported only when it is asked for.
_CLASSES = {
    "codex": "codex.Codex",
    "claudecode": "claude_code.ClaudeCode",
    "opencode": "opencode.OpenCode",
    "gemini-cli": "gemini_cli.GeminiCli",
}
# The same agents over ACP. Any other name with this ending is the user's own ACP agent.
_ACP = "-acp"
_OVER_ACP = {
    "codex-acp": "codex",
    "claude-acp": "claudecode",
    "opencode-acp": "opencode",
    "gemini-acp": "gemini-cli",
}
_ALIASES = {
    "claude": "claudecode",
    "claude-code": "claudecode",
    "gemini": "gemini-cli",
    "claudecode-acp": "claude-acp",
    "claude-code-acp": "claude-acp",
    "gemini-cli-acp": "gemini-acp",
}
_FRONT_END = r"(?i)\b(front-?end|ui|css|tailwind|components?|layouts?|styles?)\b"

BUILT_IN: tuple[str, ...] = tuple(_CLASSES)


def canonical(name: str) -> str:
    """The one spelling of a driver's name."""
    plain = name.strip().lower().replace("_", "-")
    return _ALIASES.get(plain, plain)


def speaks_acp(name: str) -> bool:
    return canonical(name).endswith(_ACP)


def over_acp(name: str) -> str:
    """The name of the driver that runs the same agent over ACP, whether or not there is one."""
    return canonical(name if speaks_acp(name) else canonical(name) + _ACP)


def agent_of(name: str) -> str:
    """The plain driver's name, for a built-in ACP one."""
    return _OVER_ACP.get(name, name)


def load(name: str, command: str | None) -> Driver:
    """The driver of that name. The user's command wins over a built-in driver."""
    name = canonical(name)
    if name in _OVER_ACP or (command and speaks_acp(name)):
        from delivery.agents.acp.driver import AcpAgent

        return AcpAgent(name, command, _built_in(_OVER_ACP[name]) if name in _OVER_ACP else None)
    if command:
        from delivery.agents.command import OwnCommand

        return OwnCommand(name, command)
    if name not in _CLASSES:
        raise _unknown(name, (*BUILT_IN, *_OVER_ACP))
    return _built_in(name)


def _built_in(name: str) -> BuiltIn:
    module, _, attribute = _CLASSES[name].partition(".")
    driver: BuiltIn = getattr(import_module(f"delivery.agents.{module}"), attribute)()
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
    env: Mapping[str, str] | None = None,
    away: bool = False,
) -> str:
    """The canonical name of an enabled, installed driver: the one requested, or the best for `auto`.

    With `env`, an agent also counts that its driver finds off the `path`. One that runs `away`, on a
    worker, need not be installed here, and one that is asked for by name need not even be known here.
    """
    own = {canonical(name): command for name, command in commands.items() if command}
    off = {canonical(name) for name in disabled}
    automatic = canonical(requested) == "auto"
    names = _preferences(prompt, canonical(default)) if automatic else [canonical(requested)]
    # A misspelt default must not quietly send the user's code to another vendor.
    for name in names:
        theirs = away and not automatic and re.fullmatch(r"[\w.-]{1,64}", name)
        if name not in own and agent_of(name) not in _CLASSES and not theirs:
            raise _unknown(name, (*BUILT_IN, *_OVER_ACP, *own))
    enabled = [name for name in names if not off & {name, agent_of(name)}]
    if not enabled:
        cause = "Every driver is disabled." if automatic else f"The driver {names[0]} is disabled."
        setting = _setting(names[0] if names[0] in off else agent_of(names[0]), "enabled")
        raise DeliveryError(cause, f"Set {setting}=true, or pass another --driver.")
    if away and not automatic:
        return enabled[0]
    for name in enabled:
        driver = load(name, own.get(name))
        if (env and driver.files(env).programs) or _installed(driver.executable, path, root):
            return name
    if away:
        return canonical(default) if canonical(default) in enabled else enabled[0]
    spare = [name for name in own if automatic and name not in {*off, *names}]
    raise _missing([load(name, own.get(name)) for name in enabled], spare)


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


def _missing(drivers: list[Driver], own: list[str]) -> DeliveryError:
    first = drivers[0]
    cause = (
        f"The driver {first.name} is not installed: {first.executable} was not found."
        if len(drivers) == 1
        else f"No coding agent is installed (looked for {', '.join(d.executable for d in drivers)})."
    )
    yours = f"For your own driver, set default_driver={own[0]} or pass --driver {own[0]}. " if own else ""
    return DeliveryError(cause, f"{yours}To get {first.name}: {first.install_hint}")
