"""Points the real agent CLIs, as installed by tests/run, at the scripted model server.

    agent = configure("claudecode", home, server.url)
    subprocess.run(["delivery", "spawn", "--driver", "claudecode", "..."], env={**other, **agent.env})

`agent.env` has HOME, a dummy key and the switches that turn telemetry off. Its PATH is the pinned CLIs,
node and the system's folders; a test that builds its own PATH must put `bin_folder()` first. The variables
of different drivers don't clash, so one home can be configured for several.
"""

import json
import os
import pwd
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

KEY = "dummy-key-for-the-scripted-model"
EXECUTABLES = {"codex": "codex", "claudecode": "claude", "opencode": "opencode", "gemini-cli": "gemini"}


@dataclass(frozen=True)
class RealAgent:
    env: dict[str, str]
    model: str | None = None  # to pass as --model; None where the written settings are enough


def tools_folder() -> Path:
    # The account's home, because tests replace HOME.
    default = Path(pwd.getpwuid(os.getuid()).pw_dir) / ".cache" / "openclaw-delivery-tests"
    return Path(os.environ.get("TEST_TOOLS") or default)


def bin_folder() -> Path:
    return tools_folder() / "agents" / "node_modules" / ".bin"


def adapter_folders() -> list[Path]:
    """For the front of PATH: the ACP adapters for Claude Code and Codex, and the Node that they need."""
    folders = [tools_folder() / "acp" / "node_modules" / ".bin", tools_folder() / "node" / "bin"]
    assert all(folder.exists() for folder in folders), (
        "The ACP adapters are missing; tests/run installs them."
    )
    return folders


def configure(driver: str, home: Path, url: str) -> RealAgent:
    """Write the driver's settings into a fresh home. A CLI that is not installed fails the test."""
    program, node = bin_folder() / EXECUTABLES[driver], shutil.which("node")
    assert program.exists(), f"{program} is missing; tests/run installs it."
    assert node, "node is not on PATH."
    path = dict.fromkeys([str(bin_folder()), str(Path(node).parent), "/usr/bin", "/bin"])
    common = {"HOME": str(home), "PATH": os.pathsep.join(path), "LANG": "C.UTF-8", "DO_NOT_TRACK": "1"}
    return RealAgent({**common, **_SETUPS[driver](home, url)})


def _codex(home: Path, url: str) -> dict[str, str]:
    config = f"""\
model_provider = "scripted"
analytics.enabled = false
feedback.enabled = false
features.plugins = false
tools.update_plan.enabled = true

[model_providers.scripted]
name = "Scripted"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
request_max_retries = 1
stream_max_retries = 1
"""
    _write(home / ".codex" / "config.toml", config)
    return {"OPENAI_API_KEY": KEY}


def _claude_code(home: Path, url: str) -> dict[str, str]:
    state = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": [KEY[-20:]]}}
    _write(home / ".claude.json", json.dumps(state))
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",
        "CLAUDE_CODE_ENABLE_TASKS": "0",  # so that a whole plan is one TodoWrite call
        "CLAUDE_CODE_MAX_RETRIES": "2",
        "DISABLE_TELEMETRY": "1",
    }


def _opencode(home: Path, url: str) -> dict[str, str]:
    sees = {"input": ["text", "image"], "output": ["text"]}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
        "models": {"model": {"cost": {"input": 1, "output": 5}, "modalities": sees}},
    }
    config = {
        "provider": {"scripted": provider},
        "enabled_providers": ["scripted"],
        "model": "scripted/model",
    }
    _write(home / ".config" / "opencode" / "opencode.json", json.dumps(config))
    return {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_LSP_DOWNLOAD": "1"}


def _gemini_cli(home: Path, url: str) -> dict[str, str]:
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"maxAttempts": 1, "enableAutoUpdateNotification": False},
        "model": {"name": "gemini-2.5-pro"},
    }
    _write(home / ".gemini" / "settings.json", json.dumps(settings))
    return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


_SETUPS: dict[str, Callable[[Path, str], dict[str, str]]] = {
    "codex": _codex,
    "claudecode": _claude_code,
    "opencode": _opencode,
    "gemini-cli": _gemini_cli,
}
