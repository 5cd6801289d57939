"""The two workflows. Each is one heartbeating activity, and neither knows anything about a task."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from delivery.cluster.protocol import PRESENCE, RUN, Assignment, Beat

_UNLIMITED = timedelta(days=365)  # the runner has its own limits
_SOON = timedelta(seconds=1)


@workflow.defn(name=RUN, sandboxed=False)
class Run:
    """Temporal offers the activity again whenever a worker is lost, and takes an answer only from the latest."""

    @workflow.run
    async def run(self, assignment: Assignment) -> Beat:
        last: Beat = await workflow.execute_activity(
            RUN,
            assignment,
            result_type=Beat,
            task_queue=assignment.queue,
            start_to_close_timeout=_UNLIMITED,
            heartbeat_timeout=timedelta(seconds=assignment.timeout_seconds),
            retry_policy=RetryPolicy(_SOON, backoff_coefficient=1),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        return last


@workflow.defn(name=PRESENCE, sandboxed=False)
class Presence:
    """A worker lives for as long as this activity beats."""

    @workflow.run
    async def run(self, timeout_seconds: float) -> None:
        await workflow.execute_activity(
            PRESENCE,
            start_to_close_timeout=_UNLIMITED,
            heartbeat_timeout=timedelta(seconds=timeout_seconds),
            retry_policy=RetryPolicy(maximum_attempts=1),
        )
