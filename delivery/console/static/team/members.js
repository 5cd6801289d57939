// Who is in a channel. A status is what was last seen, with its age, and never a guess.
import { call } from "../lib/api.js";
import { words } from "../lib/format.js";
import { link } from "../lib/route.js";
import { html } from "../lib/ui.js";
import { Badge, Button, Elapsed, Prose } from "../parts/basics.js";
import { ask } from "../parts/dialog.js";
import { look, situation } from "../tasks/status.js";

export const Members = ({ channel, tasks }) => html`
  <div class="row"><h2>Members</h2><span class="count">${channel.members.length}</span></div>
  ${channel.members.length === 0 && html`<p class="soft"><${Prose} text="Nobody has joined. Tell an agent that has delivery's tools to join the channel ${channel.name}." /></p>`}
  <ul class="members">${channel.members.map((member) => html`<${Member} key=${member.id} member=${member} channel=${channel} task=${tasks[member.role]} />`)}</ul>`;

function Member({ member, channel, task }) {
  const kick = () =>
    ask({
      title: `Remove ${member.role}`,
      text: "Its queued mail fails and its items lose their owner. The agent keeps running, but can't rejoin.",
      fields: [{ name: "reason", label: "Reason", hint: "The others are told" }],
      confirm: "Remove",
      danger: true,
      run: (values) => call("channels.channel_kick", { role: member.role, channel: channel.name, ...values }),
    });
  const { driver, model } = task ?? member;
  return html`
    <li class="card padded" aria-label=${member.role}>
      <div class="row">
        <b class="clip">${task ? html`<a class="link" href=${link("tasks", task.id)}>${member.role}</a>` : member.role}</b>
        ${member.lead && html`<${Badge}>lead<//>`}<span class="grow" />
        ${!task && !channel.archived_at && html`<${Button} icon="x" kind="quiet" label="Remove ${member.role}" onClick=${kick} />`}
      </div>
      <p class="soft">${[...new Set([member.mode, member.host, driver, model])].filter(Boolean).join(" · ")}</p>
      <p class="row">${task ? Managed(task) : Linked(member)}</p>
      ${member.queued > 0 && html`<p class="warn">${member.queued} queued for it</p>`}
    </li>`;
}

const Managed = (task) => html`
  <span class="dot ${task.run || task.needs_person ? look(task)[2] : "soft"}" />
  <span class="clip" title=${situation(task)}>${task.run ? "Working" : task.settled ? "Ended" : situation(task) || look(task)[0]}</span>`;

const Linked = ({ activity, seen_at: seen }) => html`
  <span class="dot ${activity === "working" ? "busy" : "soft"}" />
  <span>${seen == null ? "Never seen" : html`${activity ? `${words(activity)}, seen` : "Seen"} <${Elapsed} from=${seen} /> ago`}</span>`;
