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
from delivery.runtime.agent_turn import Said, take_turn
from delivery.runtime.steps import Steps
from delivery.workspace.files import read_inside

if TYPE_CHECKING:
    from delivery.workspace.git import Git

_LARGEST_NOTE = 64 << 10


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
    outcome = _commit(steps, said)
    if outcome.ending != Ending.DONE:
        return outcome
    assert outcome.commit
    failure = _set_up(steps) or _check(steps)
    return replace(outcome, checked=Checked(outcome.commit, order.check_command, failure))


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


def _check(steps: Steps) -> Failure | None:
    if not steps.order.check_command:
        return None
    failure = steps.shell("check", steps.order.check_command)
    _set_aside(steps)
    return failure


def _set_aside(steps: Steps) -> None:
    from delivery.workspace import staging

    staging.set_aside(_git(steps), steps.worktree)


def _commit(steps: Steps, said: Said) -> Outcome:
    from delivery.runtime import screenshots
    from delivery.workspace import saving

    order, worktree, git = steps.order, steps.worktree, _git(steps)
    steps.begin("commit", "Committing")
    trouble = said.trouble or (_asking(said.marked_question) if said.marked_question else None)
    if trouble:
        return replace(trouble, commit=saving.save_unfinished(git, worktree))

    def run_hook(argv: Sequence[str], also_write: tuple[Path, ...]) -> str | None:
        failure = steps.logged("hook", argv, also_write)
        return failure.evidence if failure else None

    message = _note(steps, "COMMIT_MESSAGE") or f"{order.subject}\n\n{said.result or ''}"
    saved = saving.save_finished(git, worktree, message, run_hook if order.run_hooks else None)
    if saved.refusal:
        return Outcome(Ending.UNCOMMITTABLE, saved.refusal, saved.evidence, saved.commit)
    if _changed_nothing(steps, git, saved.commit):
        if said.question:
            return replace(_asking(said.question), commit=saved.commit)
        code = steps.report.exit_code
        reason = (
            f"The agent exited with code {code} and made no changes."
            if code
            else "The agent made no changes."
        )
        return Outcome(Ending.NO_CHANGE, reason, said.words, saved.commit)

    steps.report.finished_commit = saved.commit
    steps.report.description = _note(steps, "PULL_REQUEST.md")
    screenshots.collect(worktree.scratch, steps.files.folder.parent, saved.commit)
    steps.transcript.line(git("show", "--stat", "--format=%h %s", saved.commit))
    return Outcome(Ending.DONE, "The work was committed.", commit=saved.commit, finished=True)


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
