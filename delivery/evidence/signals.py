"""What one line of a log says: that something failed, that all is well, or nothing."""

import re
from enum import Enum, auto


class Kind(Enum):
    VERDICT = auto()  # a test runner, compiler or linter names what failed
    ERROR = auto()  # an error, though passing tests print those too
    MENTION = auto()  # a word that often comes with failure
    WARNING = auto()
    PLAIN = auto()
    FRAME = auto()  # one entry of a stack trace
    ROUTINE = auto()  # a passing test, a download, the CI's housekeeping


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


# What Docker, Compose, monorepo runners and clocks put before a tool's own line.
_PREFIX = re.compile(
    r"(?:##\[error\]|#\d+ \d+\.\d+ |\[?\d\d:\d\d:\d\d(?:\.\d+)?\]?:? |[\w.-]{1,40}[_-]\d+ +\| "
    r"|[@\w/.-]{1,60}(?::| )(?:test|build|lint|typecheck): |\[(?:exec|java|javac|junit|info)\] |\s+){0,4}"
)
_ROUTINE = _any(
    r"[✓✔√] ",
    r"(?:ok|PASS(?:ED)?|SKIP(?:PED)?|XFAIL|XPASS|Passed)\b",
    r"(?:--- (?:PASS|SKIP)|=== (?:RUN|CONT|PAUSE|NAME))\b",
    r"\? .*\[no test files\]",
    r"\[ +(?:RUN|OK|PASSED) +\]",
    r"(?:\[INFO\] )?(?:Download(?:ing|ed)|Progress|Upload(?:ing|ed))\b(?!.* (?i:failed|error)\b)",
    r"\[\+\] .* \d+m?s$",
    r"\S+: line \d+: shell_session_update: ",  # every Travis job on macOS ends with this error
    r"(?:Compiling|Checking|Fresh) [\w-]+ v\d",
    r"(?:Collecting|Using cached|Requirement already|Unpacking|Preparing to unpack|Setting up|Get:\d|Hit:\d"
    r"|Selecting previously|Processing triggers|go: (?:downloading|finding|extracting)|Resolving deltas"
    r"|Receiving objects|remote: (?:Counting|Compressing|Enumerating)|\(Reading database)",
    r"(?:- )?(?:Installing|Fetching|Using|Locking) [\w./@-]+ \(?v?\d",
    r"\[ *\d+(?:%|/\d+)\] (?:Building|Built|Linking|Compiling|Generating)",
    r"> Task \S+(?: (?:UP-TO-DATE|NO-SOURCE|FROM-CACHE|SKIPPED))?$",
    r"#\d+ (?:sha256:|extracting |DONE|CACHED|CANCELED|\.\.\.|resolve |transferring )",
    r"[0-9a-f]{12}: (?:Pull|Wait|Download|Verif|Extract|Already)",
    r"npm (?:WARN|warn) deprecated|npm http ",
    r"\[command\]|Post job cleanup|Cleaning up orphan|Terminate orphan|Temporarily overriding HOME"
    r"|Adding repository directory|http\.https://\S+extraheader|Download action repository",
    r"(?:\[INFO\] )?Tests run: \d+, Failures: 0, Errors: 0",
    r"test result: ok",
    r"Test [Cc]ase '.*' (?:passed|started)",
    r"\S+ \.[.s]* *\[ *\d+%\]$",
    r"[.sS]{20,}(?: +\d+ / \d+)? *(?:[(\[] *\d+%[)\]])?$",
    # Coverage tables follow the failures, and are long.
    r"\S+ *(?:\| +[\d.]+ +){4}\|",
    r"\S+\.py(?: +\d+){2,4} +[\d.]+%",
)
_PASSED = re.compile(r" (?:\.\.\.? ?(?:ok|ignored|skipped)\b|PASSED\b|SKIPPED\b|XFAIL\b|Passed +\d|\.+ ok$)")
_FRAME = _any(
    r"at (?:[\w$.<>/\[\] -]+ ?\(.*\)|\S+:\d+(?::\d+)?)(?: ~?\[.*\])?$",
    r"File \".*\", line \d+",
    r"(?:from |# )?\S+:\d+:in [`']",
    r"#\d+ +(?:0x[0-9a-f]+ |\S+\(\d+\): )",
    r"\S+\.(?:go|s):\d+(?: \+0x[0-9a-f]+)?$",
    r"\d+: +(?:0x[0-9a-f]+ - |[\w<]\S*::)",
    r"\.\.\. \d+ (?:more|common frames)",
)
_VERDICT_START = _any(
    r"(?:--- |\[ *|• \[|\*\*\* |\d+/\d+ )?(?:FAIL(?:ED|URE|URES)?|Failure|Failures|TIMEOUT)\b",
    r"[✗✘✕✖×❌⨯⨉] ",  # noqa: RUF001
    r"● (?!Console)",
    r"not ok\b",
    r"\d{1,3}\) \S",
    r"\d+ (?:failing|failed)\b",
    r"E {3}",
    r"[_=]{2,} (?:FAILURES|ERRORS|ERROR |short test summary|\S*[Tt]est\S* _)",
    r"ERROR(?:: \w+ \(| \S+\.py\b| in \S|\[\")",
    r"(?:failures|Failed (?:tests?|examples)|Tests in error|Failing tests|Error):$",
    r"Summary of all failing|The following tests FAILED|Test Summary Report|Offenses:|\* What went wrong",
    r"There (?:was|were) \d+ (?:failure|error)",
    r"---- .* stdout ----",
    r"(?:# +)?Failed (?:test\b|\S+ \[)",
    r"rspec \S+:\d+",
    r"(?:fatal )?error(?:\[\w+\]| [A-Z]+\d+):",
    r"(?:panic|fatal error|Fatal Python error|(?:PHP )?(?:Fatal|Parse) error): ",
    r"thread '.*panicked",
    r"(?:WARNING: DATA RACE|CMake Error|Undefined symbols|! LaTeX Error)",
    r"(?:\[(?:ERROR|error)\] +|e: )\S+\.\w+:(?:\[\d| ?\(?\d)",
    r"\d+:\d+ +(?:error|✖) ",
    r"\d+ \| ERROR +\|",
    r"[A-Z]{1,4}\d{3,4} (?:\[\*\] )?[A-Z`]",
    r"\S+\.\w+:\d+:(?:\d+:?)? (?:[A-Z]{1,4}\d{3,4}\b|[CWEF]: |\[[A-Z]\d)",
    r"\S+\.go:\d+:\d+: ",
    r"(?:Diff in |[Ww]ould reformat|would be reformatted|-- [A-Z][A-Z ]+ -{4})",
    r"(?:── |-- )(?:\d+\. )?(?:Failure|Error)\b",
    r"\*\* (?:\(\w[\w.]*\) |[A-Z ]+ FAILED)",
    r"(?:\[-\]|X) .* \[?[\d.]+ ?m?s\]?$",
    r"\[ +ERROR +\]|### (?:Failure|Error) in|\* checking .* (?:ERROR|WARNING)$",
    r"! [A-Z][a-z]+ .*[.:]$",
    r"\^-*\^? SC\d{4}",
)
_VERDICT_INSIDE = _any(
    r"FAILED\b(?<![\w=-]FAILED)",
    r"\.\.\. ?(?:FAIL|ERROR|\*failed\*)",
    r"<<< (?:FAILURE|ERROR)",
    r"\*\*\* ?(?:Failed|Exception|Timeout)",
    r"\[(?:FAIL|Fail)\]",
    r"[\d)] ?[:-] (?:fatal )?error(?: [A-Z]+\d+)?:",
    r"Assertion(?:Failed)?Error|Assertion .{0,200}failed",
    r"undefined reference to|Segmentation fault|(?:ERROR|SUMMARY): \w+Sanitizer",
    r"Failed to execute goal|COMPILATION ERROR",
)
_ERROR = _any(
    r"\b(?:ERROR|FATAL|FAIL(?:URE)?|CRITICAL|SEVERE)\b|ERR!",
    r"(?:Error|Exception|Failure)(?:\b ?[:\[(]|$| in )",
    r"^(?:npm |\[)?(?:[Ee]rror|[Ff]atal|E:|[Ff]ailed)",
    r"^(?:Traceback|Caused by|Aborted|Killed|Cannot|Could not|Unable to|No tests? (?:files? )?found)",
    r"\b(?:error|fatal|failed): ",
    r"\*\*\* .*(?:Error|Stop)",
    r"command not found|core dumped|[Tt]imed out|[Oo]ut of memory",
    r"\b[1-9]\d* (?:tests? |specs? |examples? )?(?:failed|failures?|errors?|problems?|offenses?)\b",
    r"^(?:[Ee]xpected|Received|Actual|diff --git)\b",
)
_HINT = re.compile(
    r"err|fa(?:il|tal|ult)|excep|assert|undefined|not found|no such|denied|cannot|can't|could ?n|unable"
    r"|time[d ]*out|expect|invalid|missing|abort|killed|refused|mismatch|critical|severe|traceback|violat"
    r"|received|actual|diff --|memory|dumped|problem|offense|\*\*\*|conflict|not (?:exist|match)"
    r"|no test"
)
_MENTION = re.compile(
    r"(?<![\w/.=-])(?:errors?|fail(?:s|ed|ing|ures?)?|fatal|exception|undefined|not found|no such|denied"
    r"|cannot|can't|could ?n[o']t|unable to|timeout|(?:un)?expected|invalid|missing|aborted|killed|refused"
    r"|mismatch|violations?|conflicts?|not (?:exist|match))(?![\w/=-]|\.\w)"
)
_NOTHING_FAILED = re.compile(
    r"(?i)\b(?:0|no) (?:tests? )?(?:errors?|fail\w*|problems?|offenses)|(?:errors?|fail\w*)[:=] ?0\b"
)
_WARNING = re.compile(r"\bwarn(?:ing)?\b|deprecat")
_LOCATED = re.compile(r"\S+\.[A-Za-z]\w{0,6}(?::\d+:|:\d+ |\(\d+,\d+\):|: line \d+)")
_QUOTED_SOURCE = ("raise ", "throw ", "except ", "} catch", "class ", "def ", "if ")
# Words that decide a line's kind come early; this bounds the work on a very long line.
_READ = 400


def bare(text: str) -> str:
    """The line as its tool printed it, without indentation or a wrapper's prefix."""
    return _PREFIX.sub("", text[:_READ], count=1)


def kind_of(text: str) -> Kind:
    line = bare(text)
    if _ROUTINE.match(line) or _PASSED.search(line):
        return Kind.ROUTINE
    if _FRAME.match(line):
        return Kind.FRAME
    if _VERDICT_START.match(line):
        return Kind.VERDICT
    lowered = line.lower()
    warns = ("warn" in lowered or "deprecat" in lowered) and _WARNING.search(lowered, 0, 160)
    if _HINT.search(lowered) and (kind := _failure_kind(line, lowered)):
        return Kind.WARNING if warns and kind is Kind.MENTION else kind
    if warns:
        return Kind.WARNING
    if text.startswith("##[error]"):
        return Kind.ERROR
    return Kind.MENTION if _LOCATED.match(line) else Kind.PLAIN


def _failure_kind(line: str, lowered: str) -> Kind | None:
    if _VERDICT_INSIDE.search(line):
        return Kind.VERDICT
    if _ERROR.search(_NOTHING_FAILED.sub("", line)) and not line.startswith(_QUOTED_SOURCE):
        return Kind.ERROR
    return Kind.MENTION if _MENTION.search(_NOTHING_FAILED.sub("", lowered)) else None
