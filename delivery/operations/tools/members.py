"""The channel, mail, board and record operations as one member's tools."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

from delivery.operations import board, channels, mail, records
from delivery.operations.tools import answers
from delivery.operations.tools.tool import Caller, Tool
from delivery.team.identity import Caller as Member
from delivery.team.roles import Group

Operation = Callable[..., Any]

OPERATIONS: dict[Group, tuple[Operation, ...]] = {
    Group.MAIL: (*channels.AGENT_TOOLS, *mail.AGENT_TOOLS),
    Group.BOARD: board.AGENT_TOOLS,
    Group.RECORDS: records.AGENT_TOOLS,
}
_READING = ("_status", "_handoff", "_read", "_history", "_list", "_show", "_search")


def bound(operation: Operation, who: Callable[[], Member]) -> Tool:
    """`who` is asked on every call, and answers from the connection alone."""

    @wraps(operation)
    def call(*, caller: Caller, **arguments: Any) -> answers.Answer:
        found = operation(replace(who(), gone=caller.gone), **arguments)
        if isinstance(found, list):
            return {"found": found} if found else "There is none."
        return found if isinstance(found, str) else vars(found)

    signature = inspect.signature(operation)
    kept = [each for each in signature.parameters.values() if each.name != "channel"]
    call.__signature__ = signature.replace(parameters=kept)  # type: ignore[attr-defined]
    return Tool(call, read_only=operation.__name__.endswith(_READING))
