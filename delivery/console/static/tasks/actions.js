// What a person can do to a task. The server says which of these fit.
import { call } from "../lib/api.js";
import { count } from "../lib/format.js";
import { go, link, route } from "../lib/route.js";
import { html } from "../lib/ui.js";
import { Button, toast } from "../parts/basics.js";
import { ask } from "../parts/dialog.js";
import { Gates, question, situation } from "./status.js";

const ALONE = "-"; // no template can have this name

export const agentOptions = (agents) =>
  agents.map((agent) => [agent.name, agent.problem ? `${agent.name} (not available)` : agent.name, Boolean(agent.problem)]);

const forTask = (agent) => (agent.away ? { ...agent, problem: "" } : agent);
const agentFields = (agents, first) => [
  { name: "driver", label: "Agent", type: "select", half: true, options: [["", first], ...agentOptions(agents.map(forTask))] },
  { name: "model", label: "Model", hint: "The agent's own", half: true },
];
const given = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => value !== ""));
const on = (task) => ({ task_id: task.id });
const at = (task) => ({ task_id: task.id, commit: task.head_commit });

export const FROM_HERE = { name: "from_here", type: "check", value: false, label: "Start from my checkout, with its uncommitted edits" };

export function showSpawned({ notes, task }) {
  for (const note of notes) toast(note, "warn");
  go("tasks", task.id);
}

/** `team` is the name of a template, or empty for the usual team. */
export async function spawn({ team }) {
  const [agents, templates] = await Promise.all([call("choices.agents"), call("templates.listed").catch(() => [])]);
  const crews = [[ALONE, "One agent"], ["", "A team"], ...templates.map(({ name }) => [name, `The team ${name}`])];
  ask({
    title: team == null ? "New task" : "New team task",
    keep: `spawn ${route.get().project}`,
    fields: [
      { name: "prompt", label: "What should be done?", type: "text", rows: 6, required: true, hint: "The first line becomes the title." },
      ...agentFields(agents, "Automatic"),
      { name: "base", label: "Base branch", hint: "The default branch", half: true },
      { name: "template", label: "Done by", type: "select", options: crews, value: team ?? ALONE, half: true },
      ...(agents.some((agent) => agent.away) ? [{ name: "on", label: "Worker", hint: "Any, or a label or name" }] : []),
      FROM_HERE,
      { name: "draft", type: "check", label: "Open the pull request as a draft" },
    ],
    confirm: "Start task",
    async run({ template, ...values }) {
      const [spawned] = await call("spawning.spawn", { asked: [{ ...given(values), team: template === ALONE ? null : { template } }] });
      showSpawned(spawned);
    },
  });
}

export async function cleanup(task) {
  const which = task ? on(task) : {};
  const { removals } = await call("upkeep.cleanup", { ...which, dry_run: true });
  ask({
    title: task ? `Clean up ${task.id}` : "Clean up finished tasks",
    text: removals.length ? "These are removed. All that they hold stays on a git ref." : "There is no worktree or branch left to remove.",
    body: removals.length > 0 && html`<pre class="block" tabindex="0">${removals.map((each) => `${each.removes} ${each.name}${each.kept_on ? `\n  kept on ${each.kept_on}` : ""}`).join("\n")}</pre>`,
    confirm: "Clean up",
    async run() {
      const done = await call("upkeep.cleanup", which);
      for (const [name, error] of Object.entries(done.errors)) toast(`${name}: ${error}`, "bad");
      toast(`Removed ${count(done.removals.length, "leftover")}.`);
    },
  });
}

const merge = (task) =>
  ask({
    title: `Merge “${task.title}”`,
    text: `Every gate passes on commit \`${task.head_commit.slice(0, 8)}\`. That commit is merged, and no other.`,
    body: html`<${Gates} task=${task} />`,
    confirm: "Merge",
    async run() {
      const { status } = await call("merging.merge", at(task));
      toast(status === "merged" ? `Merged ${task.id}.` : `The forge is merging ${task.id}.`);
    },
  });

const accept = (task) =>
  ask({ title: `Accept “${task.title}”`, text: situation(task), confirm: "Accept", run: () => call("steering.accept", at(task)) });

const review = (task) =>
  ask({
    title: `Review “${task.title}”`,
    keep: `review ${task.id}`,
    fields: [
      { name: "verdict", label: "Verdict", type: "select", options: [["changes", "Request changes"], ["approve", "Approve"]] },
      { name: "message", label: "Comment", type: "text", hint: "The agent is given this if you request changes." },
    ],
    confirm: "Submit review",
    run: ({ verdict, message }) => call("steering.review", { ...at(task), approve: verdict === "approve", message }),
  });

const redirect = (task) =>
  ask({
    title: `${question(task) ? "Answer" : "Redirect"} “${task.title}”`,
    text: question(task) ?? (task.run ? "The agent is interrupted, and goes on with your message." : "The agent follows up on the same pull request."),
    keep: `redirect ${task.id}`,
    fields: [{ name: "message", label: "Message", type: "text", required: true }],
    confirm: "Send",
    run: (values) => call("steering.redirect", { ...on(task), ...values }),
  });

const retry = async (task) =>
  ask({
    title: `Retry “${task.title}”`,
    text: situation(task),
    keep: `retry ${task.id}`,
    fields: [
      { name: "message", label: "Message", type: "text", hint: "Optional: what to do differently" },
      ...agentFields(await call("choices.agents"), `Keep ${task.driver}`),
    ],
    confirm: "Retry",
    run: (values) => call("steering.retry", { ...on(task), ...given(values) }),
  });

const kill = (task) =>
  ask({
    title: `Kill “${task.title}”`,
    text: "Its processes are ended and its work is kept. A retry takes it up again.",
    confirm: "Kill",
    danger: true,
    async run() {
      const { kept_on: refs } = await call("steering.kill", on(task));
      toast(`Killed ${task.id}.${refs.length ? ` Its work is on \`${refs[0]}\`.` : ""}`);
    },
  });

// Name -> label, what it does, and its key on the task's page.
const ACTIONS = {
  merge: ["Merge", merge, "m"],
  accept: ["Accept", accept],
  review: ["Review", review],
  redirect: ["Redirect", redirect],
  retry: ["Retry", retry, "r"],
  monitor: ["Recover", () => call("upkeep.monitor")],
  kill: ["Kill", kill],
  cleanup: ["Clean up", cleanup],
};

export function Action({ task, name, keyed }) {
  const [label, act, key] = ACTIONS[name];
  const kind = name === "kill" ? "danger" : name !== task.next ? "" : name === "merge" ? "go" : keyed ? "primary" : "";
  return html`<${Button} kind=${kind} data-key=${keyed ? key : null} onClick=${() => act(task)}>${name === "redirect" && question(task) ? "Answer" : label}<//>`;
}

export const NextAction = ({ task }) =>
  task.actions.includes(task.next)
    ? html`<${Action} task=${task} name=${task.next} />`
    : Boolean(task.needs_you) && html`<a class="button" href=${link("tasks", task.id)}>Open</a>`;
