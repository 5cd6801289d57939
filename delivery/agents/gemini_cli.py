"""Google's Gemini CLI."""

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from delivery.agents.driver import Launch, Reader, Turn
from delivery.agents.events import Delta, Error, Event, Fault, Result, Text, ToolResult, Usage
from delivery.agents.faults import diagnose
from delivery.agents.invocation import GIVE_UP, UUID, after, folder, inside, message, named, option, refusal
from delivery.agents.stream import JsonReader, Record, count, plan, text, tool_call
from delivery.core import sizes
from delivery.workspace.sandbox.policy import AgentFiles

_SETTINGS = (
    *("settings.json", "*.md", ".env", "keybindings.json", "mcp-server-enablement.json", "state.json"),
    *("google_accounts.json", "installation_id", "trustedFolders.json", "trusted_hooks.json"),
    *("acknowledgments", "agents", "commands", "extensions", "hooks", "policies", "skills"),
)
_LOGINS = ("oauth_creds.json", "gemini-credentials.json", "mcp-oauth-tokens.json")
_ENV = {"GEMINI_SANDBOX": "false", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
# Gemini keeps chats in `tmp`, beside binaries and memory that it uses later, so the worktree's `chats` is a
# link to a folder that is safe to share. It resumes only the chats that lie there, so one is moved in.
_PREPARE = f"""\
own="${{GEMINI_CLI_HOME:-$HOME}}/.gemini"
chats="$own/delivery/$1"
mkdir -p "$chats" "$own/tmp/$1"
printf %s "$2" >"$own/tmp/$1/.project_root"
[ -e "$own/tmp/$1/chats" ] || ln -s "../../delivery/$1" "$own/tmp/$1/chats"
if [ -n "$3" ]; then
  for chat in "$own"/delivery/*/session-*-"$3".json*; do
    [ -f "$chat" ] || {GIVE_UP}
    [ "${{chat%/*}}" = "$chats" ] || mv "$chat" "$chats/"
  done
fi"""
# Only a file in its home can give Gemini a server. So it gets another home, of links to everything in the
# user's, with one more extension.
_EXTEND = """\
base="${GEMINI_CLI_HOME:-$HOME}"
rm -rf "$1" && mkdir -p "$1/.gemini/extensions/delivery-team" || exit
printf %s "$2" >"$1/.gemini/extensions/delivery-team/gemini-extension.json"
for each in "$base"/.agents "$base"/.env "$base"/.gemini/.env "$base"/.gemini/* "$base"/.gemini/extensions/*; do
  twin="$1${each#"$base"}"
  [ ! -e "$each" ] || [ -e "$twin" ] || ln -s "$each" "$twin"
done
export GEMINI_CLI_HOME="$1"\
"""
_POLICY = Path(__file__).with_name("gemini_read_only.toml")
_TEAM_POLICY = Path(__file__).with_name("gemini_team.toml")
_PRELOAD = Path(__file__).with_name("gemini_blocking_output.mjs")
_NO_LOGIN = 41
_STATUSES = {status % 256: status for status in (401, 403, 429, 500, 502, 503, 504)}  # by exit code


class GeminiCli:
    name = "gemini-cli"
    executable = "gemini"
    install_hint = "npm install -g @google/gemini-cli"
    login_hint = "run `gemini` and sign in, or set GEMINI_API_KEY"
    reports_cost = False

    def launch(self, turn: Turn) -> Launch:
        env = {
            "NO_BROWSER": "true",  # or an expired login waits for a person to sign in
            "NODE_OPTIONS": f"{turn.env.get('NODE_OPTIONS', '')} --import={_PRELOAD.as_uri()}".lstrip(),
        }
        return self._launch(turn, ("--output-format=stream-json",), message(turn), env)

    def interactive(self, turn: Turn) -> Launch:
        return self._launch(turn, (), "", {})

    def serve(self, turn: Turn, argv: Sequence[str]) -> Launch:
        flags = (*_access(turn, "default"), *_options(turn))
        return _prepared(turn, (*argv, *flags), "", {"NO_BROWSER": "true"})

    def reader(self) -> Reader:
        return _Reader()

    def files(self, env: Mapping[str, str]) -> AgentFiles:
        base = folder(env, "GEMINI_CLI_HOME")
        own = base / ".gemini"
        return AgentFiles(
            settings=(
                *inside(own, *_SETTINGS),
                base / ".agents",
                *named(env, "GOOGLE_APPLICATION_CREDENTIALS"),
            ),
            conversations=(own / "delivery",),
            logins=inside(own, *_LOGINS),
        )

    def _launch(self, turn: Turn, flags: tuple[str, ...], stdin: str, env: Mapping[str, str]) -> Launch:
        resume = option("--resume", turn.conversation)
        argv = (self.executable, *flags, *_access(turn, "yolo"), *_options(turn), *resume)
        return _prepared(turn, _extended(turn, argv) if turn.tools else argv, stdin, env)


def _access(turn: Turn, mode: str) -> tuple[str, ...]:
    if not turn.read_only:
        return (f"--approval-mode={mode}",)
    return (
        "--approval-mode=default",
        f"--policy={_POLICY}",
        *option("--policy", turn.tools and _TEAM_POLICY),
    )


def _extended(turn: Turn, argv: Sequence[str]) -> tuple[str, ...]:
    team = {"command": turn.tools[0], "args": turn.tools[1:]}
    extension = {"name": "delivery-team", "version": "1.0.0", "mcpServers": {"team": team}}
    return after(_EXTEND, (turn.scratch / ".gemini-home", json.dumps(extension)), argv)


def _options(turn: Turn) -> tuple[str, ...]:
    return (f"--include-directories={turn.scratch}", *option("--model", turn.model))


def _prepared(turn: Turn, argv: Sequence[str], stdin: str, env: Mapping[str, str]) -> Launch:
    workdir = turn.workdir.resolve()
    values = (f"delivery-{zlib.crc32(bytes(workdir)):08x}", workdir, (turn.conversation or "")[:8])
    return refusal(turn, UUID) or Launch(after(_PREPARE, values, argv), stdin, {**_ENV, **env})


class _Reader(JsonReader):
    executable = GeminiCli.executable
    id_pattern = UUID
    lost_pattern = r"Error resuming session"

    def __init__(self) -> None:
        super().__init__()
        self._pieces: list[str] = []
        self._size = 0
        self._said = ""
        self._failure = ""

    def record(self, record: Record) -> Iterator[Event]:
        if record["type"] == "message":
            if record["role"] == "assistant":
                self._pieces.append(text(record["content"]))
                self._size += len(self._pieces[-1]) + 1
                yield Delta(self._pieces[-1])
                if self._size > sizes.LONGEST_STREAMED:
                    yield from self._whole_message()
            return
        yield from self._whole_message()
        match record["type"]:
            case "init":
                yield from self.started(record["session_id"])
            case "tool_use":
                yield tool_call(record["tool_id"], record["tool_name"], record.get("parameters"))
                if record["tool_name"] == "write_todos":
                    yield plan(record["parameters"]["todos"], "description")
            case "tool_result":
                output = record.get("output") or record.get("error", {}).get("message")
                yield ToolResult(text(record["tool_id"]), text(output), record["status"] == "success")
            case "error" if record.get("severity") == "error":
                self._failure = text(record["message"])
            case "result":
                yield from self._result(record)

    def exited(self, exit_code: int) -> Iterator[Event]:
        yield from self._whole_message()
        if exit_code == _NO_LOGIN:
            yield Error(self._failure or self.last_words(exit_code), Fault.LOGIN)
        elif self._failure:
            yield diagnose(self._failure, _STATUSES.get(exit_code))

    def _whole_message(self) -> Iterator[Text]:
        whole, self._pieces, self._size = "".join(self._pieces), [], 0
        if whole.strip():
            self._said = whole
            yield Text(whole)

    def _result(self, record: Record) -> Iterator[Event]:
        if read := count(stats := record.get("stats", {}), "input_tokens"):
            yield Usage(read, count(stats, "output_tokens"))
        if record["status"] == "success":
            self._failure = ""
            yield Result(self._said)
        else:
            # It is told on exit, a moment later, because only the exit code has the HTTP status.
            self._failure = text(record.get("error", {}).get("message")) or self._failure
