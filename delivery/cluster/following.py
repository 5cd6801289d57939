"""Seeing one run through Temporal, from wherever the last process left it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio.api.enums.v1 import PendingActivityState
from temporalio.client import Client, WorkflowFailureError, WorkflowHandle
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import ApplicationError, WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from delivery.cluster import protocol, roll
from delivery.cluster.connection import PATIENCE_SECONDS, Server
from delivery.cluster.protocol import MOST_TURNS, RUN, Assignment, Beat, Card
from delivery.cluster.receiving import Receiver
from delivery.cluster.tickets import RECALLED
from delivery.core.errors import DeliveryError, UnavailableError
from delivery.core.observation import Ending
from delivery.core.results import PATIENCE_SECONDS as LONGEST_WAIT
from delivery.runtime.context import Context, Runtime
from delivery.runtime.run_files import TICKET

_GLANCE_SECONDS = 0.1
_ROLL_SECONDS = 3
_LOOKS_A_SECOND = 100  # at Temporal, for all runs together
_STOPPED = "It was stopped on request."


class Link:
    """A connection that all runs on one server share. It also runs their workflows."""

    def __init__(self, client: Client, queue: str) -> None:
        self.client, self.queue = client, queue
        self.runs = 0
        self._cards: list[Card] = []
        self._asked = 0.0
        self._asking = asyncio.Lock()

    async def cards(self) -> list[Card]:
        async with self._asking:
            if time.monotonic() - self._asked > _ROLL_SECONDS + len(self._cards) / 10:
                self._cards, self._asked = await roll.alive(self.client), time.monotonic()
        return self._cards


class Follower:
    def __init__(self, receiver: Receiver, link_to: Callable[[Server], Awaitable[Link]]) -> None:
        self._receiver, self._ticket, self._link_to = receiver, receiver.ticket, link_to
        self._recall = receiver.files.folder / RECALLED
        self._heard: Beat | None = None

    async def follow(self) -> None:
        """Until the run has an outcome. Temporal's silence is never one."""
        receiver = self._receiver
        receiver.say(receiver.report.waiting if receiver.report.worker else "a worker")
        while not receiver.report.outcome:
            if self._recall.exists() and not self._ticket.offered:
                await asyncio.to_thread(receiver.finish, Ending.INTERRUPTED, _STOPPED)
                return
            try:
                # A new context each time, so that a corrected setting or token is noticed.
                receiver.context = await asyncio.to_thread(_afresh, receiver.context)
                await self._see_through(Server.of(receiver.context.settings, self._ticket.address))
            except DeliveryError as error:
                receiver.say(f"an answer: {error}")
                await asyncio.sleep(2)

    async def _see_through(self, server: Server) -> None:
        link = await self._link_to(server)
        link.runs += 1
        try:
            await self._watch(link, await self._offer(link))
        except (RPCError, TimeoutError) as error:
            if getattr(error, "status", None) != RPCStatusCode.NOT_FOUND:
                raise server.explain(error) from None
            await asyncio.sleep(1)  # Temporal has forgotten it, so it is offered again
        finally:
            link.runs -= 1

    async def _offer(self, link: Link) -> WorkflowHandle[Any, Beat]:
        """The workflow's id is the run's, so however often it is offered, it runs once."""
        ticket, receiver = self._ticket, self._receiver
        queue = protocol.queue_for(ticket.repository, receiver.order.driver, ticket.label)
        timeout = max(protocol.SHORTEST_TIMEOUT, receiver.context.settings.worker_timeout_seconds)
        ticket.offered = True
        ticket.store(receiver.files.folder)
        name = f"{RUN}/{ticket.run}"
        with suppress(WorkflowAlreadyStartedError):
            await link.client.start_workflow(
                RUN,
                Assignment(ticket.run, queue, ticket.order, ticket.seal, timeout, ticket.checkpoint),
                id=name,
                task_queue=link.queue,
                task_timeout=timedelta(seconds=5),
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                rpc_timeout=roll.PATIENCE,
            )
        return link.client.get_workflow_handle(name, result_type=Beat)

    async def _watch(self, link: Link, handle: WorkflowHandle[Any, Beat]) -> None:
        result, cancelled, look_at = asyncio.create_task(handle.result()), False, time.monotonic() + 0.3
        try:
            while not (await asyncio.wait([result], timeout=_GLANCE_SECONDS))[0]:
                recalled = not cancelled and self._recall.exists()
                if recalled or time.monotonic() > look_at:
                    await self._look(link, handle)  # before a cancel too, which may take the checkpoint away
                    look_at = time.monotonic() + max(1, link.runs / _LOOKS_A_SECOND)
                if recalled:
                    await handle.cancel(rpc_timeout=roll.PATIENCE)
                    cancelled = True
            try:
                last = result.result()
            except WorkflowFailureError as failure:
                await asyncio.to_thread(self._end, *self._ending_of(failure))
            else:
                await asyncio.to_thread(self._end, last, Ending.INTERRUPTED, _STOPPED)
        finally:
            if not result.cancel():
                result.exception()

    async def _look(self, link: Link, handle: WorkflowHandle[Any, Beat]) -> None:
        receiver, ticket = self._receiver, self._ticket
        async with asyncio.timeout(PATIENCE_SECONDS / 2):
            pending = (await handle.describe()).raw_description.pending_activities
        if not pending:
            return
        beat, trouble = roll.details(pending[0].heartbeat_details, Beat), ""
        if beat and beat != self._heard:
            try:
                await asyncio.to_thread(receiver.hear, beat)
                self._heard = beat
            except DeliveryError as error:  # the run goes on, and can still be stopped
                trouble = f"its checkpoint: {error}"
        if pending[0].state == PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED:
            awaited = roll.awaited(await link.cards(), ticket.repository, receiver.order.driver, ticket.label)
            why = f"gave it up: {receiver.trouble}" if receiver.trouble else "has left or was lost"
            receiver.say(f"{awaited} ({beat.worker} {why})" if beat else awaited, "")
        elif beat:
            receiver.say(trouble or (receiver.trouble and f"{beat.worker}: {receiver.trouble}"), beat.worker)

    def _ending_of(self, failure: WorkflowFailureError) -> tuple[Beat | None, Ending, str]:
        if self._recall.exists():
            return None, Ending.INTERRUPTED, _STOPPED
        cause: BaseException | None = failure
        while cause and not isinstance(cause, ApplicationError):
            cause = cause.__cause__
        if isinstance(cause, ApplicationError) and cause.type == protocol.SPENT:
            last = protocol.beat_from(cause.details[0])
            return last, Ending.BROKEN, f"{MOST_TURNS} times in a row, its worker was lost or gave it up."
        return None, Ending.BROKEN, "Its workflow was ended in Temporal, and not by us."

    def _end(self, last: Beat | None, ending: Ending, reason: str) -> None:
        receiver = self._receiver
        try:
            if last and last.turn:
                receiver.hear(last)
            else:  # no worker had the last word
                self._ticket.handed_on = True
                self._ticket.store(receiver.files.folder)
            told = ending == Ending.BROKEN and receiver.trouble
            receiver.finish(ending, f"{reason} The last said: {told}" if told else reason)
        except DeliveryError as error:
            passing = isinstance(error, UnavailableError)
            if passing and time.time() - (receiver.files.folder / TICKET).stat().st_mtime < LONGEST_WAIT:
                raise
            receiver.give_up(f"The worker's result could not be taken in. {error}")


def _afresh(context: Context) -> Context:
    return Runtime(context.project, context.database).task(context.id)
