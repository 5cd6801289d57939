// A channel's work items, by how far they have come.
import { call } from "../lib/api.js";
import { html, useState } from "../lib/ui.js";
import { Badge, Button, Prose } from "../parts/basics.js";
import { ask } from "../parts/dialog.js";

const COLUMNS = {
  "To do": ["ready", "assigned"],
  "In progress": ["running"],
  Blocked: ["blocked", "failed"],
  "In review": ["review"],
  Done: ["verified_complete", "cancelled"],
};
const BADGES = { failed: ["Failed", "bad"], cancelled: ["Cancelled", ""], verified_complete: ["Accepted", "good"] };

export const roleOptions = (channel) => channel.members.map((member) => [member.role]);
export const badgeOf = (item) => (item.status === "review" && item.approved_by ? ["Yours to accept", "warn"] : BADGES[item.status]);
export const columnOf = (item) => Object.keys(COLUMNS).find((title) => COLUMNS[title].includes(item.status));
export const waitOf = ({ id, status, waiting_on: wait }) =>
  ["blocked", "failed"].includes(status) ? wait.replace(`\`delivery board unblock ${id}\``, "“Unblock”") : wait && status !== "running" && !wait.startsWith("the operator:") ? `Waits on ${wait}` : "";

const add = (channel) =>
  ask({
    title: "New work item",
    keep: `item ${channel.name}`,
    fields: [
      { name: "title", label: "Title", required: true },
      { name: "description", label: "Description", type: "text", rows: 3 },
      { name: "criteria", label: "Acceptance criteria, one a line", type: "text", rows: 3, required: true },
      { name: "owner", label: "Owner", type: "select", half: true, options: [["", "Nobody yet"], ...roleOptions(channel)] },
      { name: "reviewer", label: "Reviewer", type: "select", half: true, options: [["", "Anyone else"], ...roleOptions(channel)] },
    ],
    confirm: "Add",
    run: ({ criteria, owner, reviewer, ...rest }) =>
      call("board.board_add", { ...rest, criteria: criteria.split("\n").filter((line) => line.trim()), owner: owner || null, reviewer: reviewer || null, channel: channel.name }),
  });

export function Board({ channel, items, here }) {
  const [shown, setShown] = useState(20);
  return html`
    <div class="row"><h2 class="grow">Work</h2>${!channel.archived_at && html`<${Button} icon="plus" data-key="n" onClick=${() => add(channel)}>Add item<//>`}</div>
    ${items.length === 0 ? html`<p class="soft">No work items yet. Add one, with the criteria by which you will accept it.</p>` : html`
      <div class="board">
        ${Object.entries(COLUMNS).map(([title, states]) => {
          const its = items.filter((item) => states.includes(item.status));
          return html`
            <section aria-label=${title}>
              <div class="row"><h3>${title}</h3><span class="count">${its.length}</span></div>
              <ul>${(title === "Done" ? its.reverse() : its).slice(0, shown).map((item) => Card(item, here))}</ul>
              ${its.length > shown && html`<${Button} kind="quiet" onClick=${() => setShown(shown + 100)}>Show more<//>`}
            </section>`;
        })}
      </div>`}`;
}

const Card = (item, here) => html`
  <li class="card padded" key=${item.id}>
    <a class="cover" href=${here(`item-${item.id}`)} data-stop>${item.title}</a>
    ${waitOf(item) && html`<p class="soft why"><${Prose} text=${waitOf(item)} /></p>`}
    <div class="row wrap">
      <span class="soft">#${item.id}${(item.owner || item.task) && ` · ${item.owner || item.task}`}</span>
      ${badgeOf(item) && html`<${Badge} tone=${badgeOf(item)[1]}>${badgeOf(item)[0]}<//>`}
    </div>
  </li>`;
