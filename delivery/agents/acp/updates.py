"""A session's updates as our events."""

from collections.abc import Iterator
from typing import Any

from delivery.agents.events import Delta, Event, Text, Thinking, ToolCall, ToolResult, Usage
from delivery.agents.stream import Record, plan, text, tool_call
from delivery.core import sizes

_STREAMED = ("terminal_output", "terminal_output_delta")  # how Codex's adapter sends a command's output
_LONGEST_OUTPUT = 200_000  # its end is kept


class Translator:
    """Joins chunks into whole messages, and a tool call's many updates into one call and one result."""

    def __init__(self) -> None:
        self.said = ""
        self._chunks: list[str] = []
        self._size = 0
        self._kind: type[Text | Thinking] = Text
        self._tools: dict[str, Record] = {}
        self._announced: set[str] = set()
        self._ended: set[str] = set()

    def update(self, update: Record) -> Iterator[Event]:
        match update["session_update"]:
            case "agent_message_chunk" | "agent_thought_chunk" as name:
                kind = Text if name == "agent_message_chunk" else Thinking
                if kind is not self._kind:
                    yield from self.flush()
                self._kind = kind
                self._chunks.append(text(update["content"].get("text")))
                if kind is Text:
                    yield Delta(self._chunks[-1])
                self._size += len(self._chunks[-1]) + 1
                if self._size > sizes.LONGEST_STREAMED:
                    yield from self.flush()
            case "tool_call" | "tool_call_update":
                yield from self.tool(update)
            case "plan":
                yield from self.flush()
                yield plan(update["entries"], "content")
            case "usage_update" if update.get("cost", {}).get("currency") == "USD":
                yield Usage(cost_usd=update["cost"]["amount"], cumulative=("cost_usd",))

    def flush(self) -> Iterator[Event]:
        whole, self._chunks, self._size = "".join(self._chunks), [], 0
        if whole.strip():
            self.said = whole if self._kind is Text else self.said
            yield self._kind(whole)

    def tool(self, update: Record, *, asking: bool = False) -> Iterator[Event]:
        yield from self.flush()
        id = update["tool_call_id"]
        tool = self._tools.setdefault(id, {})
        tool |= update
        for key in _STREAMED:
            if isinstance(chunk := update.get("field_meta", {}).get(key), dict):
                tool["streamed"] = (tool.get("streamed", "") + text(chunk.get("data")))[-_LONGEST_OUTPUT:]
        status = tool.get("status", "pending")
        # A pending call may not have its command or path yet, and so shows as its JSON or its title.
        whole = asking or status != "pending" or (tool.get("raw_input") and self.call(id).input[:1] != "{")
        if whole and id not in self._announced:
            self._announced.add(id)
            yield self.call(id)
        if status in ("completed", "failed") and id not in self._ended:
            self._ended.add(id)
            yield ToolResult(text(id), _output(self._tools.pop(id)), status == "completed")

    def call(self, id: str) -> ToolCall:
        tool = self._tools.get(id, {})
        return tool_call(id, tool.get("kind", "other"), tool.get("raw_input") or tool.get("title"))


def _output(tool: Record) -> str:
    shown = [block.get("content", {}).get("text") or block.get("path") for block in tool.get("content", ())]
    raw: Any = tool.get("raw_output")
    if isinstance(raw, dict):
        raw = next((raw[key] for key in ("formatted_output", "output", "error") if key in raw), raw)
    return "\n".join(map(text, filter(None, shown))) or tool.get("streamed") or text(raw)
