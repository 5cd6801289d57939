"""Which steps of a CI job failed, read from the marks that each CI system leaves in its log."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from delivery.evidence.lines import Line


class Step(NamedTuple):
    """Positions in the list of lines, both included."""

    first: int
    last: int


_ACTIONS_START = (
    *("##[group]Run ", "::group::Run ", "##[section]Starting: ", "⭐ Run "),
    *("Post job cleanup.", "Cleaning up orphan processes"),
)
_ACTIONS_FAILURE = re.compile(r"##\[error\]|::error[: ]|\s*❌ +Failure - ")
_ACTIONS_EXIT = re.compile(r"exit code \d+\.?$|❌ +Failure - ")
_TRAVIS_EXIT = re.compile(r"\" (?:failed and )?exited with (\d+)(?: during [\w ]*)?\.$")
_TRAVIS_STOPPED = (
    "No output has been received in the last",
    "The job exceeded the maximum",
    "The log length has",
)
_TRAVIS_COMMAND = 'The command "'
_GITLAB_START = ('Executing "step_script" stage',)
_GITLAB_END = (
    "Running after_script",
    "Running after script",
    "Uploading artifacts for failed",
    "Cleaning up ",
)
_JENKINS_FAILURE = re.compile(r"Build step '.*' marked build as failure|ERROR: script returned exit code")
# Enough for any real job; a log of nothing but exit lines must not make the search quadratic.
_MOST = 12


def failed_steps(lines: Sequence[Line]) -> list[Step]:
    """The failed steps in order; the whole log where it has no marks."""
    texts = [line.text for line in lines]
    for reader in (_actions, _travis, _gitlab, _jenkins):
        if steps := list(reader(texts)):
            return steps if len(steps) <= _MOST else steps[: _MOST // 2] + steps[-_MOST // 2 :]
    return [Step(0, len(lines) - 1)] if lines else []


def _actions(texts: Sequence[str]) -> Iterator[Step]:
    starts = [index for index, text in enumerate(texts) if not index or text.startswith(_ACTIONS_START)]
    for first, end in pairwise([*starts, len(texts)]):
        errors = [index for index in range(first, end) if _ACTIONS_FAILURE.match(texts[index])]
        if errors:
            # An annotation that is not the exit line can come well before the step's summary.
            yield Step(first, errors[-1] if _ACTIONS_EXIT.search(texts[errors[-1]]) else end - 1)


def _travis(texts: Sequence[str]) -> Iterator[Step]:
    """Travis runs every command of `script` even after one fails, so several can."""
    floor = 0
    opened = failed = False
    for index, text in enumerate(texts):
        if text.startswith(_TRAVIS_STOPPED):
            yield Step(_travis_start(texts, floor, index, ""), index)
            return
        opened = opened or _TRAVIS_COMMAND in text
        if opened and (ended := _TRAVIS_EXIT.search(text[-80:])):
            if ended[1] != "0":
                command = text.partition(_TRAVIS_COMMAND)[2].rpartition('" ')[0].removeprefix("eval ")
                yield Step(_travis_start(texts, floor, index, command[:30].strip()), index)
                failed = True
            floor, opened = index + 1, False
    # Under `set -e`, or in a deployment, the job ends without an exit line.
    if not failed and 0 < floor < len(texts) - 3:
        yield Step(floor, len(texts) - 1)


def _travis_start(texts: Sequence[str], floor: int, end: int, command: str) -> int:
    """Tools such as yarn echo `$ command` too, so the one that the exit line names is preferred."""
    prompts = [index for index in range(floor, end) if texts[index].startswith("$ ")]
    named = [index for index in prompts if command and texts[index].startswith(command, 2)]
    if named:
        return named[-1]
    return floor if floor or not prompts else prompts[-1]


def _gitlab(texts: Sequence[str]) -> Iterator[Step]:
    if not any(text.startswith("ERROR: Job failed") for text in texts[-5:]):
        return
    first = next((index for index, text in enumerate(texts) if text.startswith(_GITLAB_START)), 0)
    ends = (index for index in range(first + 1, len(texts)) if texts[index].startswith(_GITLAB_END))
    yield Step(first, next(ends, len(texts)) - 1)


def _jenkins(texts: Sequence[str]) -> Iterator[Step]:
    last = next((index for index, text in enumerate(texts) if _JENKINS_FAILURE.match(text)), None)
    if last is not None:
        yield Step(0, last)
