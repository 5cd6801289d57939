// Written by `delivery install opencode`. It carries out the /claw-whatsapp- commands, and gives a bound session
// its messages once it is idle. For any other session it starts nothing.
import { execFile, spawn } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";

const SETTINGS = {};
const RETRY_MS = 5000;
const SHOWN = "The user ran a WhatsApp command, and has seen its output. Call no tool, and answer only: OK";

export const DeliveryWhatsApp = async ({ client, directory }) => {
  if (SETTINGS.managed.some((name) => process.env[name])) return {};
  const [program, ...first] = [...SETTINGS.program, "whatsapp"];
  const bound = path.join(process.env.HOME || os.homedir(), ".openclaw/delivery/chat/sessions");
  const sessions = new Map();

  const stateOf = (id) => sessions.get(id) ?? sessions.set(id, {}).get(id);
  const tell = (state, event, more) => state.relay?.stdin.write(`${JSON.stringify({ event, ...more })}\n`);
  const run = (...words) =>
    new Promise((resolve) =>
      execFile(program, [...first, ...words], { cwd: directory }, (error, out, err) =>
        resolve(`${out}${err}`.trimEnd() || `${error}`),
      ),
    );

  function listen(id) {
    const state = stateOf(id);
    if (state.relay || state.ended || !fs.existsSync(path.join(bound, id))) return;
    const relay = spawn(program, [...first, "relay", `opencode:${id}`], { stdio: ["pipe", "pipe", "ignore"] });
    state.relay = relay;
    relay.stdin.on("error", () => {});
    relay.on("error", () => {});
    relay.on("close", () => {
      state.relay = state.turn = undefined;
      setTimeout(() => listen(id), RETRY_MS).unref();
    });
    readline.createInterface({ input: relay.stdout }).on("line", (line) =>
      obey(id, JSON.parse(line)).catch((error) => end(state, { error: error.message })),
    );
    if (state.idle) tell(state, "idle");
  }

  async function obey(id, { prompt, mode, abort, warn }) {
    const state = stateOf(id);
    if (warn) return client.tui.showToast({ body: { message: warn, variant: "warning" } }).catch(() => {});
    if (abort) {
      const turn = state.turn;
      await client.session.abort({ path: { id } });
      return state.turn === turn && end(state, { aborted: true });
    }
    state.turn = { prompt };
    // With no agent and model OpenCode would use its defaults, and a session in plan mode could write.
    const body = { ...state.last, ...(mode === "plan" && { agent: "plan" }), parts: [{ type: "text", text: prompt }] };
    const sent = await client.session.promptAsync({ path: { id }, body });
    if (sent.error) throw new Error(JSON.stringify(sent.error));
  }

  function end(state, outcome) {
    if (state.turn) tell(state, "ended", outcome);
    state.turn = undefined;
  }

  // The answer to our message. What the user then typed in the terminal, and its answer, stay there.
  async function outcomeOf(id, asked) {
    const messages = (await client.session.messages({ path: { id } })).data;
    const words = ({ parts }) => parts.filter((part) => part.type === "text" && !part.synthetic && part.text);
    const later = messages.slice(messages.findIndex(({ info }) => info.id === asked) + 1);
    const next = later.findIndex((each) => each.info.role === "user" && words(each).length);
    const last = (next < 0 ? later : later.slice(0, next)).findLast(({ info }) => info.role === "assistant");
    const error = last?.info.error;
    if (error?.name === "MessageAbortedError") return { aborted: true };
    if (error) return { error: error.data?.message ?? error.name };
    return { text: last ? words(last).map((part) => part.text).join("\n") : "" };
  }

  async function rootOf(id) {
    const parent = (await client.session.get({ path: { id } })).data?.parentID;
    return parent ? rootOf(parent) : id;
  }

  function release(id) {
    stateOf(id).ended = true;
    stateOf(id).relay?.stdin.end();
  }

  return {
    async "command.execute.before"({ command, sessionID, arguments: typed }, { parts }) {
      if (!Object.hasOwn(SETTINGS.commands, command)) return;
      const words = SETTINGS.commands[command];
      const here = words[0].startsWith("receive-") ? [`--conversation=opencode:${await rootOf(sessionID)}`] : [];
      const output = await run(...words, ...here, ...typed.split(/\s+/).filter(Boolean));
      // Only the user sees the output: whoever has a QR code can use it.
      parts.splice(0, Infinity, { type: "text", text: output, ignored: true }, { type: "text", text: SHOWN, synthetic: true });
    },

    async "tool.execute.before"({ tool, sessionID }, { args }) {
      if (tool !== "delivery_claw_whatsapp_receive_on" || args.conversation || args.workdir) return;
      Object.assign(args, { conversation: `opencode:${await rootOf(sessionID)}`, workdir: directory });
    },

    async "chat.message"({ sessionID: id }, { message, parts }) {
      const state = stateOf(id);
      if (state.turn && parts.some((part) => part.text === state.turn.prompt)) return void (state.turn.id = message.id);
      const { agent, model, tools, system } = message;
      state.last = { agent, model, tools, system, variant: message.variant ?? model?.variant };
    },

    async event({ event: { type, properties } }) {
      if (type === "session.deleted") {
        release(properties.info.id);
        if (fs.existsSync(path.join(bound, properties.info.id)))
          await run("receive-off", `--conversation=opencode:${properties.info.id}`);
      } else if (type === "permission.asked" || type === "question.asked") {
        if (![...sessions.values()].some((state) => state.turn)) return;
        const { permission, patterns = [], questions } = properties;
        const text = questions?.map((each) => each.question).join("\n") ?? [permission, ...patterns].join(" ");
        tell(stateOf(await rootOf(properties.sessionID)), "asks", { text });
      } else if (type === "session.error" && properties.sessionID) {
        // Before the model is reached, as with an unknown agent, no idle follows.
        const state = stateOf(properties.sessionID);
        if (state.idle) end(state, { error: properties.error?.data?.message ?? "OpenCode refused it." });
      } else if (type === "session.status") {
        const id = properties.sessionID;
        const state = stateOf(id);
        const wasBusy = !state.idle;
        state.idle = properties.status.type === "idle" && Boolean(state.last);
        const turn = state.turn;
        if (state.idle && wasBusy && turn?.id) {
          const outcome = await outcomeOf(id, turn.id).catch((error) => ({ error: error.message }));
          if (state.turn === turn) end(state, outcome);
        }
        listen(id);
        tell(state, state.idle ? "idle" : "busy");
      }
    },

    async dispose() {
      [...sessions.keys()].forEach(release);
    },
  };
};
