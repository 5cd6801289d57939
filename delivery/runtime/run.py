"""One run from end to end: set-up, agent, commit, check.

GitPython is imported only once the agent is at work, so that it starts at once.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from delivery.core.observation import Ending, Outcome
from delivery.core.task import Checked, Failure
from delivery.evidence import prompts
from delivery.runtime import missing_programs
from delivery.runtime.agent_turn import Said, take_turn
from delivery.runtime.steps import Steps
from delivery.workspace.files import read_inside

if TYPE_CHECKING:
    from delivery.workspace.git import Git

_LARGEST_NOTE = 64 << 10
_LEFT_OUT = "Git ignores these, so neither the commit nor the check has them: "


def perform(steps: Steps, ports: range) -> Outcome:
    order, worktree = steps.order, steps.worktree
    if order.conflicts and order.prompt is None:
        return Outcome(
            Ending.CONFLICT, f"New commits conflict with the work in {', '.join(order.conflicts)}."
        )
    if order.review:
        return _review(steps)
    if order.read_only:
        said = take_turn(steps, order.prompt or "", "")
        question = said.marked_question
        return said.trouble or (
            _asking(question) if question else Outcome(Ending.DONE, "Its turn has ended.")
        )
    if order.checked == worktree.opened_at:
        return Outcome(Ending.DONE, "The work was taken over.", commit=order.checked, finished=True)
    broken = _set_up(steps)
    if broken and worktree.opened_at == worktree.fork:  # no work of ours is here to have broken it
        fix = f"Correct setup_command, then `delivery retry {order.task_id}`."
        return Outcome(Ending.SETUP_FAILED, f"{broken.reason} {fix}", broken.evidence)

    said = Said()
    if order.prompt is not None:
        notes = prompts.instructions(
            str(worktree.scratch),
            ports,
            check=order.check_command,
            template=order.template,
            screenshots=order.screenshots,
        )
        extra = "\n\n" + prompts.fenced("Set-up failed on the work so far", broken.evidence) if broken else ""
        said = take_turn(steps, order.prompt + extra, notes)
    outcome, ignored = _commit(steps, said)
    if outcome.ending != Ending.DONE:
        return outcome
    checked, mended = _check(steps, ignored)
    if lacking := checked.failure and missing_programs.reported(
        order.check_command, checked.failure.evidence
    ):
        reason = f"check_command names {lacking}, which was not found."
        fix = f"Install it or correct the setting, then `delivery retry {order.task_id}`."
        return replace(outcome, ending=Ending.NO_CHECK, reason=f"{reason} {fix}")
    if mended:  # as a formatter does. What passed is then not the commit, so make it one.
        again, ignored = _commit(steps, Said(), f"Apply what the check changed in {', '.join(mended[:5])}")
        if again.ending != Ending.DONE:
            return replace(again, reason=f"The check changed {', '.join(mended)}. After that: {again.reason}")
        outcome, (checked, mended) = again, _check(steps, ignored)
    if mended:
        failure = Failure("check_failed", f"The check changes {', '.join(mended)} every time that it runs.")
        checked = replace(checked, failure=failure)
    if not checked.failure:
        from delivery.runtime import pre_push

        if refusal := pre_push.refusal(steps, _git(steps)):
            checked = replace(checked, failure=refusal)
    return replace(outcome, checked=checked)


def _review(steps: Steps) -> Outcome:
    from delivery.evidence.reviews import opinion_in

    assert steps.order.prompt
    said = take_turn(steps, steps.order.prompt, "")
    if said.trouble:
        return replace(said.trouble, question="")
    opinion = opinion_in(said.result or "\n".join(said.texts), steps.order.driver, steps.worktree.opened_at)
    return Outcome(Ending.DONE, "The review has ended.", opinion=opinion)


def _git(steps: Steps) -> "Git":
    from delivery.workspace.git import Git

    return Git(Path(steps.order.root), steps.env)


def _set_up(steps: Steps) -> Failure | None:
    if steps.worktree.set_up or not steps.order.setup_command:
        return None
    failure = steps.shell("set-up", steps.order.setup_command)
    steps.worktree.set_up = failure is None
    _set_aside(steps)
    return failure


def _check(steps: Steps, ignored: Sequence[str]) -> tuple[Checked, list[str]]:
    """Its result on the commit; and, if it passed, the files of the task's change that it edited."""
    from delivery.workspace import history, strays

    worktree, command = steps.worktree, steps.order.check_command
    commit, edited = worktree.opened_at, []
    ours = history.changed_paths(_git(steps), worktree.fork, commit)
    if left_out := strays.among(worktree, ignored, ours):
        steps.transcript.line(_LEFT_OUT + ", ".join(left_out[:20]))
    with strays.hidden(worktree, left_out):
        failure, steps.tests = _set_up(steps), None
        if command and not failure:
            before = worktree.set_aside
            failure = steps.shell("check", command)
            _set_aside(steps)
            edited = [name for name in ours if worktree.set_aside.get(name) not in (None, before.get(name))]
    if failure and left_out:
        note = f"{_LEFT_OUT}{', '.join(left_out[:20])}. `git add --force` takes one in."
        failure = replace(failure, evidence=f"{failure.evidence}\n{note}\n")
    for name in [] if failure else edited:
        del worktree.set_aside[name]
    return Checked(commit, command, failure, steps.tests), [] if failure else edited


def _set_aside(steps: Steps) -> None:
    from delivery.workspace import staging

    staging.set_aside(_git(steps), steps.worktree)


def _commit(steps: Steps, said: Said, message: str = "") -> tuple[Outcome, tuple[str, ...]]:
    """Also returns what the agent made that git ignores."""
    from delivery.runtime import screenshots
    from delivery.workspace import saving

    order, worktree, git = steps.order, steps.worktree, _git(steps)
    steps.begin("commit", "Committing")
    trouble = said.trouble or (_asking(said.marked_question) if said.marked_question else None)
    if trouble:
        return replace(trouble, commit=saving.save_unfinished(git, worktree)), ()

    def run_hook(argv: Sequence[str], also_write: tuple[Path, ...]) -> str | None:
        failure = steps.logged("hook", argv, also_write)
        return failure.evidence if failure else None

    message = message or _note(steps, "COMMIT_MESSAGE") or f"{order.subject}\n\n{said.result or ''}"
    saved = saving.save_finished(git, worktree, message, run_hook if order.run_hooks else None)
    if saved.refusal:
        return Outcome(Ending.UNCOMMITTABLE, saved.refusal, saved.evidence, saved.commit), ()
    if _changed_nothing(steps, git, saved.commit):
        return replace(_no_change(steps, said, saved.ignored), commit=saved.commit), ()

    steps.report.finished_commit = saved.commit
    steps.report.description = _note(steps, "PULL_REQUEST.md")
    screenshots.collect(worktree.scratch, steps.files.folder.parent, saved.commit)
    steps.transcript.line(git("show", "--stat", "--format=%h %s", saved.commit))
    return Outcome(Ending.DONE, "The work was committed.", commit=saved.commit, finished=True), saved.ignored


def _no_change(steps: Steps, said: Said, ignored: Sequence[str]) -> Outcome:
    from delivery.workspace import strays

    if said.question:
        return _asking(said.question)
    if code := steps.report.exit_code:
        return Outcome(
            Ending.NO_CHANGE, f"The agent exited with code {code} and made no changes.", said.words
        )
    if left_out := strays.among(steps.worktree, ignored, ()):
        reason = f"The agent made no changes, but for files that git ignores: {', '.join(left_out[:20])}."
        return Outcome(Ending.NO_CHANGE, reason, said.words)
    return Outcome(Ending.NO_CHANGE, "The agent made no changes.", said.words, answer=said.words[-1000:])


def _changed_nothing(steps: Steps, git: "Git", commit: str) -> bool:
    from delivery.runtime import screenshots
    from delivery.workspace import history

    order, worktree = steps.order, steps.worktree
    tree = history.tree_of(git, commit)
    if len(git("show", "-s", "--format=%P", commit).split()) > 1 and commit != order.judged:
        return False  # a conflict may be resolved by keeping one side
    if tree == history.tree_of(git, worktree.fork):
        return True
    news = order.prompt is None or screenshots.made(worktree.scratch)
    return not news and tree == history.tree_of(git, order.judged)


def _asking(question: str) -> Outcome:
    return Outcome(Ending.QUESTION, f"The agent asks: {question}", question, question=question)


def _note(steps: Steps, name: str) -> str:
    """A file that the agent was asked to leave in its scratch folder."""
    content = read_inside(steps.worktree.scratch, name, _LARGEST_NOTE) or b""
    return steps.transcript.clean(content.decode(errors="replace")).strip()
