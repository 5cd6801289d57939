"""Score the digest on labelled logs, and measure its speed and memory.

    python -m tests.bench.digest FOLDER [--budget BYTES] [--megabytes N]

FOLDER holds the logs, gzipped or not, and labels.jsonl: {"file": NAME, "lines": [NUMBER, ...]} a line.
A log counts when the output holds every labelled line. The scoring shares no code with the digest.
"""

import argparse
import gzip
import io
import json
import multiprocessing
import random
import re
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from delivery.evidence.digest import digest

COLOUR = re.compile(r"(?:\x1b|\^\[)\[[0-9;?]*[A-Za-z]")
STAMP = re.compile(r"^\ufeff?(?:[^\t]*\t[^\t]*\t)?\d{4}-\d\d-\d\dT[\d:.]+Z ?")


def cleaned(line):
    return STAMP.sub("", COLOUR.sub("", line.rstrip("\r").rpartition("\r")[2]))


def squeezed(line):
    return "".join(cleaned(line).split())


def missing(lines, labels, output):
    held = {squeezed(line) for line in output.split("\n")} | {""}
    return [number for number in labels if squeezed(lines[number - 1]) not in held]


def outputs(data, lines, budget):
    lines = list(filter(str.strip, map(cleaned, lines)))
    tail = "\n".join(lines).encode()[-budget:]
    text = digest(io.BytesIO(data), budget=budget).text
    assert len(text.encode()) <= budget
    return {
        "last 20 lines": "\n".join(lines[-20:]),
        f"last {budget} bytes, cleaned": tail.decode(errors="ignore"),
        "digest": text,
    }


def labelled_logs(folder):
    for row in map(json.loads, (folder / "labels.jsonl").read_text().splitlines()):
        data = (folder / row["file"]).read_bytes()
        yield row["file"], gzip.decompress(data) if row["file"].endswith(".gz") else data, row["lines"]


def report_score(logs, budget):
    kept = {}
    for name, data, labels in logs:
        lines = data.decode(errors="replace").removesuffix("\n").split("\n")
        for method, output in outputs(data, lines, budget).items():
            lost = missing(lines, labels, output)
            kept[method] = kept.get(method, 0) + (not lost)
            if lost and method == "digest":
                print(f"missed {name}: lines {lost[:8]} of {len(labels)} labelled")
    for method, count in kept.items():
        print(f"{method:28}{count:4} of {len(logs)}  {count / len(logs):4.0%}")


def split_lines(stream):
    """The yardstick: the least that a line-by-line reader must do."""
    for line in stream:
        line.decode(errors="replace").lower()


def measure(work, path):
    with path.open("rb") as stream:
        start = time.process_time()
        work(stream)
        seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


def in_new_process(work, path, unit, size):
    with path.open("wb") as out:
        for start in range(0, size, len(unit)):
            out.write(unit[: size - start])
    # Forked from a small server, since a child's peak memory starts at its parent's.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(measure, work, path).result()


def report_cost(logs, megabytes):
    size = megabytes * 1_000_000
    units = {
        "these logs, repeated": b"".join(data for _, data, _ in logs),
        "an error on every line": b"".join(
            b"src/a%x.c:1:2: error: FAIL %x\n" % (n, n) for n in range(300_000)
        ),
        "one endless line": b"error: token " * 80_000,
        "binary bytes": random.Random(0).randbytes(4_000_000),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log")
        yardstick, _ = in_new_process(split_lines, path, units["these logs, repeated"], size)
        print(f"\n{megabytes} MB; decoding each line of the first input takes {yardstick:.2f} s of CPU")
        print(f"{'':24}{'CPU s':>7}{'x decoding':>12}{'x half size':>13}{'peak MB':>9}{'x half size':>13}")
        for name, unit in units.items():
            half_seconds, half_peak = in_new_process(digest, path, unit, size // 2)
            seconds, peak = in_new_process(digest, path, unit, size)
            print(
                f"{name:24}{seconds:7.2f}{seconds / yardstick:12.1f}{seconds / half_seconds:13.2f}"
                f"{peak:9.0f}{peak / half_peak:13.2f}"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--budget", type=int, default=8192)
    parser.add_argument("--megabytes", type=int, default=100, help="size of the speed test; 0 leaves it out")
    args = parser.parse_args()
    logs = list(labelled_logs(args.folder))
    report_score(logs, args.budget)
    if args.megabytes:
        report_cost(logs, args.megabytes)


if __name__ == "__main__":
    main()
