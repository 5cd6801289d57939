"""The JSON lines that the bridge takes on its standard input: one job, then answers and a cancel."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from delivery.agents.driver import Permissions

CANCEL = '{"cancel": true}\n'


@dataclass(frozen=True)
class Job:
    prompt: str
    conversation: str | None
    permissions: Permissions
    read_only: bool
    confined: bool
    model: str | None
    reasoning: str | None
    mode: str | None  # the agent's mode to work in, where its first one would not do
    tools: Sequence[str]


def answer(request: str, allowed: bool) -> str:
    return json.dumps({"request": request, "allowed": allowed}) + "\n"
