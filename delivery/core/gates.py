"""The seven gates. All must pass, on one exact commit, for a task to be ready."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from delivery.core import feedback, opinions
from delivery.core.observation import Branch, Rules
from delivery.core.pulls import Check, CheckState, PullRequest, Verdict
from delivery.core.task import Gate, Mark, Task

_UI_SUFFIXES = (".tsx", ".jsx", ".css", ".scss", ".sass", ".less", ".html", ".vue", ".svelte")
_UI_FOLDERS = {"client", "web", "frontend", "ui", "components", "pages", "styles"}
_NOT_SHOWN = re.compile(r"<!--.*?(?:-->|\Z)|```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
_IMAGE = re.compile(r"(?<!\\)!\[[^\]\n]{0,500}\]\(\s*[^)\s]|<img\s[^<>]{0,500}src=", re.IGNORECASE)

Result = tuple[Mark, str]


@dataclass(frozen=True)
class Case:
    """All that the gates look at."""

    task: Task
    pull: PullRequest
    branch: Branch
    rules: Rules
    now: float

    @property
    def has_no_ci(self) -> bool:
        """Then `check_command` is its CI, as on the local forge."""
        task = self.task
        if not self.rules.hosted:
            return True
        waited = self.now - task.head_since >= self.rules.ci_grace_seconds or bool(task.same_work)
        return waited and not (self.pull.checks or self.branch.expects_ci or task.known_checks)

    def hold(self, reason: str) -> Result:
        """Wait for a person, unless one has accepted this commit."""
        if self.task.is_head(self.task.accepted):
            return Mark.PASS, f"accepted, although {reason}"
        return Mark.PERSON, f"{reason}; `delivery accept {self.task.id}` lets it pass"


def evaluate(case: Case) -> tuple[Gate, ...]:
    if case.pull.head != case.branch.tip:
        reason = f"the forge has not caught up with commit {case.branch.tip[:8]}"
        return tuple(Gate(name, Mark.WAIT, reason) for name in _GATES)
    return tuple(Gate(name, *gate(case)) for name, gate in _GATES.items())


def is_ui_change(paths: Iterable[str]) -> bool:
    return any(
        path.lower().endswith(_UI_SUFFIXES) or not _UI_FOLDERS.isdisjoint(path.lower().split("/")[:-1])
        for path in paths
    )


def counted(checks: tuple[Check, ...], *states: CheckState) -> tuple[Check, ...]:
    """The checks in these states that matter: the required ones or, if none is required, all."""
    those = tuple(check for check in checks if check.required) or checks
    return tuple(check for check in those if check.state in states)


def is_unchecked(task: Task, commit: str, rules: Rules) -> bool:
    checked = task.checked
    return not checked or (checked.commit, checked.command) != (commit, rules.check_command)


def _names(checks: Iterable[Check]) -> str:
    return ", ".join(check.name for check in checks)


def _branch(case: Case) -> Result:
    if case.branch.ahead and case.branch.empty:
        return case.hold(f"{case.pull.branch} no longer changes anything in {case.pull.base}")
    if case.branch.ahead:
        return Mark.PASS, f"{case.pull.branch} is at {case.branch.tip[:8]}, beyond {case.pull.base}"
    return Mark.PERSON, f"{case.pull.branch} has no commit beyond {case.pull.base}"


def _pull_request(case: Case) -> Result:
    if case.pull.draft:
        return Mark.PERSON, f"#{case.pull.number} is a draft; mark it ready for review"
    return Mark.PASS, f"#{case.pull.number} is open"


def _mergeable(case: Case) -> Result:
    if case.branch.conflicts:
        return Mark.FAIL, f"it conflicts with {case.pull.base} in {', '.join(case.branch.conflicts[:10])}"
    if (case.pull.behind or case.branch.driven) and not case.branch.current:
        return Mark.FAIL, f"it must be up to date with {case.pull.base}"
    if case.pull.blocked:
        overdue = case.now - case.task.head_since >= case.rules.ci_timeout_seconds
        return Mark.PERSON if overdue else Mark.WAIT, case.pull.blocked
    return Mark.PASS, f"it merges cleanly into {case.pull.base}"


def _checks(case: Case) -> Result:
    if not case.has_no_ci:
        return _hosted_checks(case)
    checked = case.task.checked
    if not case.rules.check_command:
        unset = "no check_command is set, so nothing was checked"
        return Mark.PASS, f"the repository has no CI, and {unset}" if case.rules.hosted else unset
    if checked is None or is_unchecked(case.task, case.branch.tip, case.rules):
        return Mark.WAIT, "the check has not run on this commit"
    return (Mark.FAIL, checked.failure.reason) if checked.failure else (Mark.PASS, "the check passed")


def _hosted_checks(case: Case) -> Result:
    checks, waited = case.pull.checks, case.now - case.task.head_since
    overdue = waited >= case.rules.ci_timeout_seconds
    early = waited < case.rules.ci_grace_seconds
    if failed := counted(checks, CheckState.FAILED):
        return Mark.FAIL, f"{_names(failed)} failed"
    if pending := counted(checks, CheckState.PENDING):
        late = f"{_names(pending)} did not finish in {waited / 60:.0f} minutes; look at the CI"
        return (Mark.PERSON, late) if overdue else (Mark.WAIT, f"{_names(pending)} to finish")
    if cancelled := counted(checks, CheckState.CANCELLED):
        return Mark.WAIT if early else Mark.PERSON, f"{_names(cancelled)} was cancelled and must run again"
    if not checks and (case.branch.expects_ci or case.task.known_checks):
        return _no_check_yet(case, early=early, overdue=overdue)
    if not checks:
        return Mark.WAIT, "any check to appear"
    # Checks register one by one, so a quick green one can stand alone for a moment.
    missing = set(case.task.known_checks) - {check.name for check in checks}
    if missing and early and not any(check.required for check in checks):
        return Mark.WAIT, f"{', '.join(sorted(missing))} to appear, as on earlier commits"
    return Mark.PASS, f"{_names(counted(checks, CheckState.PASSED))} passed"


def _no_check_yet(case: Case, *, early: bool, overdue: bool) -> Result:
    """An `accept` that came before any check could was meant for something else."""
    task, reason = case.task, "the repository has CI, but no check has appeared"
    if task.is_head(task.accepted) and task.accepted_at - task.head_since >= case.rules.ci_grace_seconds:
        return case.hold(reason)
    if early:
        return Mark.WAIT, "the first check to appear"
    return (
        Mark.PERSON if overdue else Mark.WAIT,
        f"{reason}; if none will, `delivery accept {task.id}` lets it pass",
    )


def _reviews(case: Case) -> Result:
    task, rules = case.task, case.rules
    ours = opinions.ours_to_run(case.pull, rules)
    if waiting := opinions.outstanding(task, case.pull, rules):
        return Mark.WAIT, f"the review by {', '.join(choice.driver for choice in waiting)}"
    given = [opinions.on_head(task, choice.driver) for choice in ours.values()]
    doubts = [
        f"{each.reviewer} {'asks for changes' if each.verdict else 'gave no verdict'} ({each.summary[:300]})"
        for each in given
        if each and each.verdict != Verdict.APPROVED
    ]
    if case.branch.concerns or (doubts and not case.task.is_head(task.accepted)):
        weakened = f"a retry asks less of the checks ({' '.join(case.branch.concerns[:10])})"
        reason = "; ".join([*doubts, *([weakened] if case.branch.concerns else [])])
        return Mark.PERSON, f"you: {reason}; `delivery accept {task.id}` lets it pass"

    approvers = [
        review
        for review in case.pull.reviews
        if review.verdict == Verdict.APPROVED and case.task.is_head(review.commit)
    ]
    theirs = [name for name in rules.required_reviews if name not in ours]
    if missing := [
        name for name in theirs if not any(opinions.stands_for(name, by, rules) for by in approvers)
    ]:
        return Mark.PERSON, f"approval of this commit by {', '.join(missing)}"
    if case.pull.approvals_missing:
        return Mark.PERSON, "the approvals that branch protection demands"
    if waived := [*doubts, *task.accepted_concerns]:
        return Mark.PASS, f"accepted, although: {' '.join(waived)}"
    credited = {name: each.by for name, each in zip(ours, given, strict=True) if each}
    required = ", ".join(credited.get(name) or name for name in rules.required_reviews)
    return Mark.PASS, f"approved by {required}" if required else "no approval is missing"


def _screenshot(case: Case) -> Result:
    if not case.rules.require_screenshot:
        return Mark.PASS, "switched off"
    if not case.branch.ui_change:
        return Mark.PASS, "no UI file changed"
    texts = [case.pull.body, *(c.body for c in case.pull.comments if feedback.is_trusted(c, case.rules))]
    if any(_IMAGE.search(_NOT_SHOWN.sub("", text)) for text in texts):
        return Mark.PASS, "the pull request has an image"
    return case.hold("the UI changed and the pull request has no screenshot")


def _feedback(case: Case) -> Result:
    task = case.task
    if news := feedback.unheard(task, case.pull, case.rules):
        authors = ", ".join(dict.fromkeys(item.author for item in news))
        if task.attempt_count < task.max_attempts or feedback.from_a_person(news, case.rules):
            return Mark.FAIL, f"new feedback from {authors}"
        mark, reason = case.hold(f"no attempt is left for the feedback from {authors}")
        if mark != Mark.PASS:
            return mark, reason
    if requests := feedback.change_requests(case.pull, case.rules):
        return Mark.PERSON, f"{', '.join(review.author for review in requests)} to review again"
    if case.pull.threads_block:
        return Mark.PERSON, "the open review threads to be resolved"
    return Mark.PASS, "no change request or blocking thread is open"


_GATES = {
    "branch": _branch,
    "pull_request": _pull_request,
    "mergeable": _mergeable,
    "checks": _checks,
    "reviews": _reviews,
    "screenshot": _screenshot,
    "feedback": _feedback,
}
