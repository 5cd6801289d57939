// How a task's state and gates are shown.
import { words } from "../lib/format.js";
import { html } from "../lib/ui.js";
import { forTask } from "../lib/wording.js";
import { Badge, Icon, Prose } from "../parts/basics.js";

// State -> its label, icon and tone.
export const STATES = {
  queued: ["Queued", "circle-dashed", "soft"],
  running: ["Running", "circle-dot", "busy"],
  pr_created: ["In CI", "git-pull-request", "busy"],
  ci_failed: ["CI failed", "circle-x", "bad"],
  ci_passed: ["CI passed", "git-pull-request", "busy"],
  review_changes_requested: ["Changes asked", "message-square", "warn"],
  ready_to_merge: ["Ready", "circle-check", "good"],
  merged: ["Merged", "git-merge", "done"],
  failed: ["Failed", "circle-x", "bad"],
  abandoned: ["Abandoned", "ban", "soft"],
};
const MARKS = {
  pass: ["passes", "circle-check", "good"],
  wait: ["waits", "circle-dashed", "busy"],
  person: ["needs a person", "hand", "warn"],
  fail: ["fails", "circle-x", "bad"],
};

export function look(task) {
  const [label, icon, tone] = STATES[task.status] ?? [task.status, "circle", "soft"];
  if (task.needs_you && task.settled) return ["Gave up", "circle-x", "bad"];
  if (task.paused && !task.run) return ["Paused", "circle-pause", "soft"];
  if (task.needs_you && task.next === "redirect") return ["Question", "hand", "warn"];
  if (task.next === "accept" && tone !== "bad") return ["Held", "hand", "warn"];
  return task.needs_you && tone !== "good" && tone !== "bad" ? [label, "hand", "warn"] : [label, icon, tone];
}

export const State = ({ task }) => html`<${Badge} tone=${look(task)[2]}>${look(task)[0]}<//>`;
export const StateIcon = ({ task }) => html`<${Icon} name=${look(task)[1]} tone=${look(task)[2]} />`;

export const question = (task) => /^your answer \(.*?\) to: (.*)/s.exec(task.waiting_on ?? "")?.[1];

/** What it waits on or why it stopped, without the commands for which there is a button. */
export const situation = (task) => (task.status !== "abandoned" && question(task) ? explained(task) : forTask(explained(task), task));

function explained(task) {
  const wait = task.waiting_on ?? "";
  if (task.status === "abandoned") return (task.last_error_reason ?? "").replace(/ Attempt \d+ \(.*Attempt \d+ \([^)]*\): /s, " Last: ");
  if (task.paused && !task.run) return "Goes on when you resume";
  if (wait === `you: \`delivery merge ${task.id}\``) return `Ready to merge: ${task.gates.find((gate) => gate.name === "checks")?.reason}`;
  const reason = wait.replace(/; `delivery accept \S+` lets it pass$/, "");
  if (question(task) || !reason) return question(task) ?? "";
  if (reason === wait && !wait.startsWith("you: ")) return `Waits on ${wait}`;
  return reason.replace(/^you: /, "").replace(/^(the|a|no) /, (first) => first[0].toUpperCase() + first.slice(1));
}

export const Gates = ({ task }) => html`<ul class="marks">${task.gates.map((gate) => Gate(gate, task))}</ul>`;

function Gate(gate, task) {
  const [said, icon, tone] = MARKS[gate.mark];
  return html`
    <li><${Icon} name=${icon} tone=${tone} />
      <p><b>${words(gate.name)}</b><span class="unseen"> ${said}:</span> <span class=${gate.mark === "pass" ? "soft" : ""}><${Prose} text=${forTask(gate.reason.replace(/^you: /, ""), task)} /></span></p>
    </li>`;
}

export function Pips({ gates }) {
  const passing = gates.filter((gate) => gate.mark === "pass").length;
  return gates.length > 0 && html`
    <span class="pips" role="img" aria-label="${passing} of ${gates.length} gates pass">
      ${gates.map((gate) => html`<i class=${gate.mark} title="${words(gate.name)}: ${gate.reason}" />`)}
    </span>`;
}
