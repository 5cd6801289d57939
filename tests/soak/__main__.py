"""The soak: `python -m tests.soak --seed 1 --tasks 200 --faults 1000`, as root on Linux.

The seed fixes the tasks, and each fault's size and pause. Where a fault lands depends on timing too.
"""

import argparse
import os
import shutil
import sys
import tempfile
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from tests.soak import sabotage
from tests.soak.ci import CI
from tests.soak.faults import Faults
from tests.soak.invariants import Audit
from tests.soak.person import Person, names
from tests.soak.world import AT_ONCE, building

# Mounts, a network and a process table of its own. The shell stays as process 1, to reap orphans.
_NAMESPACES = ("unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "--mount-proc")
_INSIDE = ("sh", "-c", 'ip link set lo up && "$@"; exit $?', "sh")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--tasks", type=int, default=200, help="more are spawned while faults are owed")
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--minutes", type=float, default=600, help="after these, spawn no more tasks")
    parser.add_argument("--keep", type=Path, help="a new folder for the journal and the product's state")
    options = parser.parse_args()
    if os.getppid() != 1 or os.getpid() > 9:
        os.execvp("unshare", [*_NAMESPACES, *_INSIDE, *sys.orig_argv])
    megabytes = 48 + options.tasks // 2
    with tempfile.TemporaryDirectory(prefix="soak-") as name, building(Path(name), megabytes) as world:
        return soak(world, options)


def soak(world, options):
    ci, person = CI(world, Random(options.seed)), Person(world)
    faults, audit = Faults(world, options.seed, options.faults), Audit(world, ci, person)
    jobs = (ci.work, person.look_in, audit.watch, *faults.workers)
    with ThreadPoolExecutor(len(jobs) + AT_ONCE) as pool:
        background = [pool.submit(_or_abort, job) for job in jobs]
        slots, told = threading.Semaphore(AT_ONCE), []
        for count, task in enumerate(names(Random(options.seed))):
            faults.progress = (
                (count + person.endings.total()) / 2 / options.tasks if count < options.tasks else 1
            )
            # Past the number asked for, only enough to give the owed faults something to hit.
            while count >= options.tasks and faults.owed and sum(not each.done() for each in told) > 1:
                time.sleep(0.5)
            if (count >= options.tasks and not faults.owed) or count > 2 * options.tasks + 20:
                break
            slots.acquire()
            if time.monotonic() - world.started > options.minutes * 60:
                break
            told.append(pool.submit(_or_abort, person.see_through, task))
            told[-1].add_done_callback(lambda _: slots.release())
            time.sleep(1)
        for each in told:
            each.result()
        world.over.set()
        for each in background:
            each.result()

    world.run("cleanup")
    deadline = time.monotonic() + 60  # the watcher ends by itself
    while world.processes() and time.monotonic() < deadline:
        time.sleep(0.5)
    for check, find in audit.checks.items():
        for found in find():
            world.violate(check, found)
    _report(world, options, faults, audit)
    if options.keep:
        shutil.copytree(world.state, options.keep)
        shutil.copytree(world.user.repo / ".git", options.keep / "git")
        shutil.copy(world.folder / "journal", options.keep)
    harms, missed = sabotage.unnoticed(audit)
    print(f"Sabotage: the checks found {harms - len(missed)} of {harms} harms done on purpose.", *missed)
    cut_short = faults.owed or len(person.spawned) < options.tasks
    if cut_short:
        print("FAILED to reach the size that was asked for.")
    return int(bool(any(world.violations.values()) or missed or cut_short))


def _or_abort(job, *args):
    """A fault in the soak itself ends it at once, and its namespace with it."""
    try:
        job(*args)
    except Exception:
        traceback.print_exc()
        os._exit(2)


def _report(world, options, faults, audit):
    def listed(counts):
        return ", ".join(f"{count} {name}" for name, count in counts.most_common())

    person, attempts = audit.person, world.sql("SELECT sum(attempt_count) AS n FROM tasks")[0]["n"]
    print(f"Seed {options.seed}, {time.monotonic() - world.started:.0f} s")
    print(f"Tasks: {len(person.spawned)} ({listed(person.endings)}), in {attempts} attempts")
    print(f"Commands: {listed(world.typed)}; {len(world.complaints)} gave an error")
    print(f"Forge: {world.proxy.requests} requests, {len(world.repository.pulls())} pull requests")
    print(f"Audited: {len(list(audit.receipts()))} files by agents, {len(audit.claims)} claims of ready")
    print(f"Faults that hit: {faults.hits.total()}")
    for kind, wanted in faults.wanted.items():
        print(f"  {faults.hits[kind]:4} {kind}" + f" (of {wanted})" * (faults.hits[kind] < wanted))
    if figures := audit.watcher_figures():
        samples, early, late = figures
        print(
            f"Watcher: at most {audit.peak_megabytes():.0f} MB. The longest-lived, in {samples} samples: "
            f"{early[0]:.1f} then {late[0]:.1f} MB, {early[1]:.0f} then {late[1]:.0f} open files"
        )
    for check in audit.checks:
        found = world.violations[check]
        print(f"{'FAILED' if found else 'ok':6} {check}", *found, sep="\n         ", flush=True)


if __name__ == "__main__":
    sys.exit(main())
