"""A likely `setup_command` and `check_command`, from a project's files."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from delivery.runtime import missing_programs
from delivery.runtime.settings import Settings

_VENV = "python3 -m venv .venv && .venv/bin/pip install"
# A file, a pattern that it must hold, and the two commands. The first that fits wins.
_KINDS = (
    ("pnpm-lock.yaml", "", "pnpm install --frozen-lockfile", "pnpm test"),
    ("yarn.lock", "", "yarn install --frozen-lockfile", "yarn test"),
    ("package-lock.json", "", "npm ci", "npm test"),
    ("package.json", r'"test"\s*:', "npm install", "npm test"),
    ("Cargo.toml", "", "", "cargo test"),
    ("go.mod", "", "", "go test ./..."),
    ("uv.lock", "", "uv sync", "uv run pytest"),
    ("poetry.lock", "", "poetry install", "poetry run pytest"),
    (
        "CMakeLists.txt",
        r"(?i)enable_testing|include ?\( ?CTest",
        "cmake -B build",
        "cmake --build build && ctest --test-dir build --output-on-failure",
    ),
    ("meson.build", "", "meson setup build", "meson test -C build --print-errorlogs"),
    ("Makefile", r"(?m)^test\s*:", "", "make test"),
    ("Makefile", r"(?m)^check\s*:", "", "make check"),
    ("pyproject.toml", "", f"{_VENV} -e . pytest", ".venv/bin/pytest"),
    ("setup.py", "", f"{_VENV} -e . pytest", ".venv/bin/pytest"),
    ("requirements.txt", "", f"{_VENV} -r requirements.txt pytest", ".venv/bin/pytest"),
    ("pom.xml", "", "", "mvn -B test"),
    ("gradlew", "", "", "./gradlew test"),
    ("Gemfile", "", "bundle install", "bundle exec rake"),
    ("composer.json", "", "composer install", "vendor/bin/phpunit"),
    ("**/test_*.py", "", "", "python3 -m pytest"),
)


def suggest(root: Path) -> dict[str, str]:
    for name, pattern, setup, check in _KINDS:
        files = [*root.glob(name[3:]), *root.glob(f"test*/{name[3:]}")] if "*" in name else [root / name]
        if any(
            file.is_file() and (not pattern or re.search(pattern.encode(), file.read_bytes()))
            for file in files
        ):
            return {
                key: value for key, value in (("setup_command", setup), ("check_command", check)) if value
            }
    return {}


def no_check_advice(root: Path) -> str:
    if not (found := suggest(root)):
        return "Set one with: delivery init --check 'YOUR TEST COMMAND'"
    options = (f"--{key.removesuffix('_command')} {shlex.quote(value)}" for key, value in found.items())
    return f"This may fit: delivery init {' '.join(options)}"


def doubts(settings: Settings, env: Mapping[str, str]) -> list[str]:
    """Only the first command that runs is looked at, since set-up may install what the check needs."""
    key = "setup_command" if settings.setup_command else "check_command"
    name = missing_programs.foreseen(getattr(settings, key), env)
    return [f"{key} starts with {name}, which is not on your PATH."] if name else []
