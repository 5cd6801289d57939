"""The `plan` and `exec` commands."""

import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from delivery.cli import output
from delivery.cli.direct_views import show, show_files, undo_command
from delivery.cli.options import Format, FormatOption
from delivery.core.errors import DeliveryError, UsageError

if TYPE_CHECKING:
    from delivery.operations.direct import DirectResult, Permission


SessionKey = Annotated[
    str | None,
    typer.Option("--source-session-key", help="The chat session that asked; the limits for chat then apply."),
]


class Permissions(StrEnum):
    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


def task_from(mode: str, words: str | None, prompt: str | None, file: Path | None) -> str:
    from delivery.operations import texts

    if sum(source is not None for source in (words, prompt, file)) != 1:
        raise UsageError("Give one task.", f'Say what to do: delivery {mode} "fix the login page"')
    return texts.read(file, "task") if file else words or prompt or ""


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    return stop


def _command(mode: Literal["plan", "exec", "teams"], help: str) -> Callable[..., None]:
    seconds = 600 if mode == "teams" else 300

    def command(
        words: Annotated[
            str | None, typer.Argument(metavar="TASK", help="What to do.", show_default=False)
        ] = None,
        prompt: Annotated[
            str | None, typer.Option("--prompt", "--task", help="The task, as an option.")
        ] = None,
        prompt_file: Annotated[
            Path | None, typer.Option(help="A file with the task; - is standard input.")
        ] = None,
        workdir: Annotated[
            Path | None,
            typer.Option(help="The folder; by default the conversation's, or the working directory."),
        ] = None,
        conversation: Annotated[
            str | None,
            typer.Option("--conversation", "-c", help="Begin or go on with the conversation of this name."),
        ] = None,
        driver: Annotated[
            str, typer.Option(help="auto, codex, claudecode, opencode, gemini-cli or your own.")
        ] = "auto",
        model: Annotated[str | None, typer.Option(help="By default the agent's own.")] = None,
        timeout: Annotated[float, typer.Option(help="Seconds until the run fails.")] = seconds,
        acp: Annotated[bool, typer.Option("--acp", help="Use ACP if the agent offers it.")] = False,
        permissions: Annotated[
            Permissions, typer.Option(help="How the agent's requests are answered; ask and deny need ACP.")
        ] = Permissions.ALLOW,
        source_session_key: SessionKey = None,
        format: FormatOption = Format.TEXT,
    ) -> None:
        from delivery.operations import direct, limits

        task = task_from(mode, words, prompt, prompt_file)
        request = direct.DirectRun(
            mode, task, workdir, driver, model, timeout, conversation, acp, permissions.value
        )
        stop, terminal = stop_on_signals(), _Terminal()
        result = direct.run(
            request,
            lambda entry: (
                terminal.ask(entry) if isinstance(entry, direct.Permission) and entry.waits else None
            ),
            limited=limits.from_chat(source_session_key),
            on_text=show if format == Format.TEXT else lambda text, style: None,
            on_start=terminal.begin,
            stop=stop,
        )
        output.as_json(result) if format == Format.JSON else _report(result)
        if not result.ok:
            raise DeliveryError(result.error)

    command.__doc__ = help
    return command


plan = _command("plan", "Have an agent read a folder and answer or plan. It can change nothing.")
exec = _command("exec", "Have an agent edit a folder in place. `delivery undo` takes it back.")
claude_teams = _command("teams", "Like exec, with Claude Code's own agent teams.")


class _Terminal:
    """Asks in a thread of its own, so that the timeout and Ctrl-C still work while a question is open."""

    def __init__(self) -> None:
        self._conversation = ""
        self._requests: SimpleQueue[Permission] = SimpleQueue()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def begin(self, conversation: str) -> None:
        self._conversation = conversation

    def ask(self, request: "Permission") -> None:
        self._requests.put(request)
        if self._thread.ident is None:
            self._thread.start()

    def _serve(self) -> None:
        from delivery.operations import conversations

        while request := self._requests.get():
            question = f"Allow {output.one_line(request.name)}: {output.one_line(request.input)}? [y/N] "
            print(question, end="" if sys.stdin.isatty() else "\n", file=sys.stderr, flush=True)
            allowed = sys.stdin.readline().strip().lower() in ("y", "yes")
            with suppress(DeliveryError):  # the turn has ended, or someone answered elsewhere
                conversations.answer(self._conversation, request.id, allowed)


def _report(result: "DirectResult") -> None:
    output.say("")
    show_files(result.files)
    undo = result.restore_point and undo_command(result.restore_point, result.workdir)
    output.pairs({"conversation": result.conversation, "undo": undo})
