"""The environment that tools need, and that a host may withhold from its servers."""

import os
import shutil
from pathlib import Path

# Spelled out, so that the server need not load the forges and the drivers to start.
VARIABLES = (
    *("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"),
    *("GITEA_TOKEN", "FORGEJO_TOKEN", "GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"),
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_OAUTH_TOKEN"),
    *("CODEX_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
    *("CLAUDE_BIN", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "SSH_AUTH_SOCK", "TMUX_TMPDIR", "XDG_CONFIG_HOME"),
)
_PROGRAMS = (
    *("git", "git-lfs", "tmux", "bwrap", "gh", "node", "openclaw"),
    *("codex", "claude", "opencode", "gemini", "codex-acp", "claude-agent-acp"),
)


def search_path() -> list[str]:
    """The folders on this PATH, beyond the system's, that hold programs which tools run."""
    used = {Path(found).parent for name in _PROGRAMS if (found := shutil.which(name))}
    folders = dict.fromkeys(map(Path, os.get_exec_path()))
    system = os.defpath.split(os.pathsep)
    return [str(each) for each in folders if each in used and each.is_absolute() and str(each) not in system]


def settle(more_path: str) -> None:
    """Make this process's environment fit for tools."""
    folders = [*os.get_exec_path(), *more_path.split(os.pathsep)]
    os.environ["PATH"] = os.pathsep.join(dict.fromkeys(filter(None, folders)))
    for name in VARIABLES:
        if os.environ.get(name) == "":  # how Gemini passes one that is not set
            del os.environ[name]
