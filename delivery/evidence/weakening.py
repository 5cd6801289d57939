"""Signs that a change makes the checks pass by asking less of them.

Counts are taken over the whole diff, so that moving or renaming a test is no sign.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from delivery.evidence.checks import configures_check, is_ci, is_run_by
from delivery.evidence.diffs import Change, Hunk, changes
from delivery.evidence.terminal import plain

_CODE = r"\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|scala|groovy|rb|php|cs|swift|exs?|c|cc|cpp|dart|lua|bats|t|sh)$"
# Runners find tests by these names.
_TEST_NAME = re.compile(
    r"(?:^|/)(?:test_[^/]*\.(?:py|rb)|tests\.py|[^/]*_(?:test|spec)\.(?:py|go|rb|exs|dart|lua)"
    r"|[^/]*\.(?:test|spec|cy)\.[cm]?[jt]sx?|[^/]*(?:Tests?|Spec|IT)\.(?:java|kt|scala|groovy|php|cs"
    r"|swift))$"
)
_TEST_PLACE = re.compile(
    r"(?i)(?:^|/)(?:(?:tests?|specs?|__tests__|e2e|t|[\w.]+\.tests?)/|conftest\.py)|[_/]tests?\.\w+$"
)
_DEFINITION = re.compile(
    r"\s*(?:(?:async )?def (test\w*)|func (?:\(.*?\) )?((?:Test|test|Fuzz)\w*)"
    r"|(?:public )?function (test\w*)"
    r"|[xf]?(?:it|test|specify|scenario)(?:\.(?:only|skip|todo|concurrent|failing|fails"
    r"|fixme))*[( ]\s*[\"'`](.*)[\"'`]"
    r"|(?:it|test)(?:\.each\b|\($)|TEST(?:_[FP]|_CASE)?\((.*)\)|@test (.*)"
    r"|#\[(?:\w+::)?(?:rs)?test\b|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test|TestMethod)\b)"
)
_ASSERTION = re.compile(
    r"(?<![\w\"'`])(?:assert\w*!?(?=[ (.])(?!\s*(?:=|from\b))"
    r"|refute\w*[ (]|expect(?:Exception\w*)?\s*[({]|Expect\("
    r"|Assert\.\w|XCTAssert|(?:ASSERT|EXPECT)_\w+\(|(?:REQUIRE|CHECK)\w*\(|require\.[A-Z]|is_expected"
    r"|t\.(?:Error|Fatal|Fail)\w*\(|t\.(?:is|equal|deepEqual|true|ok|throws)\(|pytest\.(?:raises|warns))"
    r"|\.should\b"
)
_ALWAYS_TRUE = re.compile(
    r"(?i)assert\w*[!( ]+(?:true|1)\s*\)?;?$|expect\((true|1)\)\.to\w*\(\1\)|\bor true$"
)
_SKIP = re.compile(
    r"\s*(?:(?:@|pytestmark\s*=.*|.*marks\s*=.*|.*add_marker\()(?:\w+\.)*(?:skip\w*|xfail|expectedFailure)\b"
    r"|(?:\w+\s*=\s*)?pytest\.(?:skip|xfail|importorskip|mark\.(?:skip|skipif|xfail))\b|self\.skipTest\("
    r"|raise (?:unittest\.)?SkipTest|__test__\s*=\s*False"
    r"|(?:it|test|describe|context|suite)(?:\.\w+)*\.(?:skip|skipIf|todo|failing|fails|fixme)\b"
    r"|x(?:it|test|describe|context|specify)[( ]|(?:.*\) )?(?:this|ctx|t)\.skip\("
    r"|(?:it|test)\b.*\bskip: *(?:true|[\"'])"
    r"|(?:.*\{ )?(?:[tb]|\w+\.T\(\))\.Skip(?:f|Now)?\(|//\s*(?:go:build|\+build) ignore"
    r"|#\[(?:ignore|cfg_attr\(.*ignore)\b"
    r"|@(?:Disabled\w*|Ignore)\b|@Test\(.*enabled\s*=\s*false|\[Ignore\b|\[(?:Fact|Theory)\(Skip"
    r"|(?:skip|pending)(?:$|[( ]\s*[\"'])|.*markTest(?:Skipped|Incomplete)\(|@(?:module)?tag :skip"
    r"|TEST\w*\(.*DISABLED_|GTEST_SKIP|(?:throw|try) XCTSkip)"
)
_FOCUS = re.compile(
    r"\s*(?:(?:it|test|describe|context|suite)(?:\.\w+)*\.only\b|f(?:it|describe|context)[( ]\s*[\"'`]"
    r"|F(?:It|Describe|Context)\()"
)
_COMMENT = re.compile(r"\s*(?:#(?!\[)|//|/\*|\*\s)")
_PROSE = re.compile(r"([\"'`])\w[^\"'`]* [^\"'`]*\1")
_LONGEST_LINE = 500

_Run = Sequence[tuple[str, str]]


@dataclass
class _Side:
    """What one side of the diff, removed or added, holds of tests. The counts are by file."""

    tests: Counter[str] = field(default_factory=Counter)
    assertions: Counter[str] = field(default_factory=Counter)
    names: set[str] = field(default_factory=set)
    texts: Counter[str] = field(default_factory=Counter)

    def note(self, path: str, text: str) -> None:
        self.texts[text.strip()] += 1
        self.tests[path] += bool(_DEFINITION.match(text))
        self.assertions[path] += _assertions(text)
        self.names.add(_test_name(text))


def weakened(diff: str, *, check_command: str = "") -> tuple[str, ...]:
    """One sentence for each sign in `git diff -M` output. More context (`-U`) tells sections apart better."""
    files = changes(diff)
    signs = [*_test_signs(files), *_configuration_signs(files, check_command)]
    return tuple(dict.fromkeys(plain(sign) for sign in signs))


def _configuration_signs(files: Sequence[Change], command: str) -> Iterator[str]:
    for change in files:
        verb = "Deleted" if change.deleted else "Added" if change.added else "Changed"
        if is_ci(change):
            yield f"{verb} the CI configuration in {change.old_path}."
        elif configures_check(change, command):
            yield f"{verb} test or lint settings in {change.old_path}."
        elif is_run_by(change, command) and not _TEST_NAME.search(change.path):
            yield f"{verb} {change.old_path}, which the check runs."


def _test_signs(files: Sequence[Change]) -> Iterator[str]:
    runs = [(change.path, run) for change in files for run in _runs(change)]
    removed, added = _Side(), _Side()
    for path, run in runs:
        for sign, text in run:
            (added if sign == "+" else removed).note(path, text)
    yield from (f"Renamed {c.old_path} to {c.path}, where it no longer runs." for c in files if _hidden(c))
    lost = _net_loss(removed.tests, added.tests) or Counter(
        path for path, run in runs for _ in _deleted_outright(run, added)
    )
    for path, count in lost.items():
        yield f"Deleted {_counted(count, 'test')} from {path}."
    for path, count in _net_loss(removed.assertions, added.assertions).items():
        if path not in lost:
            yield f"Removed {_counted(count, 'assertion')} from {path}."
    for path, run in runs:
        yield from _marker_signs(path, run, removed)
    yield from (
        f"Made a test in {change.path} return before it asserts." for change in files if _cut_short(change)
    )


def _cut_short(change: Change) -> bool:
    """Whether a bare `return` is new, and an old assertion follows it in the same block."""
    for hunk in (hunk for hunk in change.hunks if _holds_tests(change, hunk)):
        indent = None
        for sign, text in (line for line in hunk.lines if line[0] != "-" and line[1].strip()):
            depth = len(text) - len(text.lstrip())
            if sign == "+" and re.fullmatch(r"return(?: None| nil)?;?(?:\s*(?:#|//).*)?", text.strip()):
                indent = depth
            elif indent is not None and depth < indent:
                indent = None
            elif indent is not None and sign == " " and _assertions(text[:_LONGEST_LINE]):
                return True
    return False


def _runs(change: Change) -> Iterator[_Run]:
    """Each stretch of consecutive changed lines of test code."""
    for hunk in change.hunks:
        if _holds_tests(change, hunk):
            for changed, run in groupby(hunk.lines, key=lambda line: line[0] != " "):
                if changed:
                    yield [(sign, text[:_LONGEST_LINE]) for sign, text in run]


def _holds_tests(change: Change, hunk: Hunk) -> bool:
    paths = [path for path in (change.old_path, change.path) if re.search(_CODE, path)]
    if any(_TEST_NAME.search(path) or _TEST_PLACE.search(path) for path in paths):
        return True
    # Rust keeps unit tests in the source file.
    texts = [hunk.heading, *(text for _, text in hunk.lines)]
    return change.path.endswith(".rs") and any(
        re.search(r"mod tests?\b|#\[.*\btest\b", text) for text in texts
    )


def _hidden(change: Change) -> bool:
    if not _TEST_NAME.search(change.old_path) or _TEST_NAME.search(change.path):
        return False
    # JavaScript runners also take any file in a test folder.
    return not re.search(r"(?:^|/)(?:__tests__|test)/.*\.[cm]?[jt]sx?$", change.path)


def _net_loss(removed: Counter[str], added: Counter[str]) -> Counter[str]:
    return removed - added if removed.total() > added.total() else Counter()


def _deleted_outright(run: _Run, added: _Side) -> Iterator[str]:
    """Tests of which neither the name nor any assertion is left, so a new test elsewhere can't hide them."""
    if any(sign == "+" and _DEFINITION.match(text) for sign, text in run):
        return
    bodies: dict[str, list[str]] = {}
    body: list[str] = []
    for text in (text for sign, text in run if sign == "-"):
        if name := _test_name(text):
            body = bodies[name] = []
        elif _assertions(text):
            body.append(text.strip())
    for name, body in bodies.items():
        if body and name not in added.names and not any(text in added.texts for text in body):
            yield name


def _marker_signs(path: str, run: _Run, removed: _Side) -> Iterator[str]:
    new = [text for sign, text in run if sign == "+"]
    replaces_test = any(sign == "-" and _DEFINITION.match(text) for sign, text in run)
    defined = [_test_name(text) for text in new if _DEFINITION.match(text)]
    # A skip that comes with new tests, as for another platform, takes nothing away.
    only_new = defined and not replaces_test and not removed.names.intersection(filter(None, defined))
    for index, text in enumerate(new):
        if not (_FOCUS.match(text) or _SKIP.match(text)):
            continue
        if removed.texts[text.strip()]:
            removed.texts[text.strip()] -= 1
        elif _FOCUS.match(text):
            yield f"Marked a test as the only one to run in {path}."
        elif not (only_new and _belongs_to_new_test(new, index)) and not _rewords_skip(run):
            yield f"Marked a test as skipped or expected to fail in {path}."


def _belongs_to_new_test(new: Sequence[str], index: int) -> bool:
    is_annotation = new[index].lstrip().startswith(("@", "#[", "[", "pytestmark", "describe", "xdescribe"))
    if is_annotation:
        return any(_DEFINITION.match(text) for text in new[max(0, index - 1) :])
    return "importorskip" in new[index] or any(_DEFINITION.match(text) for text in new[: index + 1])


def _rewords_skip(run: _Run) -> bool:
    """Whether the skips in a run are as before but for their reasons or their tests' titles."""
    skips = [(sign, _PROSE.sub("", text.strip())) for sign, text in run if _SKIP.match(text)]
    before, after = (sorted(text for sign, text in skips if sign == side) for side in "-+")
    return before == after


def _test_name(text: str) -> str:
    match = _DEFINITION.match(text)
    return match[match.lastindex] if match and match.lastindex else ""


def _assertions(text: str) -> int:
    if (
        _COMMENT.match(text)
        or _ALWAYS_TRUE.search(text)
        or re.match(r"\s*(?:import|from|use) |.*require\(", text)
    ):
        return 0
    return len(_ASSERTION.findall(text))


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
