"""Tools for direct runs, in which an agent works in a folder while the caller waits."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from delivery.core.errors import DeliveryError
from delivery.operations.tools import answers
from delivery.operations.tools.answers import Answer
from delivery.operations.tools.tasks import Driver, Model
from delivery.operations.tools.tool import Caller

if TYPE_CHECKING:
    from delivery.operations.direct import DirectRun, FileChange

Task = Annotated[str, "The whole request. The agent sees nothing else of this chat."]
Workdir = Annotated[
    Path | None, "The folder's absolute path; by default the conversation's, or the server's."
]
Timeout = Annotated[float, "Seconds until the run fails. The user's limit caps it.", Field(gt=0)]
Conversation = Annotated[str | None, "The name from an earlier answer, to go on where that left off."]

_MOST_LISTED = 25


def claude_plan(
    task: Task,
    workdir: Workdir = None,
    timeout: Timeout = 300,
    conversation: Conversation = None,
    *,
    caller: Caller,
) -> Answer:
    """Have Claude Code read a folder, and answer a question or make a plan. It can change nothing."""
    from delivery.operations.direct import DirectRun

    return _run(DirectRun("plan", task, workdir, "claudecode", None, timeout, conversation), caller)


def claude_exec(
    task: Task,
    workdir: Workdir = None,
    timeout: Timeout = 300,
    conversation: Conversation = None,
    *,
    caller: Caller,
) -> Answer:
    """Have Claude Code edit a folder in place, with no commit or pull request. delivery_undo takes it back."""
    from delivery.operations.direct import DirectRun

    return _run(DirectRun("exec", task, workdir, "claudecode", None, timeout, conversation), caller)


def claude_teams(
    task: Task,
    workdir: Workdir = None,
    timeout: Timeout = 600,
    conversation: Conversation = None,
    *,
    caller: Caller,
) -> Answer:
    """Like claude_exec, with a team of Claude Code agents: for a job whose parts can go side by side."""
    from delivery.operations.direct import DirectRun

    return _run(DirectRun("teams", task, workdir, "claudecode", None, timeout, conversation), caller)


def delivery_plan(
    task: Task,
    workdir: Workdir = None,
    timeout: Timeout = 300,
    conversation: Conversation = None,
    driver: Driver = None,
    model: Model = None,
    *,
    caller: Caller,
) -> Answer:
    """Have the user's coding agent read a folder, and answer a question or make a plan. It can change nothing."""
    from delivery.operations.direct import DirectRun

    return _run(
        DirectRun("plan", task, workdir, driver or "auto", model, timeout, conversation, acp=True), caller
    )


def delivery_exec(
    task: Task,
    workdir: Workdir = None,
    timeout: Timeout = 300,
    conversation: Conversation = None,
    driver: Driver = None,
    model: Model = None,
    *,
    caller: Caller,
) -> Answer:
    """Have the user's coding agent edit a folder in place, with no commit or pull request. delivery_undo takes it
    back."""
    from delivery.operations.direct import DirectRun

    return _run(
        DirectRun("exec", task, workdir, driver or "auto", model, timeout, conversation, acp=True), caller
    )


def delivery_undo(
    workdir: Annotated[Path, "The absolute path of the folder that the run worked in."],
    restore_point: Annotated[str | None, "From a run's answer; by default the latest run's."] = None,
) -> Answer:
    """Take back what a direct run changed. The user's own edits stay, and the undo can be undone."""
    from delivery.operations import undoing

    undone = undoing.undo(workdir, restore_point, limited=True)
    return {"took_back": undone.label, **_changed(undone.files), "restore_point": undone.restore_point}


def delivery_conversations() -> Answer:
    """List the latest conversations of direct runs, to go on with one."""
    from delivery.operations import conversations

    found = conversations.listed(limited=True)
    keys = ("name", "title", "status", "turns", "driver", "workdir")
    listed = [{key: getattr(each, key) for key in keys} for each in found[:_MOST_LISTED]]
    return {"count": len(found), "conversations": listed}


def _run(request: "DirectRun", caller: Caller) -> Answer:
    from delivery.operations import direct

    result = direct.run(request, limited=True, on_text=lambda text, _: caller.tell(text), stop=caller.gone)
    answer = {
        "status": result.status,
        "answer": result.text,
        **_changed(result.files),
        "restore_point": result.restore_point,
        "conversation": result.conversation,
        "driver": result.driver,
        "log_path": result.log_path,
    }
    if not result.ok:  # it may have changed files all the same
        raise DeliveryError(result.error, answers.render(answer))
    return answer


def _changed(files: "tuple[FileChange, ...]") -> dict[str, object]:
    lines = [f"{file.change} {file.path}{'' if file.restorable else ' (no copy for undo)'}" for file in files]
    return {"files_changed": len(files), "files": lines}
