"""The outside MCP servers and the language servers that we know. team.toml changes them and adds more."""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from delivery.core.errors import DeliveryError

VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_ORDINARY = re.compile(r"HOME|PATH|PWD|USER|LOGNAME|SHELL|TERM|TZ|LANG|LC_\w+|TMPDIR|XDG_\w+")


@dataclass(frozen=True)
class Server:
    """One of `command` and `url`. In `url`, `headers` and `env`, `${NAME}` stands for a variable."""

    name: str
    command: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    optional_keys: bool = False  # a header or `env` entry whose variable is unset is left out
    enabled: bool = True
    start_seconds: float = 60
    call_seconds: float = 300

    @property
    def variables(self) -> tuple[str, ...]:
        texts = (self.url, *self.headers.values(), *self.env.values())
        return tuple(dict.fromkeys(name for text in texts for name in VARIABLE.findall(text)))

    @property
    def keys(self) -> tuple[str, ...]:
        """Any variable that it names may hold a key, but for those that every program has."""
        return tuple(name for name in self.variables if not _ORDINARY.fullmatch(name))


@dataclass(frozen=True)
class LanguageServer:
    name: str
    commands: tuple[tuple[str, ...], ...]  # the first that is installed is used
    extensions: Mapping[str, str]  # a file's ending -> the protocol's name for its language
    install: str = ""

    def installed(self, root: Path, env: Mapping[str, str]) -> list[str]:
        """The command to start. The project's own copy comes first."""
        own = (root / "node_modules/.bin", root / ".venv/bin")
        path = os.pathsep.join(map(str, (*own, *os.get_exec_path(env), Path(sys.executable).parent)))
        for program, *words in self.commands:
            named = root / Path(program).expanduser() if "/" in program else program
            if found := shutil.which(named, path=path):
                return [str(found), *words]
        fix = f"Run `{self.install}`." if self.install else "Check its command in team.toml."
        raise DeliveryError(f"No {self.name} language server is installed.", fix)


COMPOSIO = "composio"
PLAYWRIGHT = "playwright"
SERVERS = {
    server.name: server
    for server in (
        Server(
            "context7",
            url="https://mcp.context7.com/mcp",
            headers={"Authorization": "Bearer ${CONTEXT7_API_KEY}"},
            optional_keys=True,
        ),
        Server(
            "tavily", url="https://mcp.tavily.com/mcp", headers={"Authorization": "Bearer ${TAVILY_API_KEY}"}
        ),
        Server(PLAYWRIGHT, command=("npx", "--yes", "@playwright/mcp@0.0.88", "--headless", "--isolated")),
        # The URL is that of the API which opens a session, and the session has the server's.
        Server(COMPOSIO, url="https://backend.composio.dev", headers={"x-api-key": "${COMPOSIO_API_KEY}"}),
    )
}
LANGUAGE_SERVERS = {
    server.name: server
    for server in (
        LanguageServer(
            "python",
            (
                ("basedpyright-langserver", "--stdio"),
                ("pyright-langserver", "--stdio"),
            ),
            {".py": "python", ".pyi": "python"},
            "npm install --global pyright",
        ),
        LanguageServer(
            "typescript",
            (("typescript-language-server", "--stdio"),),
            {
                **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
                **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
                ".tsx": "typescriptreact",
                ".jsx": "javascriptreact",
            },
            "npm install --global typescript-language-server typescript@5",
        ),
        LanguageServer("go", (("gopls",),), {".go": "go"}, "go install golang.org/x/tools/gopls@latest"),
        LanguageServer("rust", (("rust-analyzer",),), {".rs": "rust"}, "rustup component add rust-analyzer"),
    )
}
