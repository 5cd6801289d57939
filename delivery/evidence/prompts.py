"""What an agent is told. The wording is in templates/."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template

from delivery.core import feedback
from delivery.core.pulls import Comment
from delivery.core.task import Failure

_LONGEST_REMARK = 20_000
_LONGEST_PATCH = 150_000


@dataclass(frozen=True)
class Past:
    attempt: int
    driver: str
    tried: str  # the agent's own summary
    ended: str


@dataclass(frozen=True)
class Conflict:
    branch: str  # what was merged in
    files: Sequence[str]
    theirs: str  # the commits that came in, and what they did to those files


@dataclass(frozen=True)
class Retry:
    attempt: int
    limit: int
    past: Sequence[Past] = ()
    failure: Failure | None = None
    log: str = ""  # where the agent can read the whole log
    feedback: Sequence[Comment] = ()
    conflicts: Sequence[Conflict] = ()
    repeats: int = 0  # how many attempts in a row have ended in this failure
    fix_base: bool = False


def fill(name: str, /, **values: object) -> str:
    template = (Path(__file__).parent / "templates" / f"{name}.md").read_text(encoding="utf-8")
    return Template(template).substitute(values).rstrip("\n")


def fenced(label: str, text: str) -> str:
    """A fence that the text can't close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`{3,}", text))])
    inert = re.sub(r"<(/?RETRY_CONTEXT)", r"<\\\1", text.strip("\n"))
    return f"{label}:\n{fence}text\n{inert}\n{fence}"


def instructions(scratch: str, ports: range, *, check: str, template: str, screenshots: bool) -> str:
    describe = f"- Fill in the pull request template {template} and save it as {scratch}/PULL_REQUEST.md.\n"
    show = f"- If you change a user interface, save a PNG screenshot of it in {scratch}/screenshots/.\n"
    return fill(
        "instructions",
        scratch=scratch,
        ports=f"{ports[0]} to {ports[-1]}",
        check=f"- Your work must pass this check: {check}\n" if check else "",
        template=describe if template else "",
        screenshots=show if screenshots else "",
    )


def prompt(task: str, corrections: Sequence[str], retry: Retry | None, *, resumed: bool) -> str:
    """The user's words first and unchanged. It stands alone, in case the conversation can't be resumed."""
    parts = [task]
    if retry:
        sections = "\n\n".join(_retry_parts(retry))
        parts.append(fill("retry", attempt=retry.attempt, limit=retry.limit, parts=sections))
    if resumed:
        parts.append(fill("resume"))
    if corrections:
        items = "\n\n".join(f"{number}. {text}" for number, text in enumerate(corrections, 1))
        parts.append(fill("corrections", items=items))
    return "\n\n".join(parts)


def review(task: str, corrections: Sequence[str], patch: str, file: str) -> str:
    cut = "\n[The rest is cut.]" if len(patch) > _LONGEST_PATCH else ""
    request = fenced("What was asked for", "\n\n".join([task, *corrections]))
    return fill(
        "review", request=request, change=fenced("The change", patch[:_LONGEST_PATCH] + cut), file=file
    )


def _retry_parts(retry: Retry) -> list[str]:
    parts = []
    if retry.past:
        lines = [
            f"Attempt {past.attempt} ({past.driver})\n  Tried: {past.tried or '?'}\n  Ended: {past.ended}"
            for past in retry.past
        ]
        parts.append(fenced("Earlier attempts", "\n".join(lines)))
    if retry.failure:
        parts.append(fenced("What failed", f"{retry.failure.reason}\n\n{retry.failure.evidence}"))
    if retry.log:
        parts.append(f"The whole log is in {retry.log}")
    if retry.repeats > 1:
        parts.append(
            f"The last {retry.repeats} attempts ended in the same failure, so their approach is wrong. "
            "Reproduce the failure and find its cause before you edit."
        )
    if retry.failure and retry.fix_base:
        parts.append("The base branch may fail in the same way. Mending that is part of this task.")
    if retry.feedback:
        parts.append("Address this feedback. Where it needs no change to the code, say why in your summary.")
        parts += [_remark(item) for item in retry.feedback]
    for conflict in retry.conflicts:
        parts.append(
            f"{conflict.branch} was merged in, and conflicts. Both sides stand between conflict markers "
            "in the files, yours first. Keep the intent of both, and leave no marker."
        )
        parts += [fenced("In conflict", "\n".join(conflict.files)), fenced("The other side", conflict.theirs)]
    return parts


def _remark(item: Comment) -> str:
    asks = item.id.startswith(feedback.REVIEW_PREFIX)
    place = f"{item.path}{f', line {item.line}' if item.line else ''}\n{item.hunk}\n\n" if item.path else ""
    text = f"From {item.author}\n{place[-_LONGEST_REMARK:]}{item.body[:_LONGEST_REMARK]}"
    return fenced("A request for changes" if asks else "A comment", text)
