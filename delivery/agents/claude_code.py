"""Anthropic's Claude Code."""

import json
import re
import string
import struct
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from delivery.agents import claude_program
from delivery.agents.driver import Launch, Reader, Turn
from delivery.agents.events import Delta, Error, Event, Fault, Result, Text, Thinking, ToolResult, Usage
from delivery.agents.faults import diagnose
from delivery.agents.invocation import TOOL_SECONDS, UUID, after, folder, inside, message, option, refusal
from delivery.agents.stream import JsonReader, Record, count, plan, text, tool_call
from delivery.workspace.sandbox.policy import AgentFiles

_SETTINGS = ("settings.json", "keybindings.json", "*.md", "*.sh")
_SETTINGS_FOLDERS = ("agents", "commands", "hooks", "output-styles", "plugins", "rules", "skills")
_ENV = {
    "DISABLE_AUTOUPDATER": "1",
    "IS_SANDBOX": "1",  # without it, bypassPermissions is refused to root
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # it would be lost with the attempt's home
}
# `projects` also holds the memory that the user's own sessions obey, so a sandbox gets one folder of it,
# and the worktree's place there is a link to that folder.
_LINK = """\
projects="${CLAUDE_CONFIG_DIR:-$HOME/.claude}/projects"
mkdir -p "$projects/delivery"
[ -e "$projects/$1" ] || ln -s delivery "$projects/$1"\
"""
_READ_ONLY = (
    *("--permission-mode=dontAsk", "--tools=Read,Grep,Glob", "--allowedTools=Read,Grep,Glob"),
    *("--setting-sources=user", "--strict-mcp-config"),  # the worktree's hooks and servers could write
)
_UNATTENDED = ("--permission-mode=bypassPermissions", "--disallowedTools=EnterWorktree")
_FAULTS = {
    "authentication_failed": Fault.LOGIN,
    "cloud_credential_error": Fault.LOGIN,
    "oauth_org_not_allowed": Fault.LOGIN,
    "account_on_hold": Fault.LOGIN,
    "verification_required": Fault.LOGIN,
    "model_not_found": Fault.MODEL,
    "billing_error": Fault.USAGE_LIMIT,
    "server_error": Fault.OUTAGE,
    "overloaded": Fault.OUTAGE,
}
_REJECTIONS = 3  # the first may only mean that a subscription's token is due for a refresh
_LONGEST_NAME = 200


class ClaudeCode:
    name = "claudecode"
    executable = "claude"
    install_hint = "npm install -g @anthropic-ai/claude-code"
    login_hint = "run `claude auth login`, or set ANTHROPIC_API_KEY"
    reports_cost = True

    def launch(self, turn: Turn) -> Launch:
        flags = (
            *("--print", "--output-format=stream-json", "--verbose"),
            *(("--include-partial-messages",) if turn.deltas else ()),
            *option("--max-budget-usd", turn.cost_left),  # it counts from this start, even when resuming
        )
        return self._launch(turn, (*flags, *(_READ_ONLY if turn.read_only else _UNATTENDED)), message(turn))

    def interactive(self, turn: Turn) -> Launch:
        return self._launch(turn, _READ_ONLY if turn.read_only else (), "")

    def serve(self, turn: Turn, argv: Sequence[str]) -> Launch:
        return Launch(after(_LINK, [_project_name(turn.workdir)], argv), env=_environment(turn))

    def reader(self) -> Reader:
        return _Reader()

    def files(self, env: Mapping[str, str]) -> AgentFiles:
        own = folder(env, "CLAUDE_CONFIG_DIR", ".claude")
        state = folder(env, "CLAUDE_CONFIG_DIR") / ".claude.json"  # it names MCP commands, so it is no login
        return AgentFiles(
            settings=(state, *inside(own, *_SETTINGS, *_SETTINGS_FOLDERS)),
            conversations=(own / "projects" / "delivery",),
            logins=(own / ".credentials.json",),
            programs=claude_program.off_path(env),
        )

    def _launch(self, turn: Turn, flags: tuple[str, ...], stdin: str) -> Launch:
        program = next(map(str, claude_program.off_path(turn.env)), self.executable)
        argv = (
            *(program, *flags, '--settings={"sandbox":{"enabled":false}}'),
            *option("--model", turn.model),
            *option("--effort", turn.reasoning),
            *option("--resume", turn.conversation),
            *(_server(turn.tools) if turn.tools else ()),
        )
        return refusal(turn, UUID) or replace(self.serve(turn, argv), stdin=stdin)


def _server(argv: Sequence[str]) -> tuple[str, ...]:
    # Without alwaysLoad, the first request does not wait for it, and the model has to search for its tools.
    team = {"command": argv[0], "args": argv[1:], "alwaysLoad": True, "timeout": TOOL_SECONDS * 1000}
    return (f"--mcp-config={json.dumps({'mcpServers': {'team': team}})}", "--allowedTools=mcp__team")


def _environment(turn: Turn) -> dict[str, str]:
    env = dict(_ENV)
    if turn.team:
        env["CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS"] = "1"
    if token := turn.env.get(claude_program.TOKEN):
        # Emptied, or the sandbox would take out every variable that holds its value.
        env[claude_program.TOKEN] = ""
        env["CLAUDE_CODE_OAUTH_TOKEN"] = turn.env.get("CLAUDE_CODE_OAUTH_TOKEN") or token
    return env


def _project_name(workdir: Path) -> str:
    """Claude Code's name for a directory, which it works out on UTF-16 units."""
    path = unicodedata.normalize("NFC", str(workdir.resolve())).encode("utf-16-le", "replace")
    units = [unit for (unit,) in struct.iter_unpack("<H", path)]
    name = re.sub("[^a-zA-Z0-9]", "-", "".join(map(chr, units)))
    if len(name) <= _LONGEST_NAME:
        return name
    digest = 0
    for unit in units:
        digest = (digest * 31 + unit) % 2**32
    return f"{name[:_LONGEST_NAME]}-{_base36(min(digest, 2**32 - digest))}"


def _base36(number: int) -> str:
    rest, digit = divmod(number, 36)
    return (_base36(rest) if rest else "") + (string.digits + string.ascii_lowercase)[digit]


class _Reader(JsonReader):
    executable = ClaudeCode.executable
    id_pattern = UUID
    lost_pattern = r"No conversation found|Failed to resume|--allow-account-switch"

    def __init__(self) -> None:
        super().__init__()
        self._said = ""
        self._kind = ""  # of the API error that ended the turn
        self._retries: list[object] = []  # the statuses since the last good answer
        self._resets_at: float | None = None
        self._tasks: dict[str, Record] = {}
        self._task_calls: dict[str, Record] = {}

    def record(self, record: Record) -> Iterator[Event]:
        subagent = record.get("parent_tool_use_id")  # its caller's tool result tells how it went
        if record["type"] == "stream_event":
            yield Delta("" if subagent else text(record["event"].get("delta", {}).get("text")))
        if subagent:
            return
        match record["type"], record.get("subtype"):
            case "system", "init":
                yield from self.started(record["session_id"])
            case "system", "api_retry":
                self._retries.append(record["error_status"])
                if self._retries.count(401) >= _REJECTIONS:
                    yield Error("The API rejected Claude Code's key or login (401).", Fault.LOGIN)
            case "rate_limit_event", _:
                limit = record["rate_limit_info"]
                self._resets_at = float(limit["resetsAt"]) if limit["status"] == "rejected" else None
            case "assistant", _ if record.get("error"):
                self._kind = text(record["error"])
            case "assistant", _:
                self._kind, self._retries = "", []
                for block in record["message"]["content"]:
                    yield from self._block(block)
            case "user", _:
                yield from self._tool_results(record)
            case "result", _:
                yield from _usage(record)
                yield self._ending_of(record)

    def _block(self, block: Record) -> Iterator[Event]:
        match block["type"], block.get("name"):
            case "text", _:
                self._said = text(block["text"])
                yield Text(self._said)
            case "thinking", _ if block["thinking"]:
                yield Thinking(text(block["thinking"]))
            case "tool_use", name:
                yield tool_call(block["id"], name, block["input"])
                if name == "TodoWrite":
                    yield plan(block["input"]["todos"], "content")
                elif name in ("TaskCreate", "TaskUpdate"):
                    self._task_calls[block["id"]] = block["input"]

    def _tool_results(self, record: Record) -> Iterator[Event]:
        for block in record["message"]["content"]:
            if block["type"] == "tool_result":
                result = ToolResult(
                    text(block["tool_use_id"]), text(block.get("content")), not block.get("is_error")
                )
                yield result
                if (change := self._task_calls.pop(result.id, None)) and result.ok:
                    yield self._change_task(
                        change.get("taskId") or record["tool_use_result"]["task"]["id"], change
                    )

    def _change_task(self, id: str, change: Record) -> Event:
        self._tasks[id] = self._tasks.get(id, {"subject": f"Task {id}"}) | change
        return plan((task for task in self._tasks.values() if task.get("status") != "deleted"), "subject")

    def _ending_of(self, record: Record) -> Result | Error:
        if record.get("subtype") == "error_max_budget_usd":
            # It says so even after its last words, when the turn is paid for and worth having.
            if record.get("stop_reason") == "end_turn":
                return Result(self._said)
            return Error("Claude Code reached the budget that it was given.", Fault.OVER_BUDGET)
        return self._failure(record) if record["is_error"] else Result(text(record.get("result")))

    def _failure(self, record: Record) -> Error:
        words = text(record.get("result")) or "\n".join(
            map(text, record.get("errors") or [record["subtype"]])
        )
        if self.conversation is None and re.search(self.lost_pattern, words):
            return Error(words, Fault.RESUME)
        if self._kind == "rate_limit":
            # Claude Code retries a 429 unless it is told to stay away for long.
            lasting = record.get("api_error") == "usage_limit_reached" or 429 not in self._retries
            return Error(words, Fault.USAGE_LIMIT, self._resets_at) if lasting else Error(words, Fault.OUTAGE)
        if self._kind in _FAULTS:
            return Error(words, _FAULTS[self._kind])
        # Without an API error, the words may be the model's own.
        return diagnose(words, record.get("api_error_status")) if self._kind else Error(words)


def _usage(record: Record) -> Iterator[Usage]:
    used = record.get("usage") or {}
    read = count(used, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    cost = record.get("total_cost_usd")
    if read or cost:  # the request that exhausts a budget is in the cost, but not in the tokens
        yield Usage(read, count(used, "output_tokens"), None if cost is None else float(cost), ("cost_usd",))
