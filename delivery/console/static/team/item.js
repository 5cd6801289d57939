// One work item: its criteria with their evidence, its reviews, and the operator's decisions.
import { call, useCall } from "../lib/api.js";
import { clock } from "../lib/format.js";
import { link } from "../lib/route.js";
import { html } from "../lib/ui.js";
import { Badge, Button, Icon, Problem, Prose } from "../parts/basics.js";
import { Modal, ask } from "../parts/dialog.js";
import { badgeOf, columnOf, roleOptions, waitOf } from "./board.js";

export function Item({ number, revision, channel, onClose }) {
  const { data: item, error } = useCall("board.board_show", { item: number }, revision);
  const [label, tone] = item ? badgeOf(item) ?? [columnOf(item), ""] : [];
  return html`
    <${Modal} title=${item?.title ?? `Item ${number}`} kind="item" onClose=${onClose}>
      <${Problem} text=${error} />
      ${item && html`
        <div class="row wrap">
          <${Badge} tone=${tone}>${label}<//>
          <span class="soft">${[`#${item.id}`, item.owner && `owner ${item.owner}`, item.reviewer && `reviewer ${item.reviewer}`].filter(Boolean).join(" · ")}</span>
          ${item.task && html`<a class="link" href=${link("tasks", item.task)}>task ${item.task}</a>`}
        </div>
        ${waitOf(item) && html`<p class="lines"><${Prose} text=${waitOf(item)} /></p>`}
        ${item.description && html`<p class="lines">${item.description}</p>`}
        ${item.files.length > 0 && html`<p><code>${item.files.join(", ")}</code></p>`}
        <h3>Criteria and evidence</h3>
        <ol class="marks">${item.criteria.map((text, index) => Criterion(item, text, index + 1))}</ol>
        ${item.summary && html`<h3>What was handed in</h3><p class="lines">${[item.summary, ...item.artifacts].join("\n")}</p>`}
        ${item.reviews.length > 0 && html`<h3>Reviews</h3><ul class="marks">${item.reviews.map(Review)}</ul>`}
        <details><summary><${Icon} name="chevron-right" />History</summary><ol class="timeline">${item.history.map(Change)}</ol></details>
        ${!channel.archived_at && html`<div class="row wrap end">${decisions(item, channel)}</div>`}`}
    <//>`;
}

function Criterion(item, text, number) {
  const evidence = item.evidence.filter((each) => each.criterion === number);
  const [icon, tone] = !item.unproven.includes(number) ? ["circle-check", "good"] : evidence.length ? ["circle-x", "bad"] : ["circle-dashed", "soft"];
  return html`
    <li><${Icon} name=${icon} tone=${tone} />
      <div><b>${text}</b>
        ${evidence.length === 0 && html`<p class="soft">No evidence yet</p>`}
        ${evidence.map((each) => html`<p class="soft lines">${each.by}${each.passed ? "" : " found that it fails"}: ${each.text}</p>`)}
      </div>
    </li>`;
}

const Review = ({ approved, by, findings }) => html`
  <li><${Icon} name=${approved ? "circle-check" : "circle-alert"} tone=${approved ? "good" : "warn"} />
    <div><b>${by} ${approved ? "approved" : "asked for changes"}</b><p class="soft lines">${findings}</p></div>
  </li>`;

const Change = (change) => html`
  <li><span class="dot soft" />
    <div class="row"><b class="grow">${change.actor}: ${change.action}</b><time class="soft">${clock(change.created_at)}</time></div>
    <p class="soft lines">${change.note}</p>
  </li>`;

/** Each names the revision that was on view, so that it is refused if the item has changed since. */
function decisions(item, channel) {
  const on = { item: item.id, revision: item.revision };
  const is = (...states) => states.includes(item.status);
  const form = (confirm, operation, fields, more = (values) => values, kind = "") =>
    html`<${Button} kind=${kind} onClick=${() => ask({ title: `${confirm}: ${item.title}`, fields, confirm, run: (values) => call(operation, { ...on, ...more(values) }) })}>${confirm}<//>`;
  const text = (name, label, required = true) => ({ name, label, type: "text", required });
  const verdict = (approve) => (values) => ({ ...values, approve });
  const proofs = item.unproven.map((number) => text(String(number), `What shows that this holds? ${item.criteria[number - 1]}`));
  const free = is("ready", "assigned", "failed", "blocked") && !item.task;
  return [
    !is("verified_complete", "cancelled") && form("Drop", "board.board_cancel", [text("reason", "Why")], undefined, "danger"),
    free && channel.members.length > 0 && form("Assign", "board.board_assign", [{ name: "owner", label: "Owner", type: "select", options: roleOptions(channel) }]),
    free && html`<${Button} onClick=${() => call("board.spawn", on)}>Make it a task<//>`,
    is("blocked") && form("Unblock", "board.board_unblock", [text("note", "What has changed", false)], undefined, "primary"),
    is("review") && form("Request changes", "board.board_review", [text("findings", "What must change")], verdict(false)),
    is("review") && !item.approved_by && form("Approve", "board.board_review", [text("findings", "What you checked")], verdict(true), "primary"),
    is("review") && item.approved_by && (proofs.length
      ? form("Accept", "board.accept", proofs, (evidence) => ({ evidence }), "go")
      : html`<${Button} kind="go" onClick=${() => call("board.accept", on)}>Accept<//>`),
  ];
}
