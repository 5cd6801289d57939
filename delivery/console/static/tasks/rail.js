// Beside a task: its gates, reviews, helpers, facts and timeline.
import { clock, money, words } from "../lib/format.js";
import { link } from "../lib/route.js";
import { html } from "../lib/ui.js";
import { Elapsed, Icon, Prose } from "../parts/basics.js";
import { Gates, STATES, State, StateIcon } from "./status.js";

const Part = ({ title, note, children }) => html`<section aria-label=${title}><div class="row"><h2 class="grow">${title}</h2>${note}</div>${children}</section>`;

export const Rail = ({ task }) => html`
  <aside class="rail scroll" aria-label="About the task" tabindex="0">
    <${Part} title="Gates" note=${task.gates.length > 0 && task.head_commit && html`<code class="soft">${task.head_commit.slice(0, 8)}</code>`}>
      ${task.gates.length ? html`<${Gates} task=${task} />` : html`<p class="soft">They are judged each time an attempt is published.</p>`}
    <//>
    ${task.concerns.length > 0 && html`<${Part} title="A retry asks less of the checks">${task.concerns.map((text) => html`<p class="warn"><${Prose} text=${text} /></p>`)}<//>`}
    ${task.reviews.length > 0 && html`<${Part} title="Reviews"><ul class="marks">${task.reviews.map(Review)}</ul><//>`}
    ${task.children.length > 0 && html`<${Part} title="Working for it"><ul class="marks">${task.children.map((child) => Child(task, child))}</ul><//>`}
    <dl class="facts">
      <dt>Task</dt><dd>${task.id}</dd>
      <dt>Agent</dt><dd>${[task.driver, task.model].filter(Boolean).join(" · ")}</dd>
      <dt>Attempt</dt><dd>${task.attempt_count} of ${task.max_attempts}</dd>
      <dt>Time</dt><dd><${Elapsed} from=${task.created_at} to=${task.completed_at} /></dd>
      ${task.cost_usd != null && html`<dt>Cost</dt><dd>${money(task.cost_usd)}</dd>`}
      ${task.after.length > 0 && html`<dt>After</dt><dd>${task.after.map((id) => html`<a class="link" href=${link("tasks", id)}>${id}</a> `)}</dd>`}
    </dl>
    <${Part} title="Timeline"><ol class="timeline">${[...task.events].reverse().map(Event)}</ol><//>
  </aside>`;

const Review = (review) => html`
  <li><${Icon} name=${review.verdict === "approved" ? "circle-check" : "circle-alert"} tone=${review.verdict === "approved" ? "good" : "warn"} />
    <div>
      <p><b>${review.by || review.reviewer}</b> <span class="soft">${words(review.verdict ?? "no verdict")}, ${review.commit.slice(0, 8)}</span></p>
      <p class="lines">${review.summary}</p>
      ${review.findings?.map((finding) => html`<p class="soft">${finding.path && html`<code>${finding.path}${finding.line && `:${finding.line}`}</code> `}${finding.body}</p>`)}
    </div>
  </li>`;

const Child = (task, child) => html`
  <li><${StateIcon} task=${child} />
    <p class="row grow"><a class="link grow clip" href=${link("tasks", child.id)}>${child.id.replace(`${task.id}.`, "")}</a><${State} task=${child} /></p>
  </li>`;

function Event(event) {
  const moved = event.new_status !== event.old_status && STATES[event.new_status];
  const [label, , tone] = moved || [words(event.event_type || "note"), "", "soft"];
  return html`
    <li key=${event.id}><span class="dot ${tone}" />
      <div class="row"><b class="grow">${label}</b><time class="soft" title=${event.created_at}>${clock(event.created_at)}</time></div>
      ${event.message && html`<p class="soft lines" title=${event.message.slice(0, 2000)}><${Prose} text=${event.message.slice(0, 2000)} /></p>`}
    </li>`;
}
