"""Why a forge's checks failed, and whose fault it is, from their logs and the base's."""

import hashlib
import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from delivery.core.errors import DeliveryError, UnavailableError
from delivery.core.observation import Branch, Diagnosis
from delivery.core.pulls import Check, CheckState
from delivery.core.task import Failure, Red
from delivery.evidence.digest import BUDGET, Digest
from delivery.evidence.masking import secret_values
from delivery.runtime.context import Context
from delivery.runtime.failure_logs import examine, explain
from delivery.store.database import codec
from delivery.workspace import history
from delivery.workspace.files import write_private

_MOST_TOLD = 3
_MOST_READ = 40


def diagnose(context: Context, branch: Branch, failed: Sequence[Check]) -> Diagnosis:
    # CI ran on the branch alone, or merged with the base: either commit's failure may be the one it has.
    fork = branch.base if branch.current else history.fork_point(context.git, branch.tip, branch.base)
    bases = {commit: _checks(context, commit) for commit in (branch.base, fork)}
    with context.database.transaction() as store:
        flaky = store.flakes()

    reds: list[Red] = []
    ours: list[Failure] = []
    others: list[Failure] = []
    for check in failed[:_MOST_READ]:
        twins = [(commit, checks[check.name]) for commit, checks in bases.items() if check.name in checks]
        green = next((twin for _, twin in twins if twin.state == CheckState.PASSED), None)
        found = _digest(context, branch.tip, check, green)
        theirs = (_digest(context, *twin) for twin in twins if twin[1].state == CheckState.FAILED)
        red = _red(check, found, flaky, on_base=any(each.signature == found.signature for each in theirs))
        reds.append(red)
        what = f"The CI check {check.name} failed"
        failure = explain("ci_failed", what, found, _record(context, branch.tip, check).with_suffix(".log"))
        (others if red.not_ours or (red.on_base and not context.task.fix_base) else ours).append(failure)
        if sum(not (red.not_ours or red.on_base or red.suspicion) for red in reds) == _MOST_TOLD:
            break
    told = (ours or others)[:_MOST_TOLD]
    return Diagnosis(
        _together(told, len(failed) - len(told)),
        tuple(reds),
        {name: check.state for name, check in bases[branch.base].items()},
    )


def _red(check: Check, found: Digest, flaky: set[str], *, on_base: bool) -> Red:
    suspicion = found.suspicion
    if found.signature in flaky or (found.tests and flaky.issuperset(found.tests)):
        suspicion = "it has failed like this before, and then passed with no change"
    return Red(check.name, check.run, found.signature, found.tests, found.infrastructure, suspicion, on_base)


def _together(failures: Sequence[Failure], untold: int) -> Failure:
    # The jobs of a matrix tend to fail alike.
    distinct = list({each.signature or each.reason: each for each in reversed(failures)}.values())[::-1]
    evidence = [f"{failure.reason}\n{failure.evidence}" for failure in distinct]
    more = f" {untold} more failed too." if untold else ""
    return replace(
        failures[0],
        reason=" ".join(failure.reason for failure in failures) + more,
        evidence="\n\n".join(evidence) if len(distinct) > 1 else distinct[0].evidence,
        signature="".join(sorted({failure.signature for failure in failures})),
    )


def _checks(context: Context, commit: str) -> dict[str, Check]:
    known = context.runtime.checks
    if commit not in known:
        try:
            known[commit] = context.forge().checks(commit)
        except UnavailableError:
            raise
        except DeliveryError:  # a token that may not read them
            known[commit] = ()
    return {check.name: check for check in known[commit]}


def _record(context: Context, commit: str, check: Check) -> Path:
    name = hashlib.sha256(f"{commit} {check.name} {check.run}".encode()).hexdigest()[:16]
    return context.folder / "ci" / f"{name}.json"


def _digest(context: Context, commit: str, check: Check, green: Check | None = None) -> Digest:
    """Each run's log is fetched once."""
    record = _record(context, commit, check)
    if not record.exists():
        log, usual, link = _log(context, check), None, f"\n{check.url}\n"
        if green and len(log) > BUDGET:
            with suppress(DeliveryError):
                usual = io.BytesIO(context.forge().log(green))
        # Where there is no log, a link ends what stands for it, and differs from run to run.
        bare = log.removesuffix(link.encode())
        found = examine(io.BytesIO(bare), record.with_suffix(".log"), secret_values(context.env), usual)
        if check.url and bare != log:
            found = replace(found, text=found.text.rstrip() + context.masked(link))
        write_private(record, codec(Digest).dump_json(found).decode())
    kept: Digest = codec(Digest).validate_json(record.read_bytes())
    return kept


def _log(context: Context, check: Check) -> bytes:
    try:
        return context.forge().log(check)
    except UnavailableError:
        raise
    except DeliveryError as error:
        return f"{check.summary}\nThe log could not be read: {error}\n{check.url}\n".encode()
