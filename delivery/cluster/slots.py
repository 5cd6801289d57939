"""One count of slots for all the queues that a worker listens to."""

import asyncio
import threading
import time

from temporalio.worker import (
    CustomSlotSupplier,
    SlotMarkUsedContext,
    SlotPermit,
    SlotReleaseContext,
    SlotReserveContext,
)


class _Permit(SlotPermit):
    def __init__(self, queue: str) -> None:
        self.queue, self.used = queue, False


class Slots(CustomSlotSupplier):
    """While any slot is free, each queue has one poll open.

    A slot that a poll took for itself would stay with an empty queue while another has work. The price is
    that a poll which is already open may bring one run too many, which the worker hands straight back.
    """

    def __init__(self, count: int) -> None:
        self._count, self._used, self._polled = count, 0, set[str]()
        self._lock = threading.Lock()  # Temporal calls from threads of its own
        self._loop, self._changed = asyncio.get_running_loop(), asyncio.Event()
        self._resting_until = 0.0

    def rest(self, seconds: float) -> None:
        """A worker that fails at once would otherwise take every run from those that work."""
        self._resting_until = time.monotonic() + seconds
        self._loop.call_later(seconds + 0.01, self._wake)

    @property
    def is_resting(self) -> bool:
        return time.monotonic() < self._resting_until

    async def reserve_slot(self, ctx: SlotReserveContext) -> SlotPermit:
        while True:
            with self._lock:
                free = self._used < self._count and not self.is_resting
                if free and ctx.task_queue not in self._polled:
                    self._polled.add(ctx.task_queue)
                    return _Permit(ctx.task_queue)
            await self._changed.wait()

    def try_reserve_slot(self, ctx: SlotReserveContext) -> None:
        return None

    def mark_slot_used(self, ctx: SlotMarkUsedContext) -> None:
        assert isinstance(ctx.permit, _Permit)
        with self._lock:
            ctx.permit.used, self._used = True, self._used + 1
            self._polled.discard(ctx.permit.queue)
        self._loop.call_soon_threadsafe(self._wake)

    def release_slot(self, ctx: SlotReleaseContext) -> None:
        assert isinstance(ctx.permit, _Permit)
        with self._lock:
            if ctx.permit.used:
                self._used -= 1
            else:
                self._polled.discard(ctx.permit.queue)
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        changed, self._changed = self._changed, asyncio.Event()
        changed.set()
