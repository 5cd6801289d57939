// Switching between projects.
import { call } from "../lib/api.js";
import { reconnect } from "../lib/feeds.js";
import { linkIn } from "../lib/route.js";
import { html, useState } from "../lib/ui.js";
import { Button, Icon } from "./basics.js";
import { Modal, ask } from "./dialog.js";

export const addProject = () =>
  ask({
    title: "Add a project",
    fields: [{ name: "path", label: "Folder of a git repository", hint: "~/code/shop", required: true }],
    confirm: "Add",
    run: async (values) => (location.hash = linkIn(await call("console_state.add_project", values), "tasks")),
  });

export function Switcher({ projects, current }) {
  const [open, setOpen] = useState(false);
  const close = () => setOpen(false);
  const elsewhere = projects.reduce((sum, each) => sum + (each === current ? 0 : each.needs_you), 0);
  const forget = (name) => call("console_state.forget_project", { name }).then(() => reconnect());
  return html`
    <button class="switcher" title="Switch project" aria-haspopup="dialog" onClick=${() => setOpen(true)}>
      <img src="icon.svg" alt="" width="22" height="22" />
      <b class="clip">${current?.name ?? "delivery"}</b>
      ${elsewhere > 0 && html`<span class="dot warn" role="img" aria-label="Another project needs you" />`}
      <${Icon} name="chevron-right" />
    </button>
    ${open && html`
      <${Modal} title="Projects" onClose=${close}>
        <ul class="list">
          ${projects.map((each) => html`
            <li class="row">
              <${Icon} name=${each === current ? "check" : "folder-git-2"} tone="soft" />
              <a class="grow cover" href=${linkIn(each.id, "tasks")} onClick=${close}><b>${each.name}</b><span class="soft clip">${each.root}</span></a>
              ${each.needs_you > 0 && html`<span class="count warn" title="Tasks that need you">${each.needs_you}</span>`}
              <${Button} icon="x" kind="quiet" label="Remove ${each.name} from this list" onClick=${() => forget(each.id)} />
            </li>`)}
        </ul>
        <div class="row end"><${Button} icon="plus" onClick=${() => (close(), addProject())}>Add a project<//></div>
      <//>`}`;
}
