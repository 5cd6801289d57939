// A task's changes against its base.
import { useCall } from "../lib/api.js";
import { count } from "../lib/format.js";
import { html, useMemo, useState } from "../lib/ui.js";
import { Badge, Button, Empty, Icon, Problem } from "../parts/basics.js";

const OPEN_LINES = 1500;
const KINDS = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };

const Amounts = ({ added, removed }) => html`<span class="amounts"><span class="good">+${added}</span> <span class="bad">−${removed}</span></span>`;

export function Diff({ task }) {
  const { data: files, error, reload } = useCall("patches.files", { task_id: task.id }, `${task.work_commit} ${task.head_commit} ${task.run}`);
  const refresh = task.run && html`<${Button} icon="refresh-cw" onClick=${reload}>Refresh<//>`;
  if (!files) return html`<${Problem} text=${error} />`;
  if (!files.length) return html`<${Empty} icon="file-diff" title="No changes yet" text="The agent's edits appear here, even before they are committed.">${refresh}<//>`;
  const sum = (name) => files.reduce((total, file) => total + file[name], 0);
  let room = OPEN_LINES;
  return html`
    <div class="scroll stack" tabindex="0">
      <div class="row">
        <b>${count(files.length, "file")}</b><${Amounts} added=${sum("added")} removed=${sum("removed")} />
        <span class="grow soft">${task.run && "The agent is still at work."}</span>${refresh}
      </div>
      ${files.map((file) => html`<${File} key=${file.path} file=${file} first=${file.lines.length <= room && (room -= file.lines.length) >= 0} />`)}
    </div>`;
}

function File({ file, first }) {
  const [open, setOpen] = useState(first);
  const lines = useMemo(() => open && file.lines.map(([sign, before, after, text]) => html`
    <div class=${KINDS[sign]}><i>${before}</i><i>${after}</i><i class="sign">${sign !== "@" && sign}</i><span>${text}</span></div>`), [file, open]);
  return html`
    <details class="card file" open=${open} onToggle=${(event) => setOpen(event.target.open)}>
      <summary>
        <${Icon} name="chevron-right" /><code class="grow">${file.was && `${file.was} → `}${file.path}</code>
        ${file.change !== "modified" && html`<${Badge}>${file.change}<//>`}
        ${file.binary ? html`<${Badge}>binary<//>` : html`<${Amounts} ...${file} />`}
      </summary>
      <div class="diff">${lines}</div>
      ${file.left_out > 0 && html`<p class="soft cut">${count(file.left_out, "more line")}; <code>delivery diff</code> prints them all.</p>`}
    </details>`;
}
