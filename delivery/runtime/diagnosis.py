"""Why a forge's checks failed, from their logs."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import replace

from delivery.core.errors import DeliveryError, UnavailableError
from delivery.core.observation import Branch, Diagnosis
from delivery.core.pulls import Check
from delivery.core.task import Failure
from delivery.evidence.masking import secret_values
from delivery.runtime.context import Context
from delivery.runtime.failure_logs import explain
from delivery.store.database import codec
from delivery.workspace.files import write_private

_MOST_LOGS = 3


def diagnose(context: Context, branch: Branch, failed: Sequence[Check]) -> Diagnosis:
    failures = [_failure(context, branch.tip, check) for check in failed[:_MOST_LOGS]]
    # The jobs of a matrix tend to fail alike.
    distinct = list(
        {failure.signature or failure.reason: failure for failure in reversed(failures)}.values()
    )[::-1]
    others = (
        f" {', '.join(check.name for check in failed[_MOST_LOGS:])} failed too."
        if failed[_MOST_LOGS:]
        else ""
    )
    evidence = [f"{failure.reason}\n{failure.evidence}" for failure in distinct]
    return Diagnosis(
        replace(
            failures[0],
            reason=" ".join(failure.reason for failure in failures) + others,
            evidence="\n\n".join(evidence) if len(distinct) > 1 else distinct[0].evidence,
            signature="".join(sorted({failure.signature for failure in failures})),
        )
    )


def _failure(context: Context, commit: str, check: Check) -> Failure:
    """Each run's log is fetched once."""
    name = hashlib.sha256(f"{commit} {check.name} {check.run}".encode()).hexdigest()[:16]
    record = context.folder / "ci" / f"{name}.json"
    if not record.exists():
        try:
            log = context.forge().log(check)
        except UnavailableError:
            raise
        except DeliveryError as error:
            log = f"{check.summary}\n{check.url}\nThe log could not be read: {error}".encode()
        what = f"The CI check {check.name} failed"
        failure = explain(
            "ci_failed", what, io.BytesIO(log), record.with_suffix(".log"), secret_values(context.env)
        )
        write_private(record, codec(Failure).dump_json(failure).decode())
    found: Failure = codec(Failure).validate_json(record.read_bytes())
    return found
