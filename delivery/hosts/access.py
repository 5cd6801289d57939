"""Where an agent would send its requests, and whether it has a login. Nothing here asks a model."""

import json
import os
import signal
import subprocess
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from delivery.agents import claude_program
from delivery.agents.invocation import folder
from delivery.hosts.document import Document

Env = Mapping[str, str]
_SECONDS = 8
_OPENAI, _ANTHROPIC = "https://api.openai.com", "https://api.anthropic.com"
_GOOGLE = "https://generativelanguage.googleapis.com"
_OPENCODE_PROVIDERS = {
    "anthropic": (_ANTHROPIC, "ANTHROPIC_API_KEY"),
    "openai": (_OPENAI, "OPENAI_API_KEY"),
    "google": (_GOOGLE, "GEMINI_API_KEY"),
    "openrouter": ("https://openrouter.ai", "OPENROUTER_API_KEY"),
}


class Access(NamedTuple):
    """None is unknown. A login is one that is there: only a request could show that it is still good."""

    url: str | None = None
    logged_in: bool | None = None


def of(driver: str, model: str, env: Env) -> Access:
    return _READERS[driver](model, env) if driver in _READERS else Access()


def _claude(model: str, env: Env) -> Access:
    if token := env.get(claude_program.TOKEN):
        env = {**env, "CLAUDE_CODE_OAUTH_TOKEN": token}
    program = next(map(str, claude_program.off_path(env)), "claude")
    logged_in = None
    with suppress(ValueError, LookupError, TypeError):
        logged_in = bool(json.loads(_output([program, "auth", "status"], env))["loggedIn"])
    given = {**env, **_table(folder(env, "CLAUDE_CONFIG_DIR", ".claude") / "settings.json", "env")}
    if any(given.get(f"CLAUDE_CODE_USE_{cloud}") for cloud in ("BEDROCK", "VERTEX", "FOUNDRY")):
        return Access()
    return Access(given.get("ANTHROPIC_BASE_URL") or _ANTHROPIC, logged_in)


def _codex(model: str, env: Env) -> Access:
    file = folder(env, "CODEX_HOME", ".codex") / "config.toml"
    settings = _table(file)
    if (name := settings.get("model_provider", "openai")) != "openai":
        provider = _table(file, "model_providers", str(name))
        key = provider.get("env_key")
        return Access(provider.get("base_url"), bool(env.get(str(key))) if key else None)
    said = (
        "Logged in" if env.get("CODEX_API_KEY") else _output(["codex", "login", "status"], env, errors=True)
    )
    logged_in = True if "Logged in" in said else False if "Not logged in" in said else None
    usual = "https://chatgpt.com" if "using ChatGPT" in said else _OPENAI
    return Access(settings.get("openai_base_url") or usual, logged_in)


def _opencode(model: str, env: Env) -> Access:
    own = folder(env, "XDG_CONFIG_HOME", ".config") / "opencode"
    files = [own / "opencode.json", own / "opencode.jsonc"]
    chosen = model or next(filter(None, (_table(file).get("model") for file in reversed(files))), "")
    if not chosen or env.get("OPENCODE_CONFIG") or env.get("OPENCODE_CONFIG_CONTENT"):
        return Access()  # it picks a provider by rules of its own
    name = str(chosen).partition("/")[0]
    options = {k: v for file in files for k, v in _table(file, "provider", name, "options").items()}
    usual, variable = _OPENCODE_PROVIDERS.get(name, (None, ""))
    key = str(options.get("apiKey", ""))
    if key.startswith("{env:"):
        key, variable = "", key[5:-1]
    stored = _table(folder(env, "XDG_DATA_HOME", ".local/share") / "opencode" / "auth.json", name)
    found = bool(key or stored or env.get(variable))
    return Access(options.get("baseURL") or usual, found or (False if variable else None))


def _gemini(model: str, env: Env) -> Access:
    own = folder(env, "GEMINI_CLI_HOME") / ".gemini"
    kind = _table(own / "settings.json", "security", "auth").get("selectedType")
    # Where no file or variable has the login, the system's keychain or a .env file still may.
    if kind == "oauth-personal":
        return Access("https://cloudcode-pa.googleapis.com", (own / "oauth_creds.json").is_file() or None)
    if kind == "gemini-api-key" or (not kind and env.get("GEMINI_API_KEY")):
        return Access(env.get("GOOGLE_GEMINI_BASE_URL") or _GOOGLE, bool(env.get("GEMINI_API_KEY")) or None)
    elsewhere = kind or (own / ".env").exists() or any(name.startswith("GOOGLE_GENAI_USE_") for name in env)
    return Access(None, None if elsewhere else False)


def _table(file: Path, *keys: str) -> dict[str, Any]:
    found = Document(file).get(keys)
    return found if isinstance(found, dict) else {}


def _output(argv: list[str], env: Env, *, errors: bool = False) -> str:
    """Empty if it does not end in time. The npm commands are wrappers, so their whole group is ended."""
    pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
    stderr = subprocess.STDOUT if errors else nothing
    with subprocess.Popen(
        argv, env=env, cwd="/", stdin=nothing, stdout=pipe, stderr=stderr, start_new_session=True
    ) as child:
        try:
            return child.communicate(timeout=_SECONDS)[0].decode(errors="replace")
        except subprocess.TimeoutExpired:
            os.killpg(child.pid, signal.SIGKILL)
            return ""


_READERS: dict[str, Callable[[str, Env], Access]] = {
    "claudecode": _claude,
    "codex": _codex,
    "opencode": _opencode,
    "gemini-cli": _gemini,
}
