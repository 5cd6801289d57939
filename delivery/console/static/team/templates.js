// Saved teams.
import { call, useCall } from "../lib/api.js";
import { money } from "../lib/format.js";
import { go } from "../lib/route.js";
import { html } from "../lib/ui.js";
import { Badge, Button, Empty, Problem, toast } from "../parts/basics.js";
import { ask } from "../parts/dialog.js";
import { spawn } from "../tasks/actions.js";

export function Templates() {
  const { data: templates, error, reload } = useCall("templates.listed");
  async function add() {
    const roles = await call("roles.roles");
    ask({
      title: "New template",
      fields: [
        { name: "name", label: "Name", required: true, half: true },
        { name: "summary", label: "What it is for", half: true },
        ...roles.map((role) => ({ name: `role ${role.name}`, type: "check", label: html`<span>${role.name} <span class="soft">${role.summary}</span></span>` })),
      ],
      confirm: "Save",
      run({ name, summary, ...chosen }) {
        const seats = roles.filter((role) => chosen[`role ${role.name}`]).map((role) => [role.name, {}]);
        return call("templates.save", { name, template: { summary, roles: Object.fromEntries(seats) } }).then(reload);
      },
    });
  }
  const remove = ({ name }) =>
    ask({ title: `Delete ${name}`, text: "It is taken out of this project's `team.toml`.", confirm: "Delete", danger: true, run: () => call("templates.delete", { name }).then(reload) });

  return html`
    <div class="scroll stack">
      <div class="row end"><${Button} icon="plus" data-key="n" onClick=${add}>New template<//></div>
      <${Problem} text=${error} />
      ${templates?.length === 0 && html`<${Empty} icon="users" title="No templates yet" text="Save a choice of roles, to start the same team again with one click." />`}
      <ul class="list entries">${templates?.map((template) => html`
        <li key=${template.name}>
          <div class="row">
            <p class="grow"><b>${template.name}</b> <span class="soft">${[template.summary, budget(template)].filter(Boolean).join(" · ")}</span></p>
            <${Button} title="Open a channel with these places, for agents that you run yourself" onClick=${() => invite(template)}>Invite<//>
            <${Button} icon="play" onClick=${() => spawn({ team: template.name })}>Start<//>
            <${Button} icon="trash-2" kind="quiet" label="Delete ${template.name}" onClick=${() => remove(template)} />
          </div>
          <div class="row wrap">${template.members.map((member) => html`<${Badge} title=${member.summary}>${[member.name, member.driver !== "auto" && member.driver, member.model].filter(Boolean).join(" · ")}<//>`)}</div>
        </li>`)}</ul>
    </div>`;
}

async function invite({ name }) {
  const { channel, notes } = await call("linking.invite", { template: name });
  for (const note of notes) toast(note, "warn");
  go("team", channel);
}

function budget({ max_minutes: minutes, max_messages: messages, max_cost_usd: cost }) {
  const limits = [minutes && `${minutes} minutes`, messages && `${messages} messages`, money(cost)].filter(Boolean);
  return limits.length ? `at most ${limits.join(", ")}` : "";
}
