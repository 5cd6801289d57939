"""The process that carries out one message. It outlives its bridge, and leaves its answer on disk."""

import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from delivery.chat import commands, news
from delivery.chat.wording import phrase, slash
from delivery.core.errors import DeliveryError, complaint
from delivery.operations import limits, reports
from delivery.operations.messaging import connection, following, inbox, receiving, replies
from delivery.operations.messaging.accounts import Account
from delivery.operations.messaging.inbox import Received

_MOST_LISTED = 8


class _NoSuchTaskError(Exception):
    """The usual error sends its reader to a terminal."""


def carry_out(account: Account, message: Received) -> None:
    try:
        if not account.receiving_since or account.receiving_since > message.created_at:
            answer = phrase("cancelled")
        else:
            answer = _VERBS[message.verb](account, message)
    except _NoSuchTaskError as error:
        answer = phrase("no_task", error)
    except Exception as error:
        answer = phrase("failed", complaint(error))
    inbox.settle(message, answer)


def _turn(account: Account, message: Received) -> str:
    from delivery.operations import conversations, direct

    if not message.text:
        return phrase("usage", f"{slash(account)}{message.verb} TEXT")
    workdir, stop = inbox.require_runnable(account), threading.Event()
    name = receiving.conversation_for(account, message)
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    threading.Thread(target=_watch, args=(message, stop), daemon=True).start()
    with suppress(DeliveryError):  # it may be new, or in the middle of a turn that was typed elsewhere
        while conversations.summary(name, limited=True).status == "running":
            if stop.wait(0.5):
                return phrase("stopped")
    mode: Literal["plan", "exec"] = "plan" if "plan" in (message.verb, account.mode) else "exec"
    prompt, seconds = commands.tagged(account, message), limits.clamp(float("inf"))
    request = direct.DirectRun(mode, prompt, workdir, account.driver, timeout=seconds, conversation=name)
    result = direct.run(
        request, limited=True, on_start=lambda _: replies.say(message, phrase("started")), stop=stop
    )
    ending = {
        "done": f"{phrase('finished')}\n{result.text}".strip(),
        "stopped": phrase("stopped"),
        "timed_out": phrase("timed_out", result.timeout, slash(account)),
    }.get(result.status, phrase("failed", result.error))
    return _with_files(ending, [each.path for each in result.files])


def _watch(message: Received, stop: threading.Event) -> None:
    with suppress(DeliveryError):
        while not stop.wait(0.3) and not inbox.get(message.id).stop:
            pass
    stop.set()


def _with_files(text: str, paths: Sequence[str]) -> str:
    listed = ", ".join(paths[:_MOST_LISTED]) + ", ..." * (len(paths) > _MOST_LISTED)
    return f"{text}\n{phrase('changed', len(paths), listed)}" if paths else text


def _spawn(account: Account, message: Received) -> str:
    from delivery.operations import orders, spawning

    if not message.text:
        return phrase("usage", f"{slash(account)}delivery TEXT")
    # The prompt goes into the pull request, so the origin is kept beside it.
    route = orders.Route(source_session_key=f"{account.service}:{account.name}:{message.sender}")
    asked = orders.NewTask(commands.request(message), driver=account.driver, route=route)
    task = spawning.spawn(repo := _repo(account), [asked])[0].task
    return _follow(message, repo, task["id"], "task_started")


def _follow(message: Received, repo: Path, task: str, saying: str) -> str:
    replies.say(message, phrase(saying, task))  # before any news of it
    following.follow(message, repo, task)
    return ""


def _status(account: Account, message: Received) -> str:
    if message.text:
        return news.status_line(reports.status(*_task(account, message)[:2])[0])
    limits.require_allowed(Path(account.workdir))
    tasks = reports.status(_repo(account), active_only=True) if task_ids(account) else []
    lines = list(map(news.status_line, tasks[:_MOST_LISTED])) or [phrase("no_tasks")]
    if len(tasks) > _MOST_LISTED:
        lines.append(phrase("more_tasks", len(tasks) - _MOST_LISTED))
    if turns := sum(each.verb in commands.TURNS for each in inbox.unfinished(account)):
        lines.append(phrase("turns", turns))
    return "\n".join(lines)


def _redirect(account: Account, message: Received) -> str:
    from delivery.operations import steering

    repo, task, words = _task(account, message)
    if not words:
        return phrase("usage", "redirect ID TEXT")
    steering.redirect(repo, task, words)
    return _follow(message, repo, task, "task_redirected")


def _retry(account: Account, message: Received) -> str:
    from delivery.operations import steering

    repo, task, words = _task(account, message)
    if not task:
        return phrase("usage", "retry ID")
    steering.retry(repo, task, message=words or None)
    return _follow(message, repo, task, "task_started")


def _kill(account: Account, message: Received) -> str:
    from delivery.operations import steering

    repo, task, words = _task(account, message)
    if not task or words:
        return phrase("usage", "kill ID")
    following.unfollow(message, task)
    steering.kill(repo, task)
    return phrase("task_killed", task)


def _undo(account: Account, message: Received) -> str:
    from delivery.operations import undoing

    # OpenCode's edits have no restore point of ours, so an older run's would be taken back in their place.
    if account.conversation.startswith(receiving.OPENCODE):
        raise DeliveryError("This conversation is OpenCode's.", "Use /undo there, or `delivery undo`.")
    if account.mode == "plan":
        raise DeliveryError("This account may not change files.", "Run `delivery undo` on the machine.")
    undone = undoing.undo(inbox.require_runnable(account), limited=True)
    return _with_files(phrase("undone"), [each.path for each in undone.files])


def _task(account: Account, message: Received) -> tuple[Path, str, str]:
    """The repository, the task that the first word names, and the other words."""
    known = reports.task_ids(repo := _repo(account))
    task, words = commands.task_named(message.text, known)
    if task and task not in known:
        raise _NoSuchTaskError(task[:80])
    return repo, task, words


def _repo(account: Account) -> Path:
    return limits.require_allowed_repository(Path(account.workdir))


def task_ids(account: Account) -> list[str]:
    with suppress(DeliveryError):  # the folder need not be a repository
        return reports.task_ids(Path(account.workdir))
    return []


_VERBS: dict[str, Callable[[Account, Received], str]] = {
    **dict.fromkeys(commands.TURNS, _turn),
    "delivery": _spawn,
    "status": _status,
    "redirect": _redirect,
    "retry": _retry,
    "kill": _kill,
    "undo": _undo,
}

if __name__ == "__main__":
    carry_out(connection.find(sys.argv[1], sys.argv[2]), inbox.get(int(sys.argv[3])))
