// Gives three of delivery's tools their exact names; as MCP tools, OpenClaw would prefix them.
// `delivery install openclaw` writes tools.json. Every check and limit is in the command.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const { command, tools } = JSON.parse(readFileSync(new URL("./tools.json", import.meta.url), "utf8"));
const result = (text) => ({ content: [{ type: "text", text }], details: {} });

async function call(name, params, signal, onUpdate) {
  const child = spawn(command[0], [...command.slice(1), "--call", name], {
    signal,
    stdio: ["pipe", "pipe", "inherit"],
  });
  child.stdin.on("error", () => {}).end(JSON.stringify(params));
  let last = { error: "delivery ended without an answer. Run `delivery doctor`." };
  createInterface({ input: child.stdout }).on("line", (line) => {
    try {
      const message = JSON.parse(line);
      if ("progress" in message) onUpdate?.(result(message.progress));
      else last = message;
    } catch {} // a line cut short by a kill must not bring the gateway down
  });
  await once(child, "close");
  if ("error" in last) throw new Error(last.error);
  return result(last.answer);
}

export default {
  id: "delivery",
  register(api) {
    for (const tool of tools) {
      const execute = (_id, params, signal, onUpdate) => call(tool.name, params, signal, onUpdate);
      // A session that OpenClaw keeps in its own sandbox gets no way out of it.
      api.registerTool((context) => (context.sandboxed ? null : { ...tool, label: tool.name, execute }), {
        name: tool.name,
      });
    }
  },
};
