"""The `teams` command."""

from pathlib import Path
from typing import Annotated

import typer

from delivery.cli import direct, output
from delivery.cli.direct_views import show, show_files, undo_command
from delivery.cli.options import Format, FormatOption
from delivery.core.errors import DeliveryError, UsageError


def teams(
    words: Annotated[
        str | None, typer.Argument(metavar="TASK", help="What to do.", show_default=False)
    ] = None,
    prompt: Annotated[str | None, typer.Option("--prompt", "--task", help="The task, as an option.")] = None,
    prompt_file: Annotated[
        Path | None, typer.Option(help="A file with the task; - is standard input.")
    ] = None,
    workdir: Annotated[Path | None, typer.Option(help="The repository; by default this one.")] = None,
    driver: Annotated[
        str, typer.Option(help="For the master, and each role that has none of its own.")
    ] = "auto",
    model: Annotated[str | None, typer.Option(help="By default the agent's own.")] = None,
    timeout: Annotated[
        float | None, typer.Option(help="Seconds until the run fails; by default 600.")
    ] = None,
    template: Annotated[str, typer.Option(help="A saved team.")] = "",
    pr: Annotated[
        bool,
        typer.Option(
            "--pr", help="Make a pull request, as `spawn --team --wait` does, and leave your checkout."
        ),
    ] = False,
    resume: Annotated[
        str | None, typer.Option(help="Go on with this run; a TASK is then a message for its master.")
    ] = None,
    native: Annotated[
        bool, typer.Option("--native", help="Use Claude Code's own agent teams instead.")
    ] = False,
    conversation: Annotated[
        str | None, typer.Option("--conversation", "-c", help="Take the job from this conversation.")
    ] = None,
    source_session_key: direct.SessionKey = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Have a master split a job among specialists, and put their reviewed work in your checkout."""
    from delivery.operations import limits
    from delivery.operations import teams as operation

    if (
        sum(map(bool, (pr, resume, native))) > 1
        or (template and (resume or native))
        or (resume and conversation)
    ):
        raise UsageError("--pr, --resume and --native don't go together, nor the last two with --template.")
    given = any(source is not None for source in (words, prompt, prompt_file))
    task = (
        direct.task_from("teams", words, prompt, prompt_file)
        if given or not (resume or conversation)
        else None
    )
    seconds, limited = 600 if timeout is None else timeout, limits.from_chat(source_session_key)
    chat = {"source_session_key": source_session_key, "format": format}
    if native:
        direct.claude_teams(task, None, None, workdir, conversation, driver, model, seconds, **chat)
        return
    if conversation is not None:
        from delivery.operations import conversations

        task, folder = conversations.as_task(conversation, task, limited=limited)
        workdir = workdir or folder
    request = operation.TeamRun(task, workdir, driver, model, seconds, template, resume)
    if pr:
        from delivery.cli.looking import follow

        spawned = operation.spawn(request, limited=limited)
        for note in spawned.notes:
            output.note(note)
        follow(workdir, [spawned.task["id"]], format, timeout=timeout)
        return
    result = operation.run(
        request,
        lambda line: show(line, "") if format == Format.TEXT else None,
        limited=limited,
        stop=direct.stop_on_signals(),
    )
    if format == Format.JSON:
        output.as_json(result)
    else:
        output.say(f"\n{result.text}\n" if result.text else "")
        show_files(result.files)
        undo = result.restore_point and undo_command(result.restore_point, result.workdir)
        board = f"delivery board list --channel {result.conversation}"
        output.pairs({"task_id": result.conversation, "board": board, "undo": undo})
    if not result.ok:
        raise DeliveryError(result.error)
