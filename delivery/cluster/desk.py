"""The dispatcher's work: following each run in the tray, and clearing up after it."""

import asyncio
import resource
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack, suppress
from pathlib import Path

from temporalio.worker import Worker

from delivery.cluster import protocol, sweeping, tickets
from delivery.cluster.connection import Server
from delivery.cluster.following import Follower, Link
from delivery.cluster.receiving import Receiver
from delivery.cluster.workflows import Run
from delivery.core.errors import DeliveryError
from delivery.runtime import monitor
from delivery.runtime.context import Context, Runtime
from delivery.runtime.project import Project
from delivery.runtime.run_files import RunFiles
from delivery.runtime.watching import is_outgrown
from delivery.store.database import Database
from delivery.workspace.files import locked

_GLANCE_SECONDS = 0.05
_LINGER_SECONDS = 60  # a retry or the next task then finds us connected
_SWEEP_SECONDS = 5  # the runs that end within this time share one push
_RETRY_SECONDS = 30
_THREADS = 32


class Desk:
    def __init__(self, project: Project) -> None:
        self._project, self._database = project, Database(project.database)
        self._links: dict[Server, asyncio.Task[Link]] = {}
        self._workers = AsyncExitStack()
        self._ended: list[tuple[Context, asyncio.Future[bool]]] = []
        self._advancing = asyncio.Semaphore(4)  # a task's holder may be waiting for us, so leave threads free

    async def serve(self) -> None:
        """Until the tray has been empty for a while."""
        _allow_many_files()
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
        tray, database = tickets.tray(self._project), self._project.database
        following: dict[Path, asyncio.Task[None]] = {}
        inode, busy_at, sweeper = database.stat().st_ino, time.monotonic(), asyncio.create_task(self._sweep())
        async with self._workers:
            while time.monotonic() - busy_at < _LINGER_SECONDS:
                if not (database.exists() and database.stat().st_ino == inode):
                    raise DeliveryError("The repository's database is gone.")
                for entry in [entry for entry, task in following.items() if task.done()]:
                    following.pop(entry).result()
                for entry in sorted(
                    {*tray.glob("*")} - following.keys(), key=lambda new: new.stat().st_mtime
                ):
                    following[entry] = asyncio.create_task(self._attend(entry))
                busy_at = time.monotonic() if following else busy_at
                await asyncio.sleep(_GLANCE_SECONDS)
            sweeper.cancel()

    async def _attend(self, entry: Path) -> None:
        """One bad run never stops the others. It stays in the tray, and is tried again."""
        run, _, task_id = entry.name.partition(".")
        receiver = None
        with ExitStack() as holding:
            try:
                files = RunFiles(self._project.run_folder(task_id, int(run)))
                if not files.order.exists():  # the task's files have been removed since
                    entry.unlink()
                    return
                holding.enter_context(locked(files.lock))
                context = await asyncio.to_thread(Runtime(self._project, self._database).task, task_id)
                _ = context.env  # read now: it is deleted when the task ends, and the sweep needs its token
                receiver = Receiver(context, files)
                if not receiver.report.outcome:
                    await Follower(receiver, self._link).follow()
                holding.close()
                async with self._advancing:
                    await asyncio.to_thread(monitor.after_run, self._project.root, task_id)
                self._ended.append((context, swept := asyncio.Future[bool]()))
                receiver.ticket.swept = await swept and not receiver.ticket.handed_on
                receiver.ticket.store(files.folder)
                entry.unlink()
            except Exception as error:
                if is_outgrown(self._project):  # the next monitor starts the newer version's dispatcher
                    raise DeliveryError("A newer version has upgraded the database.") from None
                traceback.print_exception(error)
                if receiver and not receiver.report.outcome:
                    with suppress(OSError):
                        receiver.say(f"another try: see {self._project.state / 'dispatcher.log'}")
                await asyncio.sleep(_RETRY_SECONDS)

    async def _link(self, server: Server) -> Link:
        if server not in self._links:
            self._links[server] = asyncio.create_task(self._connect(server))
        try:
            return await self._links[server]
        except DeliveryError:
            self._links.pop(server, None)
            raise

    async def _connect(self, server: Server) -> Link:
        client = await server.connect()
        queue = f"{protocol.RUN}s-{protocol.VERSION}/{protocol.digest(str(self._project.root))}"
        # With no cache, Temporal never waits for a dispatcher that has been killed.
        worker = Worker(client, task_queue=queue, workflows=[Run], max_cached_workflows=0)
        running = asyncio.create_task(worker.run())
        running.add_done_callback(lambda _: self._links.pop(server, None))
        self._workers.push_async_callback(worker.shutdown)
        return Link(client, queue)

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            ended, self._ended = self._ended, []
            for site in {context.site for context, _ in ended}:
                cleared = True
                try:
                    await asyncio.to_thread(_clear, [context for context, _ in ended if context.site == site])
                except Exception as error:
                    print(f"Refs were left on the remote, for `delivery cleanup`. {error}", flush=True)
                    cleared = False
                for context, swept in ended:
                    if context.site == site:
                        swept.set_result(cleared)


def _clear(contexts: list[Context]) -> None:
    shelf = sweeping.shelf_of(contexts[-1])
    sweeping.clear(shelf, sweeping.find(shelf, contexts))


def _allow_many_files() -> None:
    """Each run's lock is an open file."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 10_000)), hard))
