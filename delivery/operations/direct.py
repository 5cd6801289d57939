"""Direct runs: an agent reads or edits a folder while the caller waits."""

import os
import threading
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from math import isfinite
from pathlib import Path
from typing import Literal

from delivery.agents import claude_program, registry
from delivery.agents.events import Permission
from delivery.core import names
from delivery.core.errors import DeliveryError, UsageError
from delivery.operations import limits, texts
from delivery.operations.halting import require_going
from delivery.runtime import project, settings_sources
from delivery.runtime.direct import turn
from delivery.runtime.direct.conversation import Conversation, Facts, expire
from delivery.runtime.direct.entries import Entry, FileChange, Mode, Status
from delivery.runtime.direct.order import Order
from delivery.runtime.direct.places import require_workdir
from delivery.runtime.settings import Settings

__all__ = ["DirectResult", "DirectRun", "Entry", "FileChange", "Permission", "run"]

_DEFAULT_SECONDS = {Mode.PLAN: 300, Mode.EXEC: 300, Mode.TEAMS: 600}


@dataclass(frozen=True)
class DirectRun:
    mode: Literal["plan", "exec", "teams"]
    task: str
    workdir: Path | None = None  # by default the conversation's, or else the working directory
    driver: str = "auto"  # in a conversation, `auto` keeps to its driver
    model: str | None = None
    timeout: float | None = None  # seconds
    conversation: str | None = None  # to begin or to go on with; by default a new one
    acp: bool = False  # use ACP if the agent offers it
    # For an ACP agent's requests. With `ask`, answer each `Permission` that waits: conversations.answer.
    permissions: Literal["allow", "deny", "ask"] = "allow"


@dataclass(frozen=True)
class DirectResult:
    ok: bool
    status: str  # done, failed, timed_out or stopped
    text: str  # the agent's last words
    error: str  # the cause and the fix; empty if ok
    files: tuple[FileChange, ...]  # also after a failure
    restore_point: str | None  # for `undo`; None if there is nothing to take back
    conversation: str
    mode: str
    driver: str
    workdir: str
    timeout: float
    log_path: str


def run(
    request: DirectRun,
    on_event: Callable[[Entry], None] = lambda entry: None,
    *,
    limited: bool,
    on_text: Callable[[str, str], None] = lambda text, style: None,
    on_start: Callable[[str], None] = lambda conversation: None,
    stop: threading.Event | None = None,
) -> DirectResult:
    """Take one turn, in this thread; several threads may each take one. Setting `stop` ends it.

    `limited` is for anything from chat or MCP. A refusal raises DeliveryError, and a run that began always
    gives a result. `on_text` gets the log as it is written, in pieces, each with its ANSI style.
    """
    _validate(request)
    given = request.conversation
    conversation = Conversation.at(
        names.suggest(request.task, os.urandom(3).hex()) if given is None else given, os.environ
    )
    order = _order(request, conversation.facts(), limited=limited)
    with limits.slot() if limited else nullcontext():
        on_start(conversation.name)
        ended = turn.take(conversation, order, on_event, on_text, stop or threading.Event())
    expire(os.environ)
    return DirectResult(
        *(ended.status == Status.DONE, ended.status.value, ended.text, ended.error),
        files=ended.files,
        restore_point=ended.restore_point,
        conversation=conversation.name,
        mode=request.mode,
        driver=order.driver,
        workdir=str(order.workdir),
        timeout=order.timeout,
        log_path=str(conversation.log),
    )


def require_timeout(seconds: float) -> None:
    if not (isfinite(seconds) and seconds > 0):
        raise UsageError(f"The timeout is {seconds:g}.", "Give a number of seconds above 0.")


def _validate(request: DirectRun) -> None:
    texts.require(request.task, "task")
    if request.mode not in _DEFAULT_SECONDS or request.permissions not in ("allow", "deny", "ask"):
        raise UsageError("The mode is plan, exec or teams; permissions are allow, deny or ask.")
    if request.timeout is not None:
        require_timeout(request.timeout)
    names.require_model(request.model)


def _order(request: DirectRun, earlier: Facts | None, *, limited: bool) -> Order:
    mode, place = Mode(request.mode), request.workdir or (Path(earlier.workdir) if earlier else None)
    workdir = limits.require_allowed(place) if limited else limits.resolved(place)
    require_workdir(workdir, os.environ)
    if earlier and earlier.workdir != str(workdir):
        cause = f"The conversation {request.conversation} belongs to another folder than {workdir}."
        raise DeliveryError(cause, "Leave out --workdir, or choose another name.")
    where = None
    with suppress(DeliveryError):  # it need not be a repository
        where = project.find(workdir)
    if where:
        require_going(where)
    settings = settings_sources.load(where, os.environ)
    env = claude_program.with_token(os.environ, settings.claude_oauth_token)
    driver = _driver(request, earlier, settings, workdir, env)
    own, plain = settings.driver(driver), settings.driver(registry.agent_of(driver))
    same = earlier and registry.agent_of(earlier.driver) == registry.agent_of(driver)
    timeout = request.timeout or _DEFAULT_SECONDS[mode]
    return Order(
        *(mode, request.task, workdir, where, settings, env, driver),
        model=request.model
        or (earlier.model if earlier and same else None)
        or own.model
        or plain.model
        or None,
        reasoning=own.reasoning or plain.reasoning or None,
        permissions=request.permissions,
        timeout=limits.clamp(timeout) if limited else timeout,
        named=request.conversation is not None,
    )


def _driver(
    request: DirectRun, earlier: Facts | None, settings: Settings, workdir: Path, env: Mapping[str, str]
) -> str:
    def choose(name: str) -> str:
        return settings.choose_driver(name, request.task, workdir, env)

    name, must_ask = registry.canonical(request.driver), request.permissions != "allow"
    if request.mode == "teams":
        if name not in ("auto", "claudecode") or must_ask:
            cause = "Teams are Claude Code's own, and run without ACP or permission requests."
            raise UsageError(cause, "Leave out --driver and --permissions, or use `delivery exec`.")
        return choose("claudecode")
    if name == "auto":
        name = earlier.driver if earlier else choose(name)
    # The user's own command under a built-in name is not the agent that the built-in adapter would run.
    twin = registry.over_acp(name)
    offered = twin == name or not settings.driver(name).command or settings.driver(twin).command
    if (request.acp or must_ask) and offered:
        try:
            return choose(twin)
        except DeliveryError:
            if must_ask and registry.agent_of(twin) != twin:
                raise
    if must_ask and not registry.speaks_acp(name):
        cause = f"Only an ACP agent asks for permission, and {choose(name)} is not one."
        raise DeliveryError(cause, "Leave out --permissions, or choose another --driver.")
    return choose(name)
