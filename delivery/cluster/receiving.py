"""Bringing what a worker sends into the files that a local runner would have written."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from delivery.cluster import sealing, sweeping
from delivery.cluster.protocol import Beat, Pointer
from delivery.cluster.tickets import Ticket
from delivery.core import names
from delivery.core.errors import DeliveryError
from delivery.core.observation import Ending, Outcome
from delivery.evidence.terminal import plain
from delivery.runtime import screenshots
from delivery.runtime.context import Context
from delivery.runtime.run_files import Report, RunFiles
from delivery.store.database import codec
from delivery.workspace import history
from delivery.workspace.files import remove_tree

_TEXTS = ("reason", "evidence", "question", "answer")
_OF_THE_MACHINE = (Ending.LOGIN, Ending.MODEL, Ending.SETUP_FAILED, Ending.NO_CHECK, Ending.BROKEN)


class Receiver:
    def __init__(self, context: Context, files: RunFiles) -> None:
        self.context, self.files = context, files
        self.order, self.ticket = files.read_order(), Ticket.load(files.folder)
        known = files.report.exists()
        self.report: Report = codec(Report).validate_json(files.report.read_bytes()) if known else Report()
        self.trouble = ""  # the latest that a worker has told of
        self._log = Path(self.order.log)

    def say(self, waiting: str, worker: str | None = None) -> None:
        before = self.report
        self.report = replace(before, waiting=self._clean(waiting))
        self.report.worker = before.worker if worker is None else self._clean(worker)
        if self.report != before or not self.files.report.exists():
            self.files.write(self.report)

    def hear(self, beat: Beat) -> None:
        """Safe to repeat. If the checkpoint can't be fetched, all else is taken in before that is raised."""
        ticket = self.ticket
        if beat.checkpoint and beat.checkpoint.turn == ticket.turn != beat.turn:
            self._take(beat.checkpoint)  # the end of the last turn's log comes first
        if beat.turn != ticket.turn:
            ticket.handed_on = beat.turns > 1 or bool(ticket.turn)
            verb = "goes on with it" if ticket.handed_on else "takes it"
            self._append(self._log, f"== {time.strftime('%H:%M:%S')} The worker {beat.worker} {verb}\n")
            ticket.turn, ticket.copied = beat.turn, (0, 0)
            ticket.store(self.files.folder)
        ticket.handed_on |= bool(beat.trouble)
        news = sealing.unseal(ticket.news_key, beat.news) if beat.news else {}
        self.trouble = news.get("trouble") or beat.trouble
        try:
            if beat.checkpoint:
                self._take(beat.checkpoint)
        finally:
            if news:
                self._copy([news["log"]])
            if news.get("step", self.report.step) != self.report.step:
                self.report.step = news["step"]
                self.files.write(self.report)

    def finish(self, ending: Ending, reason: str) -> None:
        """Write the outcome: the last parcel's, or else this one, with the work as that parcel has it."""
        order, report, work = self.order, Report(), None
        if checkpoint := self.ticket.checkpoint:
            shelf = sweeping.shelf_of(self.context)
            work = shelf.get(self.ticket.run, checkpoint.turn, checkpoint.commit)[0]
            note = shelf.note(checkpoint.commit, self.ticket.seal)
            report = codec(Report).validate_python(note["report"])
            self._unpack(note, report, work)
        done = work is not None and work == report.finished_commit
        outcome = report.outcome or Outcome(ending, reason, commit=work, finished=done)
        if outcome.commit not in (None, work):
            raise DeliveryError("The worker's result names a commit that it did not send.")
        if report.outcome and outcome.ending in _OF_THE_MACHINE:
            outcome = replace(outcome, reason=f"On the worker {report.worker}: {outcome.reason}")
        outcome = replace(outcome, **{name: self._clean(getattr(outcome, name)) for name in _TEXTS})  # type: ignore[arg-type]
        outcome = replace(outcome, corrections=order.corrections, cost_usd=report.usage.get("cost_usd"))
        if not checkpoint:
            report.conversation, report.counters = order.conversation, order.counters
        summary = self._clean(report.summary)
        self.report = replace(report, outcome=outcome, pid=0, family=[], summary=summary, waiting="")
        self.files.write(self.report)

    def give_up(self, reason: str) -> None:
        self.report = Report(
            outcome=Outcome(Ending.BROKEN, self._clean(reason), corrections=self.order.corrections)
        )
        self.files.write(self.report)

    def _take(self, checkpoint: Pointer) -> None:
        ticket = self.ticket
        if checkpoint == ticket.checkpoint:
            return
        shelf = sweeping.shelf_of(self.context)
        work, *others = shelf.get(ticket.run, checkpoint.turn, checkpoint.commit)
        notes = [shelf.note(checkpoint.commit, ticket.seal)]
        if not self.order.read_only:
            self._keep(work, [commit for commit in others if commit == notes[0]["kept"]])
        if checkpoint.turn == ticket.turn:
            # Each parcel has the logs from where the one before it stopped.
            while any(at > have for (at, _), have in zip(notes[-1]["logs"], ticket.copied, strict=True)):
                notes.append(shelf.note(notes[-1]["previous"], ticket.seal))
            for note in reversed(notes):
                self._copy(note["logs"])
        ticket.checkpoint, ticket.taken[checkpoint.turn] = checkpoint, checkpoint.commit
        ticket.store(self.files.folder)

    def _keep(self, work: str, kept: list[str]) -> None:
        git, order = self.context.git, self.order
        branch = names.attempt_branch(order.task_id, order.attempt)
        old = history.resolve(git, f"refs/heads/{branch}")
        if old and history.foundation(git, old) == [old] and not history.contains(git, work, old):
            kept.append(old)
        if git.ask("branch", "--force", "--no-track", branch, work) is None:  # the user has it checked out
            kept.append(work)
        if kept:
            history.keep(git, names.kept_ref(order.task_id, order.attempt), *reversed(kept))

    def _copy(self, pieces: list[tuple[int, str]]) -> None:
        """A piece that would leave a gap is dropped, and the next parcel brings it."""
        copied = list(self.ticket.copied)
        for index, (at, text) in enumerate(pieces):
            if at <= copied[index] < at + len(text):
                new = sealing.as_bytes(text[copied[index] - at :]).decode(errors="replace")
                self._append(self._log.with_suffix(".jsonl") if index else self._log, new)
                copied[index] = at + len(text)
        if tuple(copied) != self.ticket.copied:
            self.ticket.copied = (copied[0], copied[1])
            self.ticket.store(self.files.folder)

    def _unpack(self, note: dict[str, Any], report: Report, work: str) -> None:
        """No path that a worker names is used here."""
        folder, outcome = self.files.folder, report.outcome
        if outcome and outcome.checked and (failure := outcome.checked.failure):
            log = folder / "check.log"
            log.write_text(self._clean(note["failure_log"]), encoding="utf-8", errors="replace")
            failure = replace(failure, log=failure.log and str(log), evidence=self._clean(failure.evidence))
            report.outcome = replace(outcome, checked=replace(outcome.checked, failure=failure))
        if note["images"]:
            (images := folder / "arrived" / "screenshots").mkdir(parents=True, exist_ok=True)
            for name, content in note["images"]:
                (images / Path(name).name).write_bytes(sealing.as_bytes(content))
            screenshots.collect(images.parent, folder.parent, work)
            remove_tree(images.parent)

    def _append(self, log: Path, text: str) -> None:
        with log.open("ab") as file:
            file.write(self._clean(text).encode(errors="replace"))

    def _clean(self, text: str) -> str:
        """The worker has masked its own secrets, and does not know ours."""
        return self.context.masked(plain(text))
