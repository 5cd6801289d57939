"""A likely `setup_command` and `check_command`, from a project's files."""

import re
from pathlib import Path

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
    lines = " and ".join(f"`{key}={value}`" for key, value in suggest(root).items())
    return f"Add {lines or '`check_command=<your tests>`'} to .openclaw/delivery.conf."
