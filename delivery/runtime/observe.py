"""Looking at the runner, the forge and git. Nothing here changes a task."""

from dataclasses import replace

from delivery.core import gates
from delivery.core.errors import DeliveryError, UnavailableError
from delivery.core.observation import Branch, Observation
from delivery.core.pulls import CheckState, PullRequest, PullState
from delivery.core.states import FINISHED, JUDGED
from delivery.runtime import honesty
from delivery.runtime.context import Context
from delivery.runtime.run_files import age
from delivery.workspace import history
from delivery.workspace.files import is_locked

Look = PullRequest | DeliveryError

_START_SECONDS = 60
_FROZEN_SECONDS = 600  # beyond the run's own time limit
_CI_FILES = (
    *(".gitlab-ci.yml", ".circleci/config.yml", "Jenkinsfile", ".travis.yml", ".drone.yml", ".buildkite"),
    *(".woodpecker.yml", ".woodpecker", "azure-pipelines.yml", "appveyor.yml", ".cirrus.yml"),
)
_WORKFLOWS = (".github/workflows", ".gitea/workflows", ".forgejo/workflows")


def observe(context: Context, look: Look | None = None, *, confirm: bool = False) -> Observation:
    """With `confirm`, git and not the forge says where the branch is: a forge can lag by minutes."""
    task = context.task
    seen = _runner(context) if task.running else Observation()
    if not task.pr_number or task.status in FINISHED:
        return seen
    try:
        pull = _pull(context, look)
        seen = replace(seen, pull=pull)
        if pull.state != PullState.OPEN or task.status not in JUDGED:
            return seen
        branch = _branch(context, pull, confirm=confirm)
        seen = replace(seen, branch=branch)
        if branch.tip == pull.head and (failed := gates.counted(pull.checks, CheckState.FAILED)):
            from delivery.runtime.diagnosis import diagnose  # the digest's patterns are slow to compile

            seen = replace(seen, diagnosis=diagnose(context, branch, failed))
    except DeliveryError as error:
        seen = replace(seen, trouble=context.respect(error), refused=not isinstance(error, UnavailableError))
    return seen


def _pull(context: Context, look: Look | None) -> PullRequest:
    number = context.task.pr_number
    assert number
    look = look or context.forge().observe({number: context.seen.pull})[number]
    if isinstance(look, DeliveryError):
        raise look
    return look


def _runner(context: Context) -> Observation:
    """The runner's lock says whether it lives. Unlike a tmux probe, it can't fail or outlast a reboot."""
    files = context.run_files
    claimed = files.report.exists()
    alive = is_locked(files.lock)
    report = context.report()
    if report and report.outcome:
        return Observation(outcome=report.outcome)
    if not files.order.exists():
        return Observation(runner_gone=True)
    if context.task.away:  # only Temporal can say that a worker is lost, and another then goes on
        if not alive:
            from delivery.cluster import sending

            sending.summon(context)
        return Observation()
    if alive:
        quiet = age(files.lock)
        return Observation(runner_gone=quiet > files.read_order().timeout_seconds + _FROZEN_SECONDS)
    if claimed:
        return Observation(runner_gone=True)
    late = age(files.order) > _START_SECONDS
    return Observation(
        runner_gone=late or (context.session().exists() is False and not files.report.exists())
    )


def _branch(context: Context, pull: PullRequest, *, confirm: bool) -> Branch:
    git, known = context.git, context.seen.branch
    tip: str | None = pull.head
    if confirm or pull.head != context.task.head:
        tip = context.origin().branches.tip(pull.branch)
    if tip is None:
        raise UnavailableError(f"The branch {pull.branch} is gone, but its pull request is still open.")
    if known and known.describes(tip, pull.base_head, context.task.anchor):
        return known
    base = history.resolve(git, pull.base_head) or context.origin().merge_target(pull.base)
    if base is None:
        raise UnavailableError(f"The base branch {pull.base} is gone.")
    current = history.contains(git, tip, base)
    fork = history.fork_point(git, tip, base, context.row.base_commit)
    changed = history.changed_paths(git, fork, tip)
    return Branch(
        tip,
        base,
        ahead=not history.contains(git, base, tip),
        current=current,
        conflicts=() if current else history.try_merge(git, tip, base).conflicts,
        driven=context.rules.hosted and not current and history.leans_on_driver(git, changed, fork, base),
        empty=not changed,
        ui_change=gates.is_ui_change(changed),
        expects_ci=context.rules.hosted and (bool(pull.checks) or _has_ci(context, tip, base)),
        anchor=context.task.anchor,
        concerns=honesty.concerns(context, tip, fork),
    )


def _has_ci(context: Context, tip: str, base: str) -> bool:
    git = context.git
    for commit in (tip, base):
        files = git("ls-tree", "--name-only", commit, "--", *_CI_FILES)
        if files or git.ask("grep", "-lwE", "pull_request(_target)?|push", commit, "--", *_WORKFLOWS):
            return True
    return bool(context.forge().checks(base))
