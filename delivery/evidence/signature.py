"""A short hash that is equal for the same failure, wherever and whenever it happened.

Two failures taken for one stop a task that was making progress, which is worse than one more
attempt. So only what is known to vary between runs is left out, and values in messages stay.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence

from delivery.evidence.lines import Line, errors_above
from delivery.evidence.signals import Kind, bare

_ROOTS = "home|Users|tmp|var|private|root|work|workspace|builds?|opt|usr|mnt|srv|__w|github|checkout|nix|run"
_FILE = (
    r"(?<![\w.@~/-])(?:file://|[A-Za-z]:)?/(?>(?:[\w.@~+-]*+/)*)([\w@+-]++(?>(?:\.[A-Za-z]\w*+)+))(?![/-])"
)
_VARYING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\{1,2}(?=[\w.])", "/"),
        (r"\d{4}[-/]\d\d[-/]\d\d[T _]\d\d[:_]\d\d[:_]\d\d[\d.,_]*(?:Z|[+-]\d\d:?\d\d)?", "TIME"),
        (r"(?:\d\d/\d\d/\d\d )?\b\d{1,2}:\d\d:\d\d(?:[.,]\d+)?\b", "TIME"),
        (_FILE, r"\1"),
        (rf"(?<![\w.])(?:[A-Za-z]:|/(?:{_ROOTS}))/[^\s'\"`:,)\]]*", "PATH"),
        (r"(localhost|\b\d{1,3}(?:\.\d{1,3}){3}|\[::1?\]|::1?):\d{2,5}\b", "ADDRESS"),
        (r"(\.[A-Za-z]\w{0,6})(?:(?::\d+){1,2}|:? ?[\[(]\d+(?:, ?\d+)?[\])])", r"\1"),
        (r"(?i)\b(line|column|col|port|pid|process|goroutine|seed|worker|attempt|gw)[ =:#]{0,2}\d+", r"\1"),
        (r"^\d+:\d+ |^\d+\) |^\d+ \| |^(not ok) \d+|(thread '[^']*') \(\d+\)|==\d+==", r"\1\2"),
        (r"[\[(] *\d+(?:%|/\d+)[\])]|^\d+/\d+ (?:Test +#\d+)?", ""),
        (
            r"\b0x[0-9a-fA-F]{6,}|(?<=\w)@[0-9a-f]{6,8}\b|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
            "ID",
        ),
        (r"\b(?=\d*[a-f])[0-9a-f]{12,}\b|\btmp\w{6,}|\bcc\w{6}\.o\b|\b1\d{9}(?:\d{3})?\b", "ID"),
        (r"[-=_─⎯*]{2,}|\s+", " "),
    )
]
_TIME_TAKEN = r"(?<![\w.])(?:\d+[hm] ?){0,2}\d+(?:\.\d+)? ?(?:[mµn]?s|secs?|seconds?|min|minutes?)\b"
_DURATION = re.compile(rf"[(\[]? *{_TIME_TAKEN}[)\]]?")
# A time in one of these lines is what the test compared, not how long it took.
_VALUE = re.compile(
    r"(?i)[-+<>] ?[^\s+<>-]|e {3}|assert|(?:#\s*)?(?:expected|received|actual|got|want|left|right|but)\b"
    r"|obtained\b|\d\S* [!=]==? "
)
_DETAIL = re.compile(
    rf"{_VALUE.pattern}|\S+_test\.go:|(?:diff|result|which is|symbol|found|required|message|error)\b"
)
_SOURCE_LINE = re.compile(r">? ?\d* *\||> {3}")
_TOTALS = re.compile(
    r"(?i)\b\d+ (?:passed|passing|total|examples?|tests?|runs?|(?:source )?files?)\b"
    r"|Tests(?: run)?: +\d"
)
_FAILED_COUNT = re.compile(r"(?i)\b[1-9]\d* (?:fail|error|problem|offense)|(?:failures|errors): [1-9]\d*")
# True of any failure, so these tell none from another.
_GENERIC = re.compile(
    r"(?i)process completed with exit code|(?:exit(?:ed|ing)?|failed) with (?:exit )?(?:code|status)"
    r"|\" (?:failed and )?exited with \d|exit (?:code|status) \d+\.?$|^exitcode '"
    r"|make(?:\[\d+\])?: \*\*\* \["
    r"|your build (?:exited|has been stopped)|marked build as failure|complete log of this run"
    r"|^❌ +Failure - "
    r"|^\$ |^(?:##\[|::)(?:group|warning|debug)|^\W*$|^(?:build |tests? )?fail(?:ed|ure)?\W*$"
)
_PASSAGE = 60
_LAST_LINES = 20
_MOST = 3000


def signature(lines: Sequence[Line], tests: Sequence[str]) -> str:
    """Of the lines of the failed steps. Empty when they say nothing but that something failed."""
    output = [line for line in lines if not line.script]
    told = list(dict.fromkeys(_reported(output)))
    facts = _facts(told if len(told) <= _MOST else told[: _MOST // 2] + told[-_MOST // 2 :])
    facts = facts or _facts(_unrecognised(output))
    if not facts and not tests:
        return ""
    names = sorted(stable(name) for name in tests[:_MOST])
    return hashlib.sha256("\n".join([str(len(tests)), *names, *facts]).encode()).hexdigest()[:12]


def stable(text: str) -> str:
    """The line without what changes from run to run."""
    if not _VALUE.match(text):
        text = _DURATION.sub("", text)
    for pattern, replacement in _VARYING:
        text = pattern.sub(replacement, text)
    return " ".join(text.split())


def _facts(texts: Sequence[str]) -> list[str]:
    """Sorted, since parallel tests finish in any order."""
    facts: set[str] = set()
    places: set[str] = set()
    for text in texts:
        if _GENERIC.search(text):
            continue
        if _TOTALS.search(text) and not re.search(r"(?i)assert|expect|want|error: ", text):
            # A branch has more passing tests than its base, and still fails in the same way.
            facts.update(_FAILED_COUNT.findall(text))
            continue
        facts.add(stable(text))
        if re.match(r"\S+[:(]\d+\S* .*error|\d+:\d+ ", text):
            places.add(text)
    # The same message at three places, and then at two, is progress.
    return [*sorted(facts), str(len(places))] if facts else []


def _reported(lines: Sequence[Line]) -> Iterator[str]:
    """Each verdict, with the errors and values that follow it."""
    left = 0
    announced = False
    for index, line in enumerate(lines):
        if line.kind is Kind.VERDICT:
            if not left:
                yield from errors_above(lines, index)
            left = _PASSAGE
        elif line.kind is Kind.ROUTINE:
            left = 0
        if not left:
            continue
        left -= 1
        text = bare(line.text)
        telling = line.kind in (Kind.VERDICT, Kind.ERROR) or announced or _DETAIL.match(text)
        if (
            telling
            and line.kind is not Kind.FRAME
            and (line.kind is Kind.VERDICT or not _SOURCE_LINE.match(text))
        ):
            yield text
        # A heading such as Rust's "panicked at ...:" has its message on the next line.
        announced = line.kind is Kind.VERDICT and text.endswith(":")


def _unrecognised(lines: Sequence[Line]) -> list[str]:
    """For a tool that we don't know: its errors, and the last things it said."""
    said = [line for line in lines if line.kind not in (Kind.ROUTINE, Kind.FRAME, Kind.WARNING)]
    errors = [line for line in said if line.kind is Kind.ERROR]
    return [bare(line.text) for line in errors[-_MOST:] + said[-_LAST_LINES:]]
