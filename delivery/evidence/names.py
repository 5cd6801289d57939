"""The names of the failing tests and files."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from delivery.evidence.lines import Line, errors_above
from delivery.evidence.signals import Kind, bare

_TEST = re.compile(
    "|".join(
        (
            r"(?:FAILED|ERROR) (\S+\.py(?:::[^\s\[]+(?:\[.*?\](?= - |$))?)?)(?: - |$)",  # pytest
            r"(\S+\.py::.+?) (?:FAILED|ERROR)\b",
            r"(?:FAIL|ERROR): (\w+ \([\w.]+\))",  # unittest
            r"--- FAIL: (\S+)",  # go
            r"test (.+?) \.\.\. FAILED",  # cargo
            r"(?:---- )(\S+) stdout ----",
            r"FAIL \[ *[\d.]+s\] (?:\(\S+\) )?(.+)",  # nextest
            r"● (?!Console$|Test suite failed|Validation|Deprecation)(.+)",  # jest
            r"FAIL +(\S+ > .+)",  # vitest
            r"rspec \S+ # (.+)",
            r"\d+\) ([\w\\]+::\w+.*)",  # phpunit
            r"\d+\) (test .+ \([\w.]+\))$",  # ExUnit
            r"([\w:]+#test_.+?)(?: \[\S+\])?:$",  # minitest
            r"(?:\[ERROR\] )?([\w.$]+(?:\([\w.$]*\))?(?:\[.*\])?) +(?:-- )?Time elapsed.*<<< ",  # surefire
            r"([\w.$]+ > .+) FAILED$",  # gradle
            r"\[ +FAILED +\] (\w[\w/]*\.[\w/]+)",  # googletest
            r"\d+ - (\S+) \((?:Failed|Timeout|SEGFAULT|Subprocess aborted)\)",  # ctest
            r"not ok \d+ (?:- )?([^#]+)$",  # TAP
            r"\[FAIL\] (.+)",  # ginkgo
            r"Failed ([\w.]+\S*) \[[\d<]",  # dotnet
            r"Test [Cc]ase '(.+)' failed",  # XCTest
        )
    )
)
_MOCHA_HEADING = re.compile(r"\d+\) (.+)")
_MOCHA_SUMMARY = re.compile(r" *\d+ failing$")
_PATH = re.compile(
    r"(?<![\w./\\@:~\]-])(?:file://)?((?:[A-Za-z]:)?[\w./\\@~+-]{1,240}\.(?:py|pyi|[cm]?[jt]sx?|vue"
    r"|svelte|go|rs|java"
    r"|kts?|scala|groovy|rb|php|c|cc|cpp|cxx|h|hpp|cs|swift|mm?|exs?|erl|hs|dart|lua|pl|pm|sh|s?css"
    r"|tf))(?![\w(]\D|\w)"
)
_NOT_OURS = re.compile(
    r"site-packages|dist-packages|node_modules|/vendor/|/gems/|\.cargo/|/rustc/|/pkg/mod/|^/usr/|^/opt/"
    r"|/lib/python\d|^internal/.*\.js|^Node\.js$"
)
_CHECKOUT = re.compile(
    r"^(?:(?:/home/runner/work|/Users/runner/work|/__w|[A-Z]:/a|/(?:home|Users)/travis/build|/builds"
    r"|/workspace)"
    r"/[^/]+/[^/]+/|/github/workspace/|\./)"
)
_PLACE = re.compile(r"(?:-->|❯) |\S+(?::\d+)+(?::|$)|(?:[*>-] )?\S+$")  # noqa: RUF001
_PASSAGE = 25
_LONGEST = 200


def failing_tests(lines: Sequence[Line]) -> list[str]:
    found = []
    for line in lines:
        if line.kind not in (Kind.ROUTINE, Kind.FRAME) and (match := _TEST.match(bare(line.text))):
            found.append(match[match.lastindex or 0])
    return list(dict.fromkeys(name.strip()[:_LONGEST] for name in found or _mocha_tests(lines)))


def _mocha_tests(lines: Sequence[Line]) -> Iterator[str]:
    """Mocha spreads a title over lines, one for each suite, and ends it with a colon."""
    start = next((index for index, line in enumerate(lines) if _MOCHA_SUMMARY.match(line.text)), len(lines))
    for index in range(start, len(lines)):
        if heading := _MOCHA_HEADING.match(bare(lines[index].text)):
            parts = [heading[1], *(bare(line.text) for line in lines[index + 1 : index + 6])]
            last = next((place for place, part in enumerate(parts) if part.endswith(":")), 0)
            yield " ".join(parts[: last + 1]).removesuffix(":")


def failing_files(lines: Sequence[Line], limit: int) -> list[str]:
    """The project's files that the failures point at, first met first."""
    found: dict[str, None] = {}
    for text in _pointing(lines):
        for match in _PATH.finditer(text):
            path = _CHECKOUT.sub("", match[1].replace("\\", "/"))
            if not _NOT_OURS.search(path) and not any(known.endswith("/" + path) for known in found):
                found[next((known for known in found if path.endswith("/" + known)), path)] = None
        if len(found) >= limit:
            break
    return list(found)[:limit]


def _pointing(lines: Sequence[Line]) -> Iterator[str]:
    has_verdict = any(line.kind is Kind.VERDICT for line in lines)
    lead = Kind.VERDICT if has_verdict else Kind.ERROR
    left = 0
    for index, line in enumerate(lines):
        if line.kind is Kind.ROUTINE:
            left = 0
        elif line.kind is lead or line.text.startswith("Traceback"):
            # ESLint and its like name the file on a line of its own, above the problems.
            above = (other.text[:_LONGEST] for other in reversed(lines[max(0, index - 10) : index]))
            yield from takewhile(lambda text: " " not in text, above)
            yield from errors_above(lines, index)
            yield bare(line.text)
            left = _PASSAGE
        elif left:
            left -= 1
            text = bare(line.text)
            # A JVM frame has no folder, so a library's file cannot be told from the project's.
            if (line.kind is Kind.FRAME and re.search(r"[/\\]", text.rpartition("(")[2])) or _PLACE.match(
                text
            ):
                yield text
