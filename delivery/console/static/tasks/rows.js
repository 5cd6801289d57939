// The rows of the overview.
import { money } from "../lib/format.js";
import { link } from "../lib/route.js";
import { html, useMemo } from "../lib/ui.js";
import { Badge, Elapsed, Icon, Prose } from "../parts/basics.js";
import { NextAction } from "./actions.js";
import { Pips, State, StateIcon, situation } from "./status.js";

export const Columns = () => html`
  <div class="line columns" aria-hidden="true">
    <span class="what" /><span class="state">State</span><span class="gates">Gates</span><span class="agent">Agent</span>
    <span class="tries">Attempt</span><span class="age">Time</span><span class="cost">Cost</span>
  </div>`;

const Doing = (line) => (line.startsWith("> ") ? html`<code>${line.slice(2)}</code>` : line);

export const TaskRow = ({ task }) =>
  useMemo(() => html`
    <li class="line ${task.settled && !task.needs_you ? "over" : ""}" data-task=${task.id}>
      <${StateIcon} task=${task} />
      <div class="what">
        <a class="cover clip" href=${link("tasks", task.id)} data-stop>${task.title}${task.pr_number && html` <span class="soft">#${task.pr_number}</span>`}</a>
        <span class="why clip">
          ${task.doing && task.waiting_on === "the agent" ? Doing(task.doing) : html`<${Prose} text=${situation(task)} />`}
        </span>
      </div>
      <span class="state"><${State} task=${task} /></span>
      <span class="gates">${Boolean(!task.settled || task.needs_you) && html`<${Pips} gates=${task.gates} />`}</span>
      <span class="agent"><span class="clip">${task.driver}</span>${task.model && html`<span class="clip model">${task.model}</span>`}</span>
      <span class="tries">${task.attempt_count > 0 && `${task.attempt_count}/${task.max_attempts}`}</span>
      <span class="age"><${Elapsed} from=${task.created_at} to=${task.completed_at} /></span>
      <span class="cost">${money(task.cost_usd)}</span>
      <span class="next"><${NextAction} task=${task} /></span>
    </li>`, [task]);

const Other = ({ icon, href, title, why, badge, source, action }) => html`
  <li class="line">
    <${Icon} name=${icon} tone="warn" />
    <div class="what"><a class="cover clip" href=${href} data-stop>${title}</a><span class="why clip">${why}</span></div>
    <span class="state"><${Badge} tone="warn">${badge}<//></span>
    <span class="agent"><span class="clip">${source}</span></span>
    <span class="next"><a class="button" href=${href}>${action}</a></span>
  </li>`;

export const ChatRow = ({ chat }) => html`
  <${Other} icon="message-square" href=${link("chat", chat.name)} title=${chat.title} badge="Permission"
    why="A chat asks to run: ${chat.asks[0].input}" source=${chat.driver} action="Decide" />`;

export const ItemRow = ({ item }) => html`
  <${Other} icon="users" href=${link("team", item.channel, `item-${item.id}`)} title=${item.title} source=${item.channel}
    badge=${item.status === "review" ? "Approved" : item.status === "failed" ? "Failed" : "Blocked"}
    why=${item.status === "review" ? `A work item to accept, approved by ${item.approved_by}` : item.blocker}
    action=${item.status === "review" ? "Inspect" : "Open"} />`;
