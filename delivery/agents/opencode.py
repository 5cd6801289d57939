"""OpenCode."""

import json
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from delivery.agents.driver import Launch, Reader, Turn
from delivery.agents.events import Error, Event, Fault, Result, Text, Thinking, ToolResult, Usage
from delivery.agents.faults import diagnose, hopeless
from delivery.agents.invocation import (
    GIVE_UP,
    TOOL_SECONDS,
    after,
    folder,
    home,
    inside,
    message,
    named,
    option,
    refusal,
    settings_in,
)
from delivery.agents.stream import JsonReader, Record, count, plan, text, tool_call
from delivery.workspace.sandbox.policy import AgentFiles

_ID = r"ses_[0-9A-Za-z]{1,64}"
_ENV = {
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    # The user's own database also holds commands and permissions, and lies beside git directories.
    "OPENCODE_DB": "delivery/opencode.db",
}
# An agent of our own, because the settings of an existing one outrank OPENCODE_PERMISSION.
_READER = "delivery-read-only"
_READING = {"*": "deny", **dict.fromkeys(("read", "grep", "glob", "list", "external_directory"), "allow")}
# Two that make the database at once collide, so the first makes it and the others wait, for a minute at most.
# A conversation works in the directory where it began, until it is imported in another.
_PREPARE = f"""\
ours="${{XDG_DATA_HOME:-$HOME/.local/share}}/opencode/delivery"
mkdir -p "$ours"
if [ ! -e "$ours/opencode.db" ] && mkdir "$ours/making" 2>/dev/null; then
  "$0" db 'SELECT 1' >/dev/null 2>&1 </dev/null
else
  waited=0
  while [ -d "$ours/making" ] && [ $((waited += 1)) -le 60 ]; do sleep 1; done
fi
rmdir "$ours/making" 2>/dev/null || true
if [ -n "$1" ]; then
  "$0" export "$1" >"$2" && "$0" import "$2" >&2 || {GIVE_UP}
  rm -f "$2"
fi"""
_LOG_FIELD = r'(?<![\w.])([\w.]+)=("(?:[^"\\]|\\.)*"|\S*)'
_LOG_WIDTH = 4000


class OpenCode:
    name = "opencode"
    executable = "opencode"
    install_hint = "npm install -g opencode-ai"
    login_hint = "run `opencode auth login`, or set your provider's API key variable"
    reports_cost = True

    def launch(self, turn: Turn) -> Launch:
        flags = (
            *("run", "--format=json", "--thinking", "--auto", f"--dir={turn.workdir}"),
            f"--title=delivery {turn.workdir.name}",  # saves a request for one
            # Only the log names the conversation before the model answers, or tells of a usage limit.
            *("--print-logs", "--log-level=INFO"),
            *option("--variant", turn.reasoning),
        )
        return self._launch(turn, flags, message(turn))

    def interactive(self, turn: Turn) -> Launch:
        return self._launch(turn, (), "")

    def serve(self, turn: Turn, argv: Sequence[str]) -> Launch:
        # OpenCode believes PWD rather than its real directory.
        env = {**_ENV, "PWD": str(turn.workdir)}
        if turn.read_only or turn.tools:
            env["OPENCODE_CONFIG_CONTENT"] = _config(turn)
        if not turn.read_only and turn.permissions != "allow":
            env["OPENCODE_PERMISSION"] = json.dumps(dict.fromkeys(("edit", "bash", "webfetch"), "ask"))
        values = ((turn.moved and turn.conversation) or "", turn.scratch / "opencode-conversation.json")
        return refusal(turn, _ID) or Launch(after(_PREPARE, values, argv), env=env)

    def reader(self) -> Reader:
        return _Reader()

    def files(self, env: Mapping[str, str]) -> AgentFiles:
        data = folder(env, "XDG_DATA_HOME", ".local/share") / "opencode"
        state = folder(env, "XDG_STATE_HOME", ".local/state") / "opencode"
        return AgentFiles(
            settings=(
                folder(env, "XDG_CONFIG_HOME", ".config") / "opencode",
                *inside(state, "model.json", "kv.json"),
                *inside(home(env), ".opencode", ".agents", ".claude/CLAUDE.md", ".claude/skills"),
                *named(env, "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_TUI_CONFIG"),
            ),
            conversations=(data / "delivery",),
            logins=inside(data, "auth.json", "mcp-auth.json"),
        )

    def _launch(self, turn: Turn, flags: tuple[str, ...], stdin: str) -> Launch:
        argv = (
            self.executable,
            *flags,
            *option("--model", turn.model),
            *option("--session", turn.conversation),
            *option("--agent", turn.read_only and _READER),
        )
        return replace(self.serve(turn, argv), stdin=stdin)


def _config(turn: Turn) -> str:
    config = settings_in(turn.env, "OPENCODE_CONFIG_CONTENT", "agent", "mcp")
    if turn.read_only:
        permission = _READING | ({"team_*": "allow"} if turn.tools else {})
        config.setdefault("agent", {})[_READER] = {"mode": "primary", "permission": permission}
        config["default_agent"] = _READER  # `opencode acp` has no --agent
    if turn.tools:
        team = {"type": "local", "command": turn.tools, "enabled": True, "timeout": TOOL_SECONDS * 1000}
        config.setdefault("mcp", {})["team"] = team
    return json.dumps(config)


class _Reader(JsonReader):
    executable = OpenCode.executable
    id_pattern = _ID
    lost_pattern = r"Session not found"

    def __init__(self) -> None:
        super().__init__()
        self._said = ""
        self._stopped = False  # the latest step ended the turn
        self._error: Error | None = None
        self._input = self._output = 0
        self._cost = 0.0

    def record(self, record: Record) -> Iterator[Event]:
        yield from self.started(record.get("sessionID", ""))
        part = record.get("part", {})
        match record["type"]:
            case "step_start":
                self._stopped, self._error = False, None  # it recovers from some, such as a full context
            case "text":
                self._said = text(part["text"])
                yield Text(self._said)
            case "reasoning":
                yield Thinking(text(part["text"]))
            case "tool_use":
                yield from _tool(part)
            case "step_finish":
                self._stopped = part["reason"] != "tool-calls"
                yield self._add_usage(part)
            case "error":
                self._error = _failure(record["error"])
                if self._error.fault is not Fault.OTHER:
                    yield self._error

    def plain(self, line: str) -> Iterable[Event]:
        if not line.startswith("timestamp="):
            return super().plain(line)
        fields = {key: value.strip('"') for key, value in re.findall(_LOG_FIELD, line[:_LOG_WIDTH])}
        error = (fields.get("error.error") or fields.get("error", "")).replace('\\"', '"')
        if fields["level"] == "ERROR":
            super().plain(error or fields["message"])
        if fields["message"] == "loop":
            return self.started(fields["session.id"])
        # A small request is an errand, such as a summary, and may go to another provider.
        if fields["message"] == "stream error" and fields["small"] == "false":
            return hopeless(error.removeprefix("AI_APICallError: "))
        # The stream calls these only "Unexpected server error".
        if fields["message"] == "failed" and error.startswith("Provider"):
            return hopeless(error)
        return ()

    def exited(self, exit_code: int) -> Iterator[Event]:
        if self._error and self._error.message.startswith("Unexpected server error"):
            yield Error(self.last_words(exit_code))
        elif self._error:
            yield self._error
        elif self._stopped:
            yield Result(self._said)

    def _add_usage(self, step: Record) -> Usage:
        tokens = step["tokens"]
        self._input += count(tokens, "input") + count(tokens.get("cache", {}), "read", "write")
        self._output += count(tokens, "output", "reasoning")
        self._cost += float(step.get("cost") or 0)
        return Usage(self._input, self._output, self._cost or None)  # it reports 0 for a price it lacks


def _tool(part: Record) -> Iterator[Event]:
    state = part["state"]
    call = tool_call(part["callID"], part["tool"], state.get("input"))
    ok = state["status"] == "completed" and state.get("metadata", {}).get("exit", 0) == 0
    yield call
    if call.name == "todowrite" and ok:
        yield plan(state["input"]["todos"], "content")
    yield ToolResult(call.id, text(state.get("output") or state.get("error")), ok)


def _failure(error: Record) -> Error:
    data = error.get("data", {})
    words = text(data.get("message") or error["name"])
    if error["name"] == "ProviderAuthError":
        return Error(words, Fault.LOGIN)
    # Anthropic's whole message for an unknown model is "model: NAME".
    if data.get("statusCode") == 404 and words.startswith("model:"):
        return Error(words, Fault.MODEL)
    failure = diagnose(words, data.get("statusCode"))
    wait = text(data.get("responseHeaders", {}).get("retry-after"))
    if failure.fault is Fault.USAGE_LIMIT and wait.isdecimal():
        return replace(failure, resets_at=time.time() + int(wait))
    return failure
