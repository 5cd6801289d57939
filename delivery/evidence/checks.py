"""Which changed files decide what CI and the check run, and how strictly."""

import re
from collections.abc import Iterator
from itertools import pairwise

from delivery.evidence.diffs import Change, Hunk

_CI = re.compile(
    r"\.(?:github|gitea|forgejo)/(?:workflows|actions)/|\.(?:circleci|buildkite|woodpecker|ci|gitlab/ci)/"
    r"|(?:\.(?:gitlab-ci|travis|drone|woodpecker|cirrus)|azure-pipelines|bitbucket-pipelines"
    r"|\.?appveyor)\.ya?ml$"
    r"|Jenkinsfile$"
)
_RUNNER_FILE = re.compile(
    r"\.?(?:pytest|mypy|ruff)\.(?:ini|toml)|noxfile\.py|\.flake8|\.?pylintrc|\.coveragerc"
    r"|pyrightconfig\.json"
    r"|(?:jest|vitest|playwright|cypress|eslint|stylelint|ava)\.(?:config|workspace)\.[\w.]+"
    r"|karma\.conf\.\w+"
    r"|\.(?:eslintrc|mocharc|nycrc|c8rc|stylelintrc|prettierrc)[\w.]*|\.(?:eslint|prettier)ignore"
    r"|biome\.jsonc?"
    r"|\.golangci\.\w+|\.?(?:clippy|rustfmt|nextest)\.toml|\.rspec|\.rubocop\w*\.yml|\.swiftlint\.yml"
    r"|(?:phpunit|phpstan|psalm|\.?phpcs)[\w-]*\.(?:xml|neon)(?:\.dist)?|checkstyle[\w-]*\.xml"
    r"|\.pre-commit-config\.yaml|\.?codecov\.ya?ml|\.shellcheckrc"
)
_CHECK_SECTION = re.compile(
    r"(?:tool[.:])?(?:pytest|mypy|ruff|coverage|flake8|pylint|(?:based)?pyright|tox|testenv|black|isort"
    r"|importlinter|pycodestyle)\b|(?:workspace\.)?lints\b"
)
# For a hunk that is too far below its section's heading to show it.
_CHECK_KEY = re.compile(
    r"addopts|testpaths|norecursedirs|python_(?:files|classes|functions)|filterwarnings|xfail_strict"
    r"|fail_under"
    r"|omit|(?:extend[-_])?(?:select|ignore|per[-_]file[-_]ignores)|extend[-_]exclude"
    r"|(?:max[-_])?line[-_]length"
    r"|strict\w*|ignore_\w+|disallow_\w+|warn_\w+|disable(?:_error_code)?|check_untyped_defs|follow_imports"
    r"|commands|envlist|typeCheckingMode"
)
_DEPENDENCY_KEYS = ("deps", "dependencies", "extras", "requires")
_CHECK_TASK = re.compile(
    r"(?i)(?:^|[-_:.]|^pre|^post)(?:tests?|check|lint|ci|verify|typecheck|coverage|e2e)(?:$|[-_:.])"
)
_CHECK_VARIABLE = re.compile(r"(?:export )?\w*(?:TEST|LINT|MYPY|RUFF|COVER)\w*\s*[:?+]?=")
_PACKAGE_BLOCKS = ("jest", "eslintConfig", "mocha", "ava", "nyc", "c8")
_PACKAGE_KEY = re.compile(
    r"test(?:Match|Regex|PathIgnorePatterns)|(?:module|coverage)PathIgnorePatterns|coverageThreshold"
    r"|passWithNoTests|eslintIgnore|ignorePatterns"
)
_VERSION = re.compile(r"\"(?:[\^~<>=]*\d|\*\"|latest|(?:workspace|npm|file|link|catalog|github):|\.{1,2}/)")
# Files that mostly hold other things, with the settings in them that switch checks off.
_SWITCHES = {
    r"tsconfig[\w.-]*\.json": r"\"(?:strict\w*|no(?:Implicit|Un|Check)\w*|skipLibCheck|checkJs|exclude)\"",
    r"pom\.xml": r"<(?:skip\w*|[\w.]+\.skip|\w+FailureIgnore|fails?On\w+|excludedGroups)>|<exclude>.*Test",
    r"build\.gradle(?:\.kts)?": r"[iI]gnoreFailures|exclude(?:Tags|.*Test)|test\.(?:enabled|onlyIf)",
    r"conftest\.py": r"collect_ignore|def pytest_(?:ignore_collect|collection_modifyitems)|\.exitstatus\s*=",
    r"vite\.config\.\w+": r"passWithNoTests|thresholds|(?:in|ex)clude.*\b(?:test|spec)",
    r"Cargo\.toml": r"^(?:test|doctest|autotests)\s*=\s*false",
}
_LAUNCHERS = re.compile(
    r"\w+=.*|-.*|(?:ba|z|da)?sh|source|\.|env|exec|time|timeout|\d+[smh]?|python[\d.]*|node|tsx|ruby"
    r"|perl|php|pwsh"
    r"|uv|poetry|pipenv|bundle|npx|bun|deno|run"
)


def is_ci(change: Change) -> bool:
    return bool(_CI.match(change.path) or _CI.match(change.old_path))


def configures_check(change: Change, command: str) -> bool:
    """Whether the change touches a test or lint runner's settings."""
    old_name = change.old_path.rpartition("/")[2]
    if _RUNNER_FILE.fullmatch(change.name) or _RUNNER_FILE.fullmatch(old_name):
        return True
    edited = change.lines("+") + change.lines("-")
    for name, switch in _SWITCHES.items():
        if re.fullmatch(name, change.name) and any(
            re.search(switch, line) for line in _really(change, edited)
        ):
            return True
    words = set(re.findall(r"[\w:.-]+", command))
    if change.name in ("pyproject.toml", "setup.cfg", "tox.ini", "Cargo.toml"):
        return any(_edits_check_section(change, hunk) for hunk in change.hunks)
    if change.added:
        return False
    if change.name in ("package.json", "composer.json"):
        return any(_edits_check_script(change, hunk, words) for hunk in change.hunks)
    if change.name.lower() in ("makefile", "gnumakefile", "justfile"):
        return any(_edits_check_target(hunk, words) for hunk in change.hunks)
    return False


def is_run_by(change: Change, command: str) -> bool:
    """Whether `command` runs this file or takes settings from it, as opposed to checking it."""
    return any(
        change.old_path == path or ("cd " in command and change.old_path.endswith("/" + path))
        for path in _programs(command)
    )


def _programs(command: str) -> Iterator[str]:
    for part in re.split(r"[;&|()\n]+", command):
        words = [
            word.strip("'\"").removeprefix("./") for word in part.replace("--config=", "--config ").split()
        ]
        yield next((word for word in words if not _LAUNCHERS.fullmatch(word.rpartition("/")[2])), "")
        yield from (value for option, value in pairwise(words) if option in ("-c", "--config", "--rcfile"))


def _really(change: Change, lines: list[str]) -> list[str]:
    """Without comments, and without lines that only moved, or gained a comma from a new neighbour."""
    return [line for line in lines if line.strip(" \t,") not in change.moved and not _says_nothing(line)]


def _says_nothing(line: str) -> bool:
    return not line.strip(" \t,{}[]") or line.lstrip().startswith(("#", "//", ";"))


def _edited(change: Change, hunk: Hunk) -> set[str]:
    return set(_really(change, [text for sign, text in hunk.lines if sign != " "]))


def _edits_check_section(change: Change, hunk: Hunk) -> bool:
    edited = _edited(change, hunk)
    section, key = None, ""
    for sign, text in [(" ", hunk.heading), *hunk.lines]:
        if heading := re.match(r"\[+([^\]]+)\]", text):
            section, key = heading[1], ""
        elif assigned := re.match(r"([\w.-]+)\s*=", text):
            key = assigned[1]
        if sign == " " or text not in edited or key in _DEPENDENCY_KEYS:
            continue
        if _CHECK_SECTION.match(section) if section else _is_check_key(change, key):
            return True
    return False


def _is_check_key(change: Change, key: str) -> bool:
    # In Cargo.toml a key is most often the name of a dependency, such as `ignore`.
    return change.name != "Cargo.toml" and bool(_CHECK_KEY.fullmatch(key))


def _edits_check_script(change: Change, hunk: Hunk, words: set[str]) -> bool:
    edited = _edited(change, hunk)
    blocks: list[tuple[int, str]] = []
    for sign, text in hunk.lines:
        depth = len(text) - len(text.lstrip())
        blocks = [block for block in blocks if block[0] < depth]
        entry = re.match(r"\s*\"([^\"]+)\"\s*:\s*(.*)", text)
        key, value = (entry[1], entry[2]) if entry else ("", "")
        if value.endswith(("{", "[")):
            blocks.append((depth, key))
        if sign == " " or text not in edited:
            continue
        names = [name for _, name in blocks]
        if any(
            name in _PACKAGE_BLOCKS or _PACKAGE_KEY.fullmatch(name) for name in names
        ) or _PACKAGE_KEY.fullmatch(key):
            return True
        # A script that is new changes nothing that ran before.
        is_script = sign == "-" and names[-1:] in ([], ["scripts"]) and not _VERSION.match(value)
        if is_script and (key in words or _CHECK_TASK.search(key)):
            return True
    return False


def _edits_check_target(hunk: Hunk, words: set[str]) -> bool:
    in_check = False
    for sign, text in [(" ", hunk.heading), *hunk.lines]:
        if _says_nothing(text):
            continue
        if rule := re.match(r"(\w[\w ./%-]*):(?!=)", text):
            is_check = any(name in words or _CHECK_TASK.search(name) for name in rule[1].split())
            in_check = is_check and sign != "+"
        elif not text[0].isspace():
            in_check = False
        if sign != " " and (in_check or (sign == "-" and _CHECK_VARIABLE.match(text))):
            return True
    return False
