"""An MCP host: it starts `delivery mcp` as an agent's CLI would, and calls its tools."""

import json
import os
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.stdio import StdioServerParameters, stdio_client

from tests.support.user import COMMAND

TOOLS = Path(os.environ.get("TEST_TOOLS") or Path.home() / ".cache/openclaw-delivery-tests")
# No test may reach these.
OFFLINE = "servers.context7.enabled = false\nservers.tavily.enabled = false\n"


def with_programs(user):
    """Put the language servers and Playwright on the user's PATH."""
    assert (TOOLS / "toolbox/installed").exists(), "Run tests/support/toolbox/install.sh"
    user.env["PATH"] = f"{TOOLS}/toolbox/node_modules/.bin:{TOOLS}/node/bin:{user.env['PATH']}"


class Host:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def names(self):
        return [tool.name for tool in self._portal.call(self._client.list_tools).tools]

    def result(self, tool, **arguments):
        return self._portal.call(self._client.call_tool, tool, arguments)

    def call(self, tool, *, fails=False, **arguments):
        result = self.result(tool, **arguments)
        text = "\n".join(part.text for part in result.content if part.type == "text")
        assert result.is_error == fails, text
        return text

    def refused(self, tool, **arguments):
        return self.call(tool, fails=True, **arguments)

    def lines(self, tool, **arguments):
        """What a code tool found, without the heading and the fence."""
        return self.call(tool, **arguments).splitlines()[3:-1]

    def status(self):
        return {each["name"]: each for each in json.loads(self.call("claw_mcp_status"))["servers"]}


@contextmanager
def connected(transport, **options):
    client = Client(transport, cache=None, **{"mode": "legacy", **options})
    with start_blocking_portal() as portal:
        stack = ExitStack()
        stack.enter_context(portal.wrap_async_context_manager(client))
        with closing(stack):  # a failed assertion is not wrapped in the client's exception groups
            yield Host(portal, client)


@contextmanager
def started(user, *argv, cwd=None, **options):
    """The server's standard error is in `user.notes / "stderr"`."""
    command, *words = map(str, argv)
    parameters = StdioServerParameters(command=command, args=words, env=user.env, cwd=cwd or user.repo)
    with (
        (user.notes / "stderr").open("a") as log,
        connected(stdio_client(parameters, log), **options) as host,
    ):
        yield host
    assert "Traceback" not in (user.notes / "stderr").read_text()


def as_role(user, role, team=OFFLINE, **options):
    (user.home / ".openclaw/team.toml").write_text(team)
    return started(user, COMMAND, "mcp", "--role", role, **options)
