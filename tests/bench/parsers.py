"""Looks for input that crashes a parser, or on which its time grows faster than the input does.

    python -m tests.bench.parsers [TRIES [NAME...]]

First each part of a valid input is replaced with each of the parser's words. Then each try repeats a few
words at one place, and compares the CPU time at two sizes.
"""

import gc
import sys
import time

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.fuzz.parsers import PARSERS

SIZES = (24, 96, 384, 1536, 6144, 24_576, 98_304)  # characters, each four times the last
NOTICEABLE = 0.08  # seconds
SUSPECT = 9  # times as long for four times as much; a square would be 16


def seconds(parser, text, found):
    started = time.process_time()
    try:
        parser.bear(text)
    except Exception as error:
        found.setdefault(repr(error)[:60], repr(text)[:300])
    return time.process_time() - started


def sweep(parser, found):
    parts = parser.parts
    for at in range(0, len(parts), 1 + len(parts) // 300):
        for word in parser.words:
            seconds(parser, "".join([*parts[:at], word, *parts[at + 1 :]]), found)


def repeat(parser, before, unit, after, found):
    def at_size(size):
        return seconds(parser, before + unit * (size // len(unit)) + after, found)

    size = next((size for size in SIZES if at_size(size) > NOTICEABLE), None) if len(found) < 6 else None
    if size and (large := min(at_size(size), at_size(size))) > SUSPECT * (small := at_size(size // 4)):
        found[f"{unit!r} after {before[-25:]!r}"] = f"{small:.3f} s, then {large:.3f} s at {size}"


def grow(parser, tries, found):
    parts, short = parser.parts, [word for word in parser.words if len(word) < 100]
    for word in short:
        repeat(parser, "x", word, "x", found)
    units = st.lists(st.sampled_from(short), min_size=1, max_size=2).map("".join)
    options = {"database": None, "deadline": None, "suppress_health_check": list(HealthCheck)}

    @settings(max_examples=tries, phases=[Phase.generate], **options)
    @given(st.sampled_from(range(len(parts) + 1)), units, st.booleans())
    def probe(at, unit, whole):
        repeat(parser, "".join(parts[:at]), unit, "".join(parts[at:]) if whole else "x", found)

    probe()


if __name__ == "__main__":
    gc.freeze()
    faults = 0
    for name in sys.argv[2:] or PARSERS:
        found = {}
        sweep(PARSERS[name], found)
        grow(PARSERS[name], int(sys.argv[1]) if sys.argv[1:] else 300, found)
        print(f"{name}: {len(found)} found", *(f"{a}: {b}" for a, b in found.items()), sep="\n  ", flush=True)
        faults += len(found)
    sys.exit(faults > 0)
