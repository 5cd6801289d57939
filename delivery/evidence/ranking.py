"""How likely each line is to be part of the explanation.

Worth spreads from two kinds of source and fades with the bytes between: upward from the end of a
failed step, where tools print their summary, and around each line that reports a failure, mostly
downward. A reader needs whole passages, so a line counts for where it stands more than for what it says.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from delivery.evidence.lines import Line
from delivery.evidence.signals import Kind
from delivery.evidence.steps import Step

# The distance in bytes at which a source's worth has halved.
_FROM_END = 1400
_BELOW = 700
_ABOVE = 200

_SOURCE = {Kind.VERDICT: 1.0, Kind.ERROR: 0.55, Kind.MENTION: 0.26, Kind.WARNING: 0.13}
_RED_SOURCE = 0.45
_OUTSIDE = 0.2  # the factor for lines of steps that did not fail
_ROUTINE = 0.35
_LONG_LINE = 1500
_LONGEST_STRIDE = 300
_TOP_FRAMES = 10
_COMMON_SHAPE = 25
_PASSAGE_GAP = 6
_NEAR_END = 200

_JOB_LINE = re.compile(
    r"Complete job name: |Done\. Your build exited|Your build has been stopped|ERROR: Job failed"
)


def worth(lines: Sequence[Line], steps: Sequence[Step], usual: Collection[int]) -> list[float]:
    """A value for each line. `usual` are the positions of lines that a green run prints too."""
    interest = _interest(lines, usual)
    sources = _sources(lines, steps, usual)
    sizes = [min(len(line.text) + 1, _LONGEST_STRIDE) for line in lines]
    # Routine output ends a passage, so crossing it costs more; a step's end is a wall.
    strides = [size * (4 if x.kind is Kind.ROUTINE else 1) for x, size in zip(lines, sizes, strict=True)]
    for step in steps:
        strides[step.last] += 10 * _BELOW
    below = _spread(sources, strides, range(len(lines)), _BELOW)
    above = _spread(sources, strides, reversed(range(len(lines))), _ABOVE)
    ends = _from_ends(lines, steps, [size * share**2 for size, share in zip(sizes, interest, strict=True)])
    values = [
        _discounted(_combined(down, up, end), share) / (1 + min(len(line.text) / _LONG_LINE, 2)) ** 0.5
        for line, down, up, end, share in zip(lines, below, above, ends, interest, strict=True)
    ]
    for index in usual:
        # Separators and source lines within a failure's passage are in green logs too.
        values[index] = values[index] if below[index] > 0.6 else 0.0
    for index in _landmarks(lines, steps):
        values[index] = max(values[index], 0.6)
    return values


def _combined(*reasons: float) -> float:
    return 0.7 * max(reasons) + 0.3 * sum(reasons)


def _discounted(value: float, share: float) -> float:
    """Right beside a failure even a dull line belongs to the passage, so it loses less."""
    return value * (share + (1 - share) * 0.6 * min(value, 1.0) ** 2)


def _interest(lines: Sequence[Line], usual: Collection[int]) -> list[float]:
    """How much a line says by itself, from 0 to 1."""
    # Exact repeats don't count against a line: they are shown once, at no further cost.
    shapes = {line.text: line.shape for line in lines}
    counts = Counter(shapes.values())
    first_of = {shape: text for text, shape in reversed(shapes.items())}
    shares = []
    depth = 0
    for index, line in enumerate(lines):
        shape = shapes[line.text]
        depth = depth + 1 if line.kind is Kind.FRAME else 0
        common = counts[shape] > (_COMMON_SHAPE if len(line.text) < _LONGEST_STRIDE else 2)
        if line.kind is Kind.ROUTINE or index in usual:
            shares.append(_ROUTINE)
        elif common and len(shape) > 12 and line.kind is not Kind.VERDICT and first_of[shape] != line.text:
            shares.append(0.55)
        else:
            shares.append(0.8 if depth > _TOP_FRAMES or line.kind is Kind.WARNING else 1.0)
    return shares


def _sources(lines: Sequence[Line], steps: Sequence[Step], usual: Collection[int]) -> list[float]:
    to_end = {index: step.last - index for step in steps for index in range(step.first, step.last + 1)}
    groups: dict[tuple[float, bool], list[int]] = {}
    for index, line in enumerate(lines):
        weight = max(_SOURCE.get(line.kind, 0.0), _RED_SOURCE if line.red else 0.0)
        if weight and line.kind is not Kind.ROUTINE and index not in usual:
            groups.setdefault((weight, index in to_end), []).append(index)
    # Where a tool has named the failure, errors far above the end are mostly what passing tests print.
    far = 0.6 if (_SOURCE[Kind.VERDICT], True) in groups else 0.85
    sources = [0.0] * len(lines)
    for (weight, failed), members in groups.items():
        for index, share in _shares(lines, members):
            if not failed:
                share *= _OUTSIDE
            elif lines[index].kind is not Kind.VERDICT:
                share *= far + (1 - far) / (1 + to_end[index] / _NEAR_END)
            sources[index] = weight * share
    return sources


def _shares(lines: Sequence[Line], members: Sequence[int]) -> Iterable[tuple[int, float]]:
    """Among many failures the first is most often the cause and the last the summary; repeats add little."""
    seen: Counter[str] = Counter()
    places = []
    place, previous = 0.0, members[0]
    for index in members:
        family = lines[index].family
        if not seen[family] and seen:
            place += 1.0 if index - previous > _PASSAGE_GAP else 0.15
        places.append((index, place, seen[family]))
        seen[family] += 1
        previous = index
    for index, at, repeats in places:
        yield index, 1 / (1 + 0.25 * min(at, 0.7 + 1.3 * (place - at))) / (1 + 0.35 * repeats)


def _spread(sources: Sequence[float], strides: Sequence[int], order: Iterable[int], half: int) -> list[float]:
    values = [0.0] * len(sources)
    weight, distance = 0.0, 0
    for index in order:
        value = weight / (1 + distance / half)
        if sources[index] >= value:
            weight, distance, value = sources[index], 0, sources[index]
        values[index] = value
        distance += strides[index]
    return values


def _from_ends(lines: Sequence[Line], steps: Sequence[Step], strides: Sequence[float]) -> list[float]:
    values = [0.0] * len(lines)
    # What a job prints after failing, such as a server's log, can hold the cause, though it seldom does.
    ends = [(Step(0, len(lines) - 1), _OUTSIDE)]
    ends += [(step, 1 / (1 + 0.25 * min(place, 4))) for place, step in enumerate(steps)]
    for step, weight in ends:
        for index, value in _upward(lines, step, strides):
            values[index] = max(values[index], weight * value)
        for offset, index in enumerate(range(step.last + 1, min(step.last + 8, len(lines)))):
            if lines[index].script or lines[index].kind is Kind.ROUTINE:
                break
            values[index] = max(values[index], weight * 0.4 / (1 + offset / 3))
    return values


def _upward(lines: Sequence[Line], step: Step, strides: Sequence[float]) -> Iterable[tuple[int, float]]:
    """Routine lines hardly push the others away, but fade at the full rate themselves."""
    seen: set[str] = set()
    distance = routine = 0.0
    for index in range(step.last, -1, -1):
        line = lines[index]
        away = distance + (routine if line.kind is Kind.ROUTINE else 0)
        yield index, (1.0 if index >= step.first else _OUTSIDE) / (1 + away / _FROM_END)
        if distance > 100 * _FROM_END:
            return
        if line.text not in seen:
            seen.add(line.text)
            distance += strides[index]
            routine += len(line.text) if line.kind is Kind.ROUTINE else 0


def _landmarks(lines: Sequence[Line], steps: Sequence[Step]) -> Iterable[int]:
    """The lines that say which job and which command this is."""
    yield from (step.first for step in steps if step.first)
    yield from (step.last for step in steps)
    yield from (index for index, line in enumerate(lines) if _JOB_LINE.match(line.text))
