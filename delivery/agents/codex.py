"""OpenAI's Codex CLI."""

import json
from collections.abc import Iterator, Mapping, Sequence

from delivery.agents.driver import Launch, Reader, Turn
from delivery.agents.events import Event, Plan, Result, Text, Thinking, ToolCall, ToolResult, Usage
from delivery.agents.faults import diagnose, hopeless
from delivery.agents.invocation import (
    TOOL_SECONDS,
    UUID,
    folder,
    home,
    inside,
    message,
    option,
    refusal,
    settings_in,
)
from delivery.agents.stream import JsonReader, Record, count, text, tool_call
from delivery.workspace.sandbox.policy import AgentFiles

_SETTINGS = ("*.toml", "*.md", "hooks.json", "models_cache.json", "installation_id", ".env")
_SETTINGS_FOLDERS = ("agents", "hooks", "plugins", "prompts", "rules", "skills")


class Codex:
    name = "codex"
    executable = "codex"
    install_hint = "npm install -g @openai/codex"
    login_hint = "run `codex login`, or set CODEX_API_KEY"
    reports_cost = False

    def launch(self, turn: Turn) -> Launch:
        # Otherwise Codex waits for ever for a network that is down.
        give_up = "--config=features.unbounded_connection_retries=false"
        resume = ("resume", turn.conversation) if turn.conversation else ()
        argv = (
            self.executable,
            "exec",
            "--json",
            "--skip-git-repo-check",
            give_up,
            *_flags(turn),
            *resume,
            "-",
        )
        return refusal(turn, UUID) or Launch(argv, message(turn))

    def interactive(self, turn: Turn) -> Launch:
        resume = ("resume", turn.conversation) if turn.conversation else ()
        return refusal(turn, UUID) or Launch((self.executable, *resume, *_flags(turn)))

    def serve(self, turn: Turn, argv: Sequence[str]) -> Launch:
        # In its read-only mode Codex asks before it goes further.
        asks = _guards_itself(turn) or turn.permissions != "allow"
        env = {"INITIAL_AGENT_MODE": "read-only" if asks else "agent-full-access"}
        if turn.tools:  # ACP can name the server, but not say to wait for it
            env["CODEX_CONFIG"] = json.dumps(settings_in(turn.env, "CODEX_CONFIG") | _server(turn.tools))
        return Launch(tuple(argv), env=env)

    def reader(self) -> Reader:
        return _Reader()

    def files(self, env: Mapping[str, str]) -> AgentFiles:
        own = folder(env, "CODEX_HOME", ".codex")
        return AgentFiles(
            settings=(*inside(own, *_SETTINGS, *_SETTINGS_FOLDERS), home(env) / ".agents"),
            conversations=(own / "sessions",),
            logins=inside(own, "auth.json", ".credentials.json"),
        )


def _guards_itself(turn: Turn) -> bool:
    """Codex reads files with a shell in its own sandbox, which not every system lets start inside ours."""
    return turn.read_only and not turn.confined


def _flags(turn: Turn) -> tuple[str, ...]:
    read_only = ("--sandbox=read-only", "--config=approval_policy=never")
    return (
        f"--cd={turn.workdir}",  # without it, a resumed conversation works in its old worktree
        *(read_only if _guards_itself(turn) else ("--dangerously-bypass-approvals-and-sandbox",)),
        "--config=check_for_update_on_startup=false",
        *option("--model", turn.model),
        *option("--config=model_reasoning_effort", turn.reasoning and json.dumps(turn.reasoning)),
        *(f"--config={key}={json.dumps(to, ensure_ascii=False)}" for key, to in _server(turn.tools).items()),
    )


def _server(argv: Sequence[str]) -> dict[str, object]:
    """The settings for the server `team`, by their dotted names."""
    if not argv:
        return {}
    settings = {
        "command": argv[0],
        "args": argv[1:],
        "enabled": True,
        "required": True,  # or the first request does not wait for it
        "omit_tools_from": ["deferred"],  # or the model has to search for them
        "default_tools_approval_mode": "approve",
        "startup_timeout_sec": TOOL_SECONDS,
        "tool_timeout_sec": TOOL_SECONDS,
    }
    return {f"mcp_servers.team.{key}": value for key, value in settings.items()}


class _Reader(JsonReader):
    executable = Codex.executable
    id_pattern = UUID
    lost_pattern = r"thread/resume failed"

    def __init__(self) -> None:
        super().__init__()
        self._said = ""
        self._plan: Plan | None = None
        self._calls: set[str] = set()

    def record(self, record: Record) -> Iterator[Event]:
        match record["type"]:
            case "thread.started":
                yield from self.started(record["thread_id"])
            case "item.started" | "item.updated" | "item.completed":
                yield from self._item(record["item"], done=record["type"] == "item.completed")
            case "error":
                yield from hopeless(text(record["message"]))
            case "turn.failed":
                yield diagnose(text(record["error"]["message"]))
            case "turn.completed":
                if used := record.get("usage"):
                    counters = ("input_tokens", "output_tokens")
                    yield Usage(count(used, "input_tokens"), count(used, "output_tokens"), None, counters)
                yield Result(self._said)

    def _item(self, item: Record, *, done: bool) -> Iterator[Event]:
        match item["type"]:
            case "agent_message" if done:
                self._said = text(item["text"])
                yield Text(self._said)
            case "reasoning" if done:
                yield Thinking(text(item["text"]))
            case "todo_list":
                plan = Plan(tuple((text(step["text"]), bool(step["completed"])) for step in item["items"]))
                if plan != self._plan:
                    self._plan = plan
                    yield plan
            case _:
                yield from self._tool(item, done=done)

    def _tool(self, item: Record, *, done: bool) -> Iterator[Event]:
        call = _call(item)
        if call and call.id not in self._calls:
            self._calls.add(call.id)
            yield call
        if call and done:
            yield ToolResult(call.id, _output(item), item.get("status", "completed") == "completed")


def _call(item: Record) -> ToolCall | None:
    match item["type"]:
        case "command_execution":
            return tool_call(item["id"], "shell", item["command"])
        case "file_change":
            return tool_call(item["id"], "edit", ", ".join(change["path"] for change in item["changes"]))
        case "mcp_tool_call":
            return tool_call(item["id"], f"{item['server']}.{item['tool']}", item.get("arguments"))
        case "web_search":
            return tool_call(item["id"], "web_search", item.get("query"))
        case "collab_tool_call":
            return tool_call(item["id"], item["tool"], item.get("prompt"))
    return None


def _output(item: Record) -> str:
    result, error = item.get("result") or {}, item.get("error") or {}
    return text(item.get("aggregated_output") or error.get("message") or result.get("content"))
