"""A worker: it takes runs from Temporal until it is told to stop."""

import asyncio
import logging
import secrets
import signal
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError
from temporalio.worker import FixedSizeSlotSupplier, PollerBehaviorSimpleMaximum, WorkerTuner
from temporalio.worker import Worker as Listener

from delivery.cluster import protocol, roll
from delivery.cluster.clones import Clone
from delivery.cluster.connection import PATIENCE_SECONDS, Server
from delivery.cluster.protocol import MOST_TURNS, RUN, Assignment, Beat, Card
from delivery.cluster.slots import Slots
from delivery.cluster.stations import Station
from delivery.cluster.turns import Turn
from delivery.core.errors import DeliveryError

_BEAT_SECONDS = 0.5
_REST_SECONDS = 15


class Worker:
    def __init__(self, card: Card, clones: Sequence[Clone], say: Callable[[str], None]) -> None:
        self._card, self._clones, self._say = card, clones, say
        # It listens to no other queue, so a run for any other repository or driver never reaches it.
        self._queues = {
            protocol.queue_for(clone.repository, driver, label): (clone, driver)
            for clone in clones
            for driver in card.drivers
            for label in ("", card.name, *card.labels)
        }
        self._turns: set[Turn] = set()
        self._chores = ThreadPoolExecutor(1)
        self._on_roll, self._draining, self._leaving = asyncio.Event(), asyncio.Event(), False

    async def serve(self, server: Server, timeout_seconds: float) -> None:
        logging.getLogger("temporalio").setLevel(logging.CRITICAL)  # it has a traceback for each hand-over
        loop, client = asyncio.get_running_loop(), await server.connect()
        loop.set_default_executor(ThreadPoolExecutor(self._card.slots + 4))
        hangs_up = signal.getsignal(signal.SIGHUP) != signal.SIG_IGN  # not under nohup
        for number in (signal.SIGINT, signal.SIGTERM, *[signal.SIGHUP] * hangs_up):
            loop.add_signal_handler(number, self._stop)
        for clone in self._clones:
            for folder in (clone.project.state / "tasks").iterdir():
                self._chores.submit(self._tidy, Station(clone, folder.name))
        self._slots = Slots(self._card.slots)
        listeners = [self._listener(client, queue) for queue in self._queues]
        listening = [asyncio.create_task(listener.run()) for listener in listeners]
        name = f"{self._card.name}-{secrets.token_hex(4)}"  # two machines may have one name
        presence = asyncio.create_task(roll.attend(client, name, self._present, timeout_seconds))
        chores = [
            presence,
            *map(asyncio.create_task, (self._announce(), self._tell_of_outages(server, client))),
        ]
        told = asyncio.create_task(self._draining.wait())
        ended, _ = await asyncio.wait([told, presence, *listening], return_when=asyncio.FIRST_COMPLETED)
        self._draining.set()
        closing = [asyncio.create_task(listener.shutdown()) for listener in listeners]
        while self._turns:
            await asyncio.sleep(0.1)
        await asyncio.wait(closing, timeout=PATIENCE_SECONDS)  # the results are on the remote in any case
        for chore in chores:
            chore.cancel()
        await asyncio.wait(chores, timeout=PATIENCE_SECONDS)
        self._chores.shutdown()
        if told not in ended:
            raise DeliveryError(
                f"Temporal at {server.address} no longer lets this worker in.", "Start it again."
            )

    def _listener(self, client: Client, queue: str) -> Listener:
        unused = FixedSizeSlotSupplier(1)
        return Listener(
            client,
            task_queue=queue,
            activities=[self.take],
            tuner=WorkerTuner.create_composite(
                workflow_supplier=unused,
                activity_supplier=self._slots,
                local_activity_supplier=unused,
                nexus_supplier=unused,
            ),
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
            max_heartbeat_throttle_interval=timedelta(seconds=1),  # logs and cancels ride on heartbeats
            graceful_shutdown_timeout=timedelta(days=365),
        )

    async def _announce(self) -> None:
        await self._on_roll.wait()
        card = self._card
        self._say(f"{card.name} serves {', '.join(card.repositories)} with {', '.join(card.drivers)}.")

    def _present(self) -> Card:
        self._on_roll.set()
        return replace(self._card, busy=len(self._turns), draining=self._draining.is_set())

    def _stop(self) -> None:
        if not self._draining.is_set():
            self._draining.set()
            again = " Stop it again to hand them to other workers." if self._turns else ""
            self._say(f"Draining: {len(self._turns)} still running.{again}")
            return
        self._leaving = True
        for turn in self._turns:
            turn.stop.set()

    @activity.defn(name=RUN)
    async def take(self, assignment: Assignment) -> Beat:
        info = activity.info()
        last = protocol.beat_from(info.heartbeat_details[0]) if info.heartbeat_details else Beat()
        if last.turns >= MOST_TURNS:
            raise ApplicationError("Too many turns.", last, type=protocol.SPENT, non_retryable=True)
        if len(self._turns) >= self._card.slots or self._draining.is_set() or self._slots.is_resting:
            raise ApplicationError(
                "The worker has no free slot.", next_retry_delay=timedelta(milliseconds=50)
            )
        turn = Turn(*self._queues[info.task_queue], assignment, self._card.name, last)
        self._turns.add(turn)
        try:
            await self._keep_beating(turn)
        finally:
            self._turns.remove(turn)
        beat, why = turn.beat(), activity.cancellation_details()
        self._chores.submit(self._tidy, turn.station)
        if why and not why.cancel_requested:  # Temporal would refuse whatever we answer
            kept = f"is on {protocol.ref_of(assignment.run, beat.turn)}" if turn.is_sent else "stays here"
            self._say(f"{turn.title}: this worker was counted as lost. Its work {kept}.")
        elif turn.has_result or why:
            self._say(f"{turn.title}: {'handed in' if turn.has_result else 'stopped on request'}.")
            return replace(beat, news="", trouble="" if turn.is_sent else "Its last work was not pushed.")
        elif self._leaving:
            self._say(f"{turn.title}: handed over.")
            beat = replace(beat, turns=last.turns)
        else:
            self._say(f"{turn.title}: given up. {turn.trouble}")
            self._slots.rest(min(_REST_SECONDS, assignment.timeout_seconds / 4))
        activity.heartbeat(beat)
        raise ApplicationError("Another turn is needed.")

    async def _keep_beating(self, turn: Turn) -> None:
        taking, title = asyncio.create_task(asyncio.to_thread(turn.take)), turn.title
        while not taking.done():
            activity.heartbeat(turn.beat())
            try:
                await asyncio.wait([taking], timeout=_BEAT_SECONDS)
            except asyncio.CancelledError:  # its work is handed in all the same
                turn.stop.set()
            if title != (title := turn.title):
                self._say(f"{title}: started.")
        if error := taking.exception():  # its text may quote the order, so Temporal is not given it
            traceback.print_exception(error)
            turn.trouble = f"Unexpected {type(error).__name__}; the worker's output has the details."

    def _tidy(self, station: Station) -> None:
        """Remove a turn's worktree. If its work has not reached the remote, that comes first."""
        try:
            report = station.halt()
            if station.unsent and report.pid and (work := station.salvage(report)):
                turn = f"{station.turn}-late"
                station.clone.shelf().put(run := station.unsent, turn, [work], "")
                station.mark_sent()
                self._say(f"The work of a turn that was cut short is on {protocol.ref_of(run, turn)}.")
            station.clear()
        except Exception as error:
            self._say(f"{station.path} stays until this worker starts again. {error}")

    async def _tell_of_outages(self, server: Server, client: Client) -> None:
        """Temporal's library tries again for ever, and in silence."""
        down = False
        while True:
            await asyncio.sleep(5)
            try:
                await client.service_client.check_health(retry=True, timeout=roll.PATIENCE)
            except RPCError as error:
                if not down:
                    self._say(f"{server.explain(error).cause} What is running goes on.")
                down = True
            else:
                if down:
                    self._say("Temporal answers again.")
                down = False
