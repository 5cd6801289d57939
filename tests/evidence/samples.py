"""Logs for the tests: real tools' output, and the frames that CI systems put around it.

Each file in logs/ holds three runs of one tool on a toy project, with only the folders renamed:
`first`; `moved`, the same failure in another folder and nine lines lower; `changed`, another wrong value.
"""

import io
import random
import re
from pathlib import Path

from delivery.evidence.digest import digest

LOGS = Path(__file__).with_name("logs")
TOOLS = sorted(path.stem for path in LOGS.glob("*.txt"))
WORDS = "cart price order stock invoice refund coupon basket parcel ledger tax user session queue".split()  # noqa: SIM905


def output_of(tool, run="first"):
    parts = re.split(r"^#### (\w+)\n", (LOGS / f"{tool}.txt").read_text(encoding="utf-8"), flags=re.M)
    return parts[parts.index(run) + 1]


def digest_of(text, **options):
    return digest(io.BytesIO(text.encode()), **options)


def lost(text, result):
    """The lines of `text` that the digest does not show."""
    shown = {line.strip() for line in result.text.split("\n")}
    return [line for line in text.split("\n") if line.strip() and line.strip() not in shown]


def chatter(count, seed=0):
    """Lines that differ in their words, so that no folding of repeats can remove them."""
    pick = random.Random(seed)
    return "".join(f"{' '.join(pick.choices(WORDS, k=7))}\n" for _ in range(count))


def noisy(count, seed=0):
    """What a passing part of a build prints, alarming words included."""
    pick = random.Random(seed)
    forms = [
        "test_{}_error_is_reported_{} ... ok",
        "Downloading {}-{}-1.2.tar.gz",
        "warning: {} is deprecated, use {}",
        "loaded {} for {}",
        "12 passed, 0 failed in {}/{}",
        "level=info msg=retry cause=timeout job={}-{}",
    ]
    return "".join(pick.choice(forms).format(*pick.choices(WORDS, k=2)) + "\n" for _ in range(count))


def on_actions(output, seed=0):
    text = (
        f"Complete job name: test\n##[group]Run make setup\nmake setup\n##[endgroup]\n{noisy(400, seed)}"
        "error: could not read the cache, continuing\n"
        f"##[group]Run make test\nmake test\nshell: /usr/bin/bash -e {{0}}\n##[endgroup]\n{output}"
        "##[error]Process completed with exit code 1.\n"
        f"##[group]Run cat server.log\n##[endgroup]\n{chatter(400, seed)}Post job cleanup.\n"
    )
    lines = text.split("\n")[:-1]
    return "".join(f"2026-03-0{seed + 1}T10:00:{n % 60:02}.{n:07}Z {x}\n" for n, x in enumerate(lines))


def travis_command(command, output, status):
    return (
        f"travis_time:start:0a1b\r\x1b[0K$ {command}\n{output}"
        "travis_time:end:0a1b:start=1,finish=2,duration=1\r"
        f'\x1b[0K\x1b[{31 if status else 32};1mThe command "{command}" exited with {status}.\x1b[0m\n\n'
    )


def on_travis(output, seed=0):
    return (
        f"travis_fold:start:install\r\x1b[0K$ make setup\n{noisy(400, seed)}travis_fold:end:install\r\x1b[0K"
        + travis_command("make test", output, 1)
        + travis_command("make docs", chatter(300, seed), 0)
        + f"travis_fold:start:after_failure\r\x1b[0K$ cat server.log\n{chatter(300, seed + 1)}"
        + "travis_fold:end:after_failure\r\x1b[0K\nDone. Your build exited with 1.\n"
    ).replace("\n", "\r\n")


def on_gitlab(output, seed=0):
    return (
        f'{noisy(400, seed)}section_start:17:step_script\r\x1b[0KExecuting "step_script" stage of the job\n'
        f"$ make test\n{output}section_end:18:step_script\r\x1b[0KRunning after_script\n{chatter(400, seed)}"
        "ERROR: Job failed: exit code 1\n"
    )


def on_jenkins(output, seed=0):
    return (
        f"{noisy(400, seed)}+ make test\n{output}Build step 'Execute shell' marked build as failure\n"
        f"{chatter(400, seed)}Finished: FAILURE\n"
    )
