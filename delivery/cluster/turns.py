"""One worker's turn at a run: from the order or a checkpoint, to a result or the next checkpoint."""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from delivery.cluster import checkpoints, protocol, sealing
from delivery.cluster.clones import Clone
from delivery.cluster.protocol import Assignment, Beat, Pointer
from delivery.cluster.stations import REPORT, Station
from delivery.core.errors import DeliveryError, UnavailableError
from delivery.core.observation import Ending, Outcome
from delivery.evidence import prompts
from delivery.evidence.masking import mask, secret_values
from delivery.runtime import screenshots
from delivery.runtime.run_files import TASK_LOCK, Order, Report, age
from delivery.workspace import history
from delivery.workspace.files import is_locked, locked
from delivery.workspace.worktree import Worktree

T = TypeVar("T")
_WINDOW = 32 << 10  # how much of the log's end a heartbeat has
_LARGEST_PIECE = 32 << 20
_LAST_PUSH_SECONDS = 60
_START_SECONDS, _FROZEN_SECONDS, _REMOTE_SECONDS = 60, 600, 3600


class Turn:
    """`take` blocks, and belongs in a thread. `beat` and `stop` are for the one that talks to Temporal."""

    def __init__(self, clone: Clone, driver: str, assignment: Assignment, worker: str, last: Beat) -> None:
        self.station, self.stop = Station(clone, secrets.token_hex(6)), threading.Event()
        self.title = assignment.run  # for the worker's owner
        self.trouble, self.has_result, self.is_sent = "", False, False
        self._clone, self._driver, self._assignment = clone, driver, assignment
        self._beat = Beat(worker, self.station.turn, last.turns + 1, last.checkpoint or assignment.checkpoint)
        self._key, self._work, self._sent = "", "", [0, 0]
        self._earlier: dict[str, Any] = {}  # the note of the checkpoint that this turn goes on from

    def beat(self) -> Beat:
        trouble = mask(self.trouble, secret_values(self._clone.env))
        if not self._key:  # no order is open, so this can only be about the remote
            return replace(self._beat, trouble=trouble[:1000])
        log = self.station.log
        piece = _piece(log, max(0, _size(log) - _WINDOW))
        news = {"step": self.station.report().step, "log": piece, "trouble": trouble}
        return replace(self._beat, news=sealing.seal(self._key, news))

    def take(self) -> None:
        """Ends with a result; with the work handed in, if stopped; or else with `trouble`."""
        station = self.station
        with locked(station.folder / TASK_LOCK):
            try:
                seconds = self._open()
                self._watch(seconds)
            except (DeliveryError, OSError) as error:
                self.trouble = str(error)
            finally:
                report = station.halt()
            try:
                if report.crash and not report.outcome:
                    report.outcome = Outcome(Ending.BROKEN, report.crash, commit=station.salvage(report))
                trouble = "" if report.outcome else self.trouble
                if work := station.salvage(report):
                    self._patiently(lambda: self._send(work, report), after_stop=_LAST_PUSH_SECONDS)
                station.mark_sent()
                self.trouble, self.has_result, self.is_sent = trouble, report.outcome is not None, True
            except (DeliveryError, OSError) as error:
                self.trouble = str(error)

    def _open(self) -> float:
        """Start the runner. Returns the time between checkpoints."""
        run, seal, checkpoint = self._assignment.run, self._assignment.seal, self._beat.checkpoint
        self._shelf = shelf = self._clone.shelf()
        self._work = self._patiently(lambda: shelf.get(run, protocol.ORDER, self._assignment.order))[0]
        note = shelf.note(self._assignment.order, seal)
        self._key = note["news_key"]
        order = self.station.order_from(note, self._driver)
        self.title = f"{order.task_id}, attempt {order.attempt}"
        if checkpoint:
            work = self._patiently(lambda: shelf.get(run, checkpoint.turn, checkpoint.commit))[0]
            self._earlier = shelf.note(checkpoint.commit, seal)
            order = _going_on(order, REPORT.validate_python(self._earlier["report"]), work != self._work)
            self._work = work
        self.station.start(run, order, note, self._work)
        return float(note["checkpoint_seconds"])

    def _watch(self, seconds: float) -> None:
        files, started = self.station.files, time.monotonic()
        due, frozen = started + seconds, files.read_order().timeout_seconds + _FROZEN_SECONDS
        while not self.stop.wait(0.05):
            if not files.report.exists():
                if time.monotonic() - started > _START_SECONDS:
                    raise DeliveryError(
                        "The runner never started in its tmux session.", "Run `delivery doctor`."
                    )
            elif not is_locked(files.lock) or age(files.lock) > frozen:
                raise DeliveryError(
                    "The runner or its tmux session ended."
                )  # no trouble, if it has an outcome
            elif time.monotonic() > due:
                with suppress(DeliveryError, OSError):  # the next one may do better, and the run goes on
                    self._checkpoint()
                due = time.monotonic() + seconds

    def _checkpoint(self) -> None:
        station, report = self.station, self.station.report()
        work, worktree = report.finished_commit or self._work, Worktree.load(station.path)
        if worktree and report.step == "agent" and not station.files.read_order().read_only:
            work = checkpoints.snapshot(station.git, worktree, work)
            if station.report().step != "agent":  # the files may be the check's by now
                return
        if work != self._work or _size(station.log) - self._sent[0] > _WINDOW / 2:
            self._send(work, replace(report, outcome=None))

    def _send(self, work: str, report: Report) -> None:
        station, last = self.station, self._beat.checkpoint
        previous = last.commit if last and last.turn == station.turn else None
        worktree = Worktree.load(station.path)
        kept = history.resolve(station.git, worktree.kept_ref) if worktree else None
        logs = list(map(_piece, (station.log, station.log.with_suffix(".jsonl")), self._sent))
        failure = report.outcome and report.outcome.checked and report.outcome.checked.failure
        failed = Path(failure.log) if failure and failure.log else None
        made = screenshots.made(worktree.scratch) if worktree and report.finished_commit else []
        note = {
            "report": REPORT.dump_python(self._whole(report, work), mode="json"),
            "previous": previous,
            "kept": kept,
            "logs": logs,
            "failure_log": failed.read_bytes()[-_LARGEST_PIECE:].decode(errors="replace") if failed else "",
            "images": [(name, sealing.as_text(image)) for name, image in made] or self._earlier.get("images"),
        }
        parents = [work, *filter(None, (kept, previous))]
        sealed = sealing.seal(self._assignment.seal, note)
        parcel = self._shelf.put(self._assignment.run, station.turn, parents, sealed)
        self._work, self._sent = work, [at + len(text) for at, text in logs]
        self._beat = replace(self._beat, checkpoint=Pointer(station.turn, parcel))

    def _whole(self, report: Report, work: str) -> Report:
        """The report of the run, and not only of this turn."""
        earlier: Report = REPORT.validate_python(self._earlier.get("report", {}))
        usage = {
            name: earlier.usage.get(name, 0) + report.usage.get(name, 0)
            for name in earlier.usage | report.usage
        }
        if earlier.finished_commit:  # the agent's part was done in that turn
            finished = report.finished_commit or (work if work == earlier.finished_commit else None)
            report = replace(earlier, outcome=report.outcome, finished_commit=finished)
        return replace(report, usage=usage, worker=self._beat.worker)

    def _patiently(self, talk: Callable[[], T], after_stop: float = 0) -> T:
        """Wait out a remote that does not answer, since no other worker would do better."""
        deadline, pause = time.monotonic() + _REMOTE_SECONDS, 1
        while True:
            try:
                answer = talk()
            except UnavailableError as error:
                self.trouble = str(error)
                if self.stop.is_set():
                    deadline = min(deadline, time.monotonic() + after_stop)
                if time.monotonic() >= deadline:
                    raise
                time.sleep(pause)
                pause = min(2 * pause, 10)
            else:
                self.trouble = ""
                return answer


def _going_on(order: Order, earlier: Report, changed: bool) -> Order:
    if order.cost_left is not None:
        order = replace(order, cost_left=max(0, order.cost_left - earlier.usage.get("cost_usd", 0)))
    if earlier.finished_commit:  # only the check is left
        return replace(order, prompt=None, conflicts=[])
    if order.prompt and changed:
        return replace(order, prompt=f"{order.prompt}\n\n{prompts.fill('resume')}")
    return order


def _size(log: Path) -> int:
    return log.stat().st_size if log.exists() else 0


def _piece(log: Path, start: int) -> tuple[int, str]:
    """Whole lines from an offset, with the offset."""
    if not log.exists():
        return start, ""
    with log.open("rb") as file:
        file.seek(start)
        content = file.read(_LARGEST_PIECE)
    return start, sealing.as_text(content[: content.rfind(b"\n") + 1])
