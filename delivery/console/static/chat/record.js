// A conversation's entries, arranged as turns. A turn that has not changed keeps its identity, and is not redrawn.
export function foldChat(before = { turns: [], cursor: 0 }, { entries, summary }) {
  const turns = [...before.turns];
  for (const entry of entries) {
    if (entry.type === "Asked") turns.push({ asked: entry, parts: [], plan: [], draft: "" });
    else if (turns.length) turns.push(withEntry(turns.pop(), entry));
  }
  return { turns, summary, cursor: entries.at(-1)?.cursor ?? before.cursor };
}

function withEntry(turn, entry) {
  const joined = (type, more) => {
    const index = turn.parts.findLastIndex((part) => part.type === type && part.id === entry.id);
    return index < 0 ? turn : { ...turn, parts: turn.parts.with(index, { ...turn.parts[index], ...more }) };
  };
  const last = turn.parts.at(-1);
  switch (entry.type) {
    case "ToolResult":
      return joined("ToolCall", { result: entry });
    case "Answer":
      return joined("Permission", { allowed: entry.allowed });
    case "Plan":
      return { ...turn, plan: entry.steps };
    case "Ended":
      return { ...turn, ended: entry };
    case "Delta":
      return { ...turn, draft: turn.draft + entry.text };
    case "Text": {
      // A command that only prints gives a line at a time.
      const parts = last?.type === "Text" ? turn.parts.with(-1, { ...last, text: `${last.text}\n${entry.text}` }) : [...turn.parts, entry];
      return { ...turn, parts, draft: "" };
    }
    case "Thinking":
    case "ToolCall":
    case "Permission":
    case "Note":
      return { ...turn, parts: [...turn.parts, entry] };
    default:
      return turn;
  }
}
