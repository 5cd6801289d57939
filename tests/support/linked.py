"""Real agent CLIs as a user starts them, outside any sandbox, wired by `delivery install`."""

import json
import subprocess

from tests.support import real_agents
from tests.support.model_server import Call

# The driver, the start of its names for our tools, how to run one turn, and how to go on with the last.
# Codex does not wait for a server that is slow to start, unless it is required.
_CODEX = "codex exec -c mcp_servers.delivery.required=true -c mcp_servers.delivery.default_tools_approval_mode=approve"
HOSTS = {
    "claude": ("claudecode", "mcp__delivery__", "claude -p --allowedTools mcp__delivery,Write", "--continue"),
    "codex": ("codex", "mcp__delivery__", _CODEX, "resume --last -"),
    "opencode": ("opencode", "delivery_", "opencode run --title t", "--continue"),
    "gemini": ("gemini-cli", "mcp_delivery_", "gemini --skip-trust --approval-mode yolo", "--resume latest"),
}


class Running:
    def __init__(self, user, host, model):
        self.user, self.host = user, host
        driver, self._prefix, self._command, self._resume = HOSTS[host]
        self.env = (
            user.env | real_agents.configure(driver, user.home, model.url).env | {"PWD": str(user.repo)}
        )
        user.run("install", host, env=self.env)
        if host == "opencode":
            # Before it loads any plugin it fetches a package, which ours doesn't use, unless that seems done.
            own = user.home / ".config/opencode"
            (own / "node_modules").mkdir()
            lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
            (own / "package-lock.json").write_text(json.dumps(lock))

    def call(self, tool, **arguments):
        if self.host == "codex":
            return Call("exec", f"text(await tools.{self._prefix}{tool}({json.dumps(arguments)}))")
        return Call(self._prefix + tool, arguments)

    def turn(self, prompt, *, resume=False):
        argv = f"{self._command} {self._resume * resume}".split()
        done = subprocess.run(
            argv, env=self.env, cwd=self.user.repo, input=prompt, capture_output=True, text=True, timeout=150
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done
