// Written by `delivery install opencode`. It gives a session that is in a channel its mail once it is idle,
// and tells the MCP server which session a call comes from. For any other session it starts nothing.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";

const SETTINGS = {};
const RETRY_MS = 5000;

export const Delivery = async ({ client }) => {
  if (SETTINGS.managed.some((name) => process.env[name])) return {};
  const home = process.env.HOME || os.homedir();
  const teamTool = new RegExp(`^delivery_${SETTINGS.teamTools}`);
  const sessions = new Map();

  const isLinked = (id) => fs.existsSync(path.join(home, SETTINGS.links, `opencode-${id}`));
  const stateOf = (id) => sessions.get(id) ?? sessions.set(id, { tickets: [] }).get(id);

  function tell(event, id) {
    const [program, ...words] = SETTINGS.program;
    const child = spawn(program, [...words, "hook", "opencode", `${process.pid}`], {
      stdio: ["pipe", "pipe", "ignore"],
    });
    const ended = new Promise((resolve) => child.on("close", resolve).on("error", resolve));
    const model = stateOf(id).last?.model?.modelID;
    child.stdin.on("error", () => {});
    child.stdin.write(`${JSON.stringify({ hook_event_name: event, session_id: id, model })}\n`);
    return { child, ended };
  }

  // `delivery hook` waits for mail, offers it, and holds it until it hears "taken" or its input ends.
  function wait(id) {
    const state = stateOf(id);
    if (!state.idle || state.waiter || !isLinked(id)) return;
    const waiter = (state.waiter = tell("Waiting", id));
    readline.createInterface({ input: waiter.child.stdout }).on("line", async (line) => {
      try {
        waiter.mail = JSON.parse(line).mail;
        if (!waiter.mail || !state.idle) return;
        // With no agent and model OpenCode would use its defaults, and a session in plan mode could write.
        const parts = [{ type: "text", text: waiter.mail }];
        const sent = await client.session.promptAsync({ path: { id }, body: { ...state.last, parts } });
        if (sent.error) throw new Error(JSON.stringify(sent.error));
      } catch (error) {
        answer(waiter, `OpenCode refused it: ${error.message}`.replaceAll("\n", " "));
      }
    });
    waiter.ended.then(() => {
      state.waiter = undefined;
      setTimeout(() => wait(id), waiter.called ? 0 : RETRY_MS).unref();
    });
  }

  function answer(waiter, text) {
    if (!waiter.child.stdin.writableEnded) waiter.child.stdin.end(text && `${text}\n`);
    return waiter.ended;
  }

  async function stopWaiting(state, text = "") {
    state.idle = false;
    if (!state.waiter) return;
    state.waiter.called = true;
    await answer(state.waiter, text);
  }

  function dropTickets(state) {
    for (const file of state.tickets.splice(0)) fs.rmSync(file, { force: true });
  }

  async function end(id) {
    await stopWaiting(stateOf(id));
    dropTickets(stateOf(id));
    if (isLinked(id)) await tell("SessionEnd", id).ended;
  }

  async function rootOf(id) {
    const parent = (await client.session.get({ path: { id } })).data?.parentID;
    return parent ? rootOf(parent) : id;
  }

  return {
    async "chat.message"({ sessionID: id }, { message, parts }) {
      const state = stateOf(id);
      const mail = state.waiter?.mail;
      const ours = mail && parts.some((part) => part.text === mail);
      const { agent, model, tools, system } = message;
      state.last = { agent, model, tools, system, variant: message.variant ?? model?.variant };
      await stopWaiting(state, ours ? "taken" : "");
      if (!ours && isLinked(id)) await tell("Typed", id).ended;
    },

    async "tool.execute.before"({ tool, sessionID }, { args }) {
      if (!teamTool.test(tool)) return;
      const id = await rootOf(sessionID);
      const ticket = randomBytes(12).toString("hex");
      const file = path.join(home, SETTINGS.calls, `t${ticket}`);
      fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
      fs.writeFileSync(file, JSON.stringify(["opencode", id, true, stateOf(id).last?.model?.modelID ?? ""]));
      stateOf(sessionID).tickets.push(file);
      args[SETTINGS.ticket] = ticket;
    },

    async event({ event: { type, properties } }) {
      if (type === "session.deleted") return end(properties.info.id);
      if (type !== "session.status") return;
      const state = stateOf(properties.sessionID);
      if (properties.status.type !== "idle") return stopWaiting(state);
      state.idle = Boolean(state.last);
      dropTickets(state);
      wait(properties.sessionID);
    },

    async dispose() {
      await Promise.all([...sessions.keys()].map(end));
    },
  };
};
