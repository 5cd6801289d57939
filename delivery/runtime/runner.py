"""The process in an attempt's tmux pane. It does one run, then advances the task."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.evidence.masking import secret_values
from delivery.runtime import environment, run
from delivery.runtime.run_files import Order, Report, RunFiles, stamp
from delivery.runtime.steps import Steps, StoppedError
from delivery.runtime.transcript import Transcript
from delivery.workspace import disk, ports, processes
from delivery.workspace.files import locked
from delivery.workspace.worktree import Worktree


class _Preloader(threading.Thread):
    """Imports what comes after the agent while the agent works."""

    def run(self) -> None:
        import_module("delivery.runtime.monitor")
        import_module("delivery.evidence.digest")
        gc.freeze()
        gc.enable()

    def ensure_started(self) -> None:
        if self.ident is None:
            self.start()


def main(folder: Path) -> None:
    preloader = _Preloader(daemon=True)
    order = attend(RunFiles(folder), preloader.ensure_started)
    if order is None:
        return
    if preloader.ident:
        preloader.join()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)  # the pane may close while we publish
    from delivery.runtime import monitor

    with suppress(DeliveryError, OSError):  # the next monitor meets the same, and can say so
        monitor.after_run(Path(order.root), order.task_id)


def _hand_in(files: RunFiles, order: Order, report: Report, stop: threading.Event) -> bool:
    """Write the report, as soon as there is room for that and for more work. False if stopped first."""
    while True:
        stamp(files.lock)
        try:
            files.write(report)
            if not report.outcome:
                disk.require_room(Path(order.worktree))
        except OSError as error:
            if not disk.is_cause_of(error):
                raise
            if stop.wait(0.5):
                return False
        else:
            return True


def attend(files: RunFiles, preload: Callable[[], None]) -> Order | None:
    """Do the run and write its report. Returns the order, unless it was stopped or not ours to do."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    signal.signal(
        signal.SIGINT, lambda *_: print("\nUse `delivery kill` or `delivery redirect`; Ctrl-b d detaches.")
    )
    if not files.await_order() or files.report.exists():
        return None
    order = files.read_order()
    with locked(files.lock):
        if files.report.exists():
            return None
        report = Report(pid=os.getpid())
        if not _hand_in(files, order, report, stop):
            return None
        processes.adopt_orphans()
        try:
            _work(files, order, report, stop, preload)
        except StoppedError:
            return None
        except Exception as error:
            if disk.is_cause_of(error) or disk.is_full(Path(order.worktree)):
                report.disk_was_full = True
            else:
                known = isinstance(error, DeliveryError)
                report.crash = str(error) if known else f"The runner failed: {error!r}."
        if not _hand_in(files, order, report, stop):
            return None
    return order


def _work(
    files: RunFiles, order: Order, report: Report, stop: threading.Event, preload: Callable[[], None]
) -> None:
    worktree, env = Worktree.load(Path(order.worktree)), environment.kept(files.folder.parent)
    if worktree is None or env is None:
        raise DeliveryError(f"The worktree {order.worktree} or the task's saved environment is gone.")
    transcript = Transcript(Path(order.log), {*secret_values(env), *worktree.secrets})
    with (
        closing(transcript),
        ports.reserved(Path(worktree.access.cache).parent / "ports", order.worktree) as block,
    ):
        env |= {
            "DELIVERY_TASK_ID": order.task_id,
            "DELIVERY_ATTEMPT": str(order.attempt),
            "DELIVERY_SCRATCH": str(worktree.scratch),
            "DELIVERY_PORT": str(block[0]),
            "DELIVERY_PORTS": " ".join(map(str, block)),
        }
        steps = Steps(files, order, report, worktree, env, transcript, stop, preload)
        outcome = run.perform(steps, block)
        report.outcome = replace(
            outcome, corrections=order.corrections, cost_usd=report.usage.get("cost_usd")
        )
        failure = outcome.checked and outcome.checked.failure
        passed = "The check passed." if outcome.checked and order.check_command else outcome.reason
        transcript.heading(failure.reason if failure else passed)


if __name__ == "__main__":
    gc.disable()
    main(Path(sys.argv[1]))
    os._exit(0)
