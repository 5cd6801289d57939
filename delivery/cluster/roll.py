"""Which workers are alive."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import TypeVar

from temporalio import activity
from temporalio.api.common.v1 import Payloads
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.converter import DataConverter
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import Worker

from delivery.cluster.connection import PATIENCE_SECONDS
from delivery.cluster.protocol import PRESENCE, SHORTEST_TIMEOUT, VERSION, Card
from delivery.cluster.workflows import Presence

T = TypeVar("T")
PATIENCE = timedelta(seconds=PATIENCE_SECONDS)
_LEASE = timedelta(hours=6)  # so that a dead worker's workflow ends too


async def alive(client: Client) -> list[Card]:
    query = f'WorkflowType = "{PRESENCE}" AND ExecutionStatus = "Running"'
    names = [each.id async for each in client.list_workflows(query, rpc_timeout=PATIENCE)]
    cards = await asyncio.gather(*(_card(client, name) for name in names))
    return sorted(filter(None, cards), key=lambda card: card.name)


async def _card(client: Client, name: str) -> Card | None:
    try:
        found = await client.get_workflow_handle(name).describe(rpc_timeout=PATIENCE)
    except RPCError as error:
        if error.status == RPCStatusCode.NOT_FOUND:
            return None
        raise
    pending = found.raw_description.pending_activities
    return details(pending[0].heartbeat_details, Card) if pending and found.close_time is None else None


def details(heartbeat: Payloads, kind: type[T]) -> T | None:
    converter = DataConverter.default.payload_converter
    return converter.from_payload(heartbeat.payloads[0], kind) if heartbeat.payloads else None


def awaited(cards: Sequence[Card], repository: str, driver: str, label: str) -> str:
    """What a run that no worker has taken waits on."""
    serving = [card for card in cards if repository in card.repositories and not card.draining]
    able = [card for card in serving if driver in card.drivers and label in ("", card.name, *card.labels)]
    if current := [card.name for card in able if card.version == VERSION]:
        return f"a free slot on {_some(current, 'or')}"
    if able:
        return f"a worker: {able[0].name} has another version of delivery"
    wanted = f"a worker with {driver}{label and f' and the label {label}'}"
    if driving := [card for card in serving if driver in card.drivers]:
        labels = [*(each for card in driving for each in card.labels), *(card.name for card in driving)]
        return f"{wanted}: those with {driver} have only {_some(labels)}"
    if serving:
        return f"{wanted}: the workers have only {_some(each for card in serving for each in card.drivers)}"
    if draining := [card.name for card in cards if repository in card.repositories]:
        return f"{wanted}: all that serve {repository} are draining ({_some(draining)})"
    # Often one of these is the same repository, under an ssh alias or by another path.
    others = _some(each for card in cards for each in card.repositories)
    return f"{wanted}: none serves {repository}{others and f', only {others}'}; start `delivery worker --allow URL`"


def _some(names: Iterable[str], joint: str = "and") -> str:
    distinct = list(dict.fromkeys(names))
    more = f" {joint} {len(distinct) - 3} more" if len(distinct) > 3 else ""
    return ", ".join(distinct[:3]) + more


async def attend(client: Client, name: str, card: Callable[[], Card], timeout_seconds: float) -> None:
    """Stay on the roll, until cancelled."""

    @activity.defn(name=PRESENCE)
    async def beat() -> None:
        while True:
            activity.heartbeat(card())
            await asyncio.sleep(min(1, timeout_seconds / 4))

    timeout_seconds = max(SHORTEST_TIMEOUT, timeout_seconds)
    queue = f"{PRESENCE}/{name}"
    async with Worker(
        client,
        task_queue=queue,
        workflows=[Presence],
        activities=[beat],
        max_cached_workflows=0,
        max_heartbeat_throttle_interval=timedelta(seconds=min(2, timeout_seconds / 4)),
    ):
        try:
            while True:
                with suppress(RPCError, WorkflowFailureError):
                    await client.execute_workflow(
                        Presence.run,
                        timeout_seconds,
                        id=queue,
                        task_queue=queue,
                        execution_timeout=_LEASE,
                        id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                    )
                await asyncio.sleep(1)
        finally:
            with suppress(RPCError):
                await client.get_workflow_handle(queue).terminate(rpc_timeout=timedelta(seconds=2))
