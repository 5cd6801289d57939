"""Which of the user's variables reach the command."""

from collections.abc import Mapping

from delivery.core.managed import MARK
from delivery.workspace.sandbox.credentials import is_git_credential, is_withheld
from delivery.workspace.sandbox.policy import Policy

# `git rev-parse --local-env-vars`, and a few more that also point git away from the worktree.
_GIT_REPOSITORY = frozenset(
    {"GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX"}
    | {"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE"}
    | {"GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE"}
    | {"GIT_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_INTERNAL_SUPER_PREFIX"}
)
_NEVER = _GIT_REPOSITORY | {
    "TMUX",
    "TMUX_PANE",
    "GIT_ASKPASS",
    "OLDPWD",
    "DELIVERY_NOTIFY_URLS",
    "DELIVERY_PIN",
}
# These name things that can't be reached from inside. Programs cope better when they are unset.
_HOST_SERVICES = frozenset(
    {"SSH_AUTH_SOCK", "SSH_AGENT_PID", "SSH_ASKPASS", "GIT_SSH", "GIT_SSH_COMMAND", "GPG_AGENT_INFO"}
    | {
        "DBUS_SESSION_BUS_ADDRESS",
        "DISPLAY",
        "WAYLAND_DISPLAY",
        "XAUTHORITY",
        "XDG_RUNTIME_DIR",
        "TMUX_TMPDIR",
    }
    | {"GH_CONFIG_DIR", "GLAB_CONFIG_DIR", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "TMP", "TEMP"}
)
_GIT_SETTING = ("GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_")
_SHORTEST_TOKEN = 16  # a shorter value, such as "true", turns up in other variables by chance


def unconfined(policy: Policy) -> dict[str, str]:
    """What passes even when the sandbox is off."""
    env = {name: value for name, value in policy.env.items() if not name.startswith(_GIT_SETTING)}
    tokens = [
        value
        for name, value in env.items()
        if is_withheld(name) and len(value) >= _SHORTEST_TOKEN and name not in policy.pass_env
        if not value.startswith("/")
    ]
    env |= _git_settings(policy.env, tokens)
    kept = {
        name: value
        for name, value in env.items()
        if name.startswith(_GIT_SETTING) or not (name in _NEVER or is_withheld(name) or _holds(value, tokens))
    }
    return kept | _passed(policy) | {"PWD": str(policy.workdir), MARK: "1"}


def confined(policy: Policy, ours: Mapping[str, str]) -> dict[str, str]:
    """`ours` points programs at the sandbox's own folders. Only `pass_env` overrides it."""
    env = {name: value for name, value in unconfined(policy).items() if name not in _HOST_SERVICES}
    # npm reads its variables in either case.
    env = {name: value for name, value in env.items() if name.lower() not in ours}
    return env | dict(ours) | _passed(policy)


def _passed(policy: Policy) -> dict[str, str]:
    return {name: policy.env[name] for name in policy.pass_env if name in policy.env}


def _holds(value: str, tokens: list[str]) -> bool:
    return any(token in value for token in tokens)


def _git_settings(env: Mapping[str, str], tokens: list[str]) -> dict[str, str]:
    """The GIT_CONFIG_* settings that hold no credential, numbered afresh because git refuses a gap."""
    count = env.get("GIT_CONFIG_COUNT", "")
    given = range(min(int(count), len(env)) if count.isdecimal() else 0)
    pairs = [(env.get(f"GIT_CONFIG_KEY_{n}", ""), env.get(f"GIT_CONFIG_VALUE_{n}", "")) for n in given]
    kept = [(k, v) for k, v in pairs if k and not is_git_credential(k, v) and not _holds(k + v, tokens)]
    settings = {"GIT_CONFIG_COUNT": str(len(kept))} if kept else {}
    for n, (key, value) in enumerate(kept):
        settings |= {f"GIT_CONFIG_KEY_{n}": key, f"GIT_CONFIG_VALUE_{n}": value}
    return settings
