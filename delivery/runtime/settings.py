"""Every setting: its default, what it may be, and what it means."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import isfinite
from pathlib import Path
from typing import Any, TypeVar

from delivery.agents import registry

T = TypeVar("T")
_TRUTH = {
    **dict.fromkeys(("true", "on", "yes", "1"), True),
    **dict.fromkeys(("false", "off", "no", "0"), False),
}


def flag(value: str) -> bool:
    if value.lower() not in _TRUTH:
        raise ValueError("true or false (or on or off)")
    return _TRUTH[value.lower()]


def count(value: str) -> int:
    if not (value.isdecimal() and 0 < int(value) < 1_000_000):
        raise ValueError("a whole number, 1 or more")
    return int(value)


def amount(value: str) -> float:
    try:
        number = float(value)
    except ValueError:
        number = -1
    if not (isfinite(number) and number >= 0):
        raise ValueError("a number such as 15 or 0.5")
    return number


def span(value: str) -> float:
    if not amount(value):
        raise ValueError("a number above 0")
    return amount(value)


def forge_name(value: str) -> str:
    if value.lower() not in ("local", "github", "gitea", "forgejo", "gitlab"):
        raise ValueError("local, github, gitea or gitlab")
    return value.lower()


def language(value: str) -> str:
    if value.lower() not in ("en", "zh"):
        raise ValueError("en or zh")
    return value.lower()


def screen_name(value: str) -> str:
    if value.lower() not in ("private", "real"):
        raise ValueError("private or real")
    return value.lower()


def address(value: str) -> str:
    found = re.fullmatch(r"(?:[A-Za-z0-9._-]+|\[[0-9a-fA-F:.]+\]):([0-9]{1,5})", value)
    if not (found and 0 < int(found[1]) < 65536):
        raise ValueError("a host and a port, such as temporal.example.org:7233")
    return value


def names(value: str) -> tuple[str, ...]:
    return tuple(value.replace(",", " ").split())


def paths(value: str) -> tuple[str, ...]:
    """Separated by commas or colons, or by a space before the next path."""
    return tuple(
        filter(None, (part.strip(" \"'") for part in re.split(r"[,:]|(?<!\s)\s+(?=[\"']?(?:~/|/))", value)))
    )


def urls(value: str) -> tuple[str, ...]:
    """Separated by spaces, or by a comma before the next one. Never refused here, which would print it."""
    return tuple(filter(None, re.split(r",?\s+|,(?=\w+://)", value)))


def event_names(value: str) -> tuple[str, ...]:
    from delivery.runtime.notices.events import NOISY, USUAL

    return _some_of(value, (*USUAL, *NOISY))


def sender_names(value: str) -> tuple[str, ...]:
    from delivery.runtime.notices.registry import SENDERS

    return _some_of(value, (*SENDERS, "none"))


def _some_of(value: str, known: tuple[str, ...]) -> tuple[str, ...]:
    if not set(names(value.lower())) <= set(known):
        raise ValueError(f"some of {', '.join(known)}")
    return names(value.lower())


def command(value: str) -> str:
    """For a shell, or to be split like one. Its own quotes and `#` are its own business."""
    return value


def word_list(value: str) -> str:
    try:
        return shlex.join(shlex.split(value, comments=" #" in value))
    except ValueError:
        raise ValueError("a command whose quotes are closed") from None


def _key(default: T, parse: Callable[[str], Any], meaning: str, *, trust: bool = False) -> T:
    """A key with `trust` widens what agents or strangers can do, so a tracked file may not set it."""
    return field(default=default, metadata={"parse": parse, "meaning": meaning, "trust": trust})


@dataclass(frozen=True)
class DriverSettings:
    enabled: bool = _key(True, flag, "Whether the driver may be used")
    model: str = _key("", str, "Its model; by default the agent's own")
    reasoning: str = _key("", str, "Its reasoning effort; by default the agent's own")
    command: str = _key("", word_list, "Your own driver of this name", trust=True)


@dataclass(frozen=True)
class Settings:
    forge: str = _key("", forge_name, "`local`, `github`, `gitea` or `gitlab`; by default from the remote")
    forge_url: str = _key("", str, "The root of the forge's site; by default from the remote", trust=True)
    base_remote: str = _key("", str, "The remote with the base branch and the pull requests", trust=True)
    push_remote: str = _key("", str, "The remote that branches are pushed to", trust=True)
    base_branch: str = _key("", str, "The branch to merge into; by default the repository's default branch")
    worktree_base: str = _key("", str, "Where worktrees go; by default `~/code-worktrees/<repo>`", trust=True)
    default_driver: str = _key("codex", str, "The first choice of `auto`")
    fallback_drivers: tuple[str, ...] = _key(
        (), names, "Who takes over from a stuck or resting driver", trust=True
    )

    setup_command: str = _key("", command, "Shell command run in each new worktree, before the agent")
    check_command: str = _key(
        "", command, "Shell command run before each push; the CI where there is no other"
    )
    run_hooks: bool = _key(
        True, flag, "Run the repository's pre-commit, commit-msg and pre-push hooks, in the sandbox"
    )
    max_attempts: int = _key(3, count, "Attempts before a task is abandoned; a person's new word renews them")
    max_cost_usd: float = _key(0.0, amount, "What one task may cost, where its agent says; 0 is no limit")
    max_concurrent: int = _key(4, count, "Agents at work at once on this machine; other tasks stay queued")
    attempt_timeout_minutes: float = _key(60.0, span, "The limit for each of set-up, agent, hook and check")
    stall_minutes: float = _key(15.0, span, "How long an agent may go without output or a changed file")

    auto_monitor: bool = _key(True, flag, "Keep a background watcher running while any task is active")
    poll_seconds: float = _key(10.0, span, "How often the watcher looks")
    ci_grace_seconds: float = _key(
        120.0, amount, 'How long no checks at all means "not yet" on a hosted forge'
    )
    ci_timeout_minutes: float = _key(60.0, span, "How long checks may be pending before a person is asked")
    required_reviews: tuple[str, ...] = _key(
        (), names, "People, bots or drivers that must approve", trust=True
    )
    trusted_bots: tuple[str, ...] = _key((), names, "Bots whose comments may steer the agent", trust=True)
    require_screenshot: bool = _key(True, flag, "Hold a UI change until its pull request has an image")
    auto_merge: bool = _key(False, flag, "Merge a task as soon as it is ready", trust=True)
    webhook_secret: str = _key("", str, "What webhooks are signed with", trust=True)

    keep_worktrees_days: float = _key(
        7.0,
        amount,
        "Then a finished task is cleaned up; a merged one after a day at most. 0 is never",
        trust=True,
    )
    keep_logs_days: float = _key(
        30.0, amount, "Then a task that is cleaned up loses its logs; 0 is never", trust=True
    )

    sandbox: bool = _key(True, flag, "`off` runs agents, checks and hooks with all your rights", trust=True)
    sandbox_allow_read: tuple[str, ...] = _key((), paths, "More paths that the sandbox may read", trust=True)
    sandbox_allow_write: tuple[str, ...] = _key((), paths, "More paths that it may write", trust=True)
    sandbox_allow_socket: tuple[str, ...] = _key((), paths, "Unix sockets that it may use", trust=True)
    sandbox_allow_env: tuple[str, ...] = _key((), names, "Variables that pass although secret", trust=True)

    desktop_screen: str = _key("private", screen_name, "`real` gives agents your own screen", trust=True)
    desktop_approval_seconds: float = _key(300.0, span, "How long an action there waits for your approval")

    allowed_paths: tuple[str, ...] = _key((), paths, "Folders that chat and MCP may work in", trust=True)
    max_timeout_seconds: float = _key(600.0, span, "The longest direct run from chat or MCP", trust=True)
    max_direct_runs: int = _key(2, count, "Direct runs from chat or MCP at once", trust=True)
    chat_language: str = _key("en", language, "Replies in WhatsApp and Slack: `en` or `zh` (Chinese)")
    claude_oauth_token: str = _key("", str, "Given to Claude Code as `CLAUDE_CODE_OAUTH_TOKEN`", trust=True)

    peer_mail: bool = _key(
        True, flag, "In a new channel, members may write to each other, not only to a lead"
    )
    max_members: int = _key(8, count, "Members in a new channel, up to 64")

    temporal_address: str = _key(
        "", address, "Temporal's `host:port`; attempts then run on workers", trust=True
    )
    temporal_namespace: str = _key("default", str, "The namespace there", trust=True)
    temporal_api_key: str = _key("", str, "The API key for it", trust=True)
    temporal_tls: bool | None = _key(None, flag, "Use TLS; unset, for all but loopback", trust=True)
    temporal_tls_ca: str = _key("", str, "A PEM file of CAs to trust in place of the system's", trust=True)
    temporal_tls_cert: str = _key("", str, "A PEM file with this machine's client certificate", trust=True)
    temporal_tls_key: str = _key("", str, "A PEM file with that certificate's key", trust=True)
    checkpoint_seconds: float = _key(120.0, span, "How often a worker pushes its work in progress")
    worker_timeout_seconds: float = _key(
        60.0, span, "How long a worker may be silent before it counts as lost"
    )

    notify_enabled: bool | None = _key(
        None, flag, "Notify of every task; unset, of those with their own target"
    )
    notify_provider: tuple[str, ...] = _key((), sender_names, "The senders to use; by default all")
    notify_channel: str = _key("discord", str.lower, "The channel of the project's chat")
    notify_target: str = _key("", str, "Who hears of tasks that have no chat of their own", trust=True)
    notify_account: str = _key("", str, "The account to send from on that channel")
    notify_urls: tuple[str, ...] = _key((), urls, "Apprise URLs that hear of every task", trust=True)
    notify_events: tuple[str, ...] = _key(
        (), event_names, "The events to send; by default all that are allowed"
    )
    notify_allow_failure_events: bool = _key(False, flag, "Allow the failures that a retry may mend")
    notify_on_ready: bool = _key(True, flag, "Announce that a task is ready to merge")
    notify_silent: bool = _key(False, flag, "Send without a sound, on Telegram and Discord")
    notify_dry_run: bool = _key(False, flag, "Do everything but send")
    notify_timeout_seconds: float = _key(120.0, span, "The limit for one try to send")
    progress_enabled: bool = _key(True, flag, "Send progress lines wherever notices go")
    progress_interval_minutes: float = _key(5.0, span, "The time between progress lines")

    drivers: dict[str, DriverSettings] = field(default_factory=dict)

    def notifies(self, own_target: str | None) -> bool:
        """Naming a target for a task is asking to hear of it, unless the settings forbid that."""
        return bool(own_target) if self.notify_enabled is None else self.notify_enabled

    def driver(self, name: str) -> DriverSettings:
        return self.drivers.get(name, DriverSettings())

    def choose_driver(
        self, requested: str, prompt: str, root: Path, env: Mapping[str, str], *, away: bool = False
    ) -> str:
        """A driver that is to run `away`, on a worker, need not be installed here."""
        return registry.choose(
            requested,
            prompt,
            default=self.default_driver,
            commands={name: driver.command for name, driver in self.drivers.items()},
            disabled=[name for name, driver in self.drivers.items() if not driver.enabled],
            path=env.get("PATH", os.defpath),
            root=root,
            env=env,
            away=away,
        )
