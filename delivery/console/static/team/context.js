// The project's records, which every team can search.
import { call, useCall } from "../lib/api.js";
import { clock, words } from "../lib/format.js";
import { html, useState } from "../lib/ui.js";
import { Badge, Button, Empty, Problem, Search } from "../parts/basics.js";
import { ask } from "../parts/dialog.js";

const KINDS = { decision: "good", proposal: "busy", finding: "done", open_question: "warn", rejected_approach: "" };

const add = () =>
  ask({
    title: "New record",
    keep: "record",
    fields: [
      { name: "title", label: "The point, in one line", required: true },
      { name: "kind", label: "Kind", type: "select", options: Object.keys(KINDS).map((kind) => [kind, words(kind)]) },
      { name: "text", label: "Reasons and details", type: "text" },
    ],
    confirm: "Add",
    run: (values) => call("records.record_add", values),
  });

const remove = ({ id, title }) =>
  ask({ title: `Delete “${title}”`, text: "This can't be undone.", confirm: "Delete", danger: true, run: () => call("records.delete", { record: id }) });

export function Context({ version }) {
  const [query, setQuery] = useState("");
  const { data: records, error } = useCall("records.record_search", { query, limit: 200 }, version);
  return html`
    <div class="scroll stack">
      <div class="row"><${Search} label="Search records" value=${query} onText=${setQuery} /><span class="grow" /><${Button} icon="plus" data-key="n" onClick=${add}>Add record<//></div>
      <${Problem} text=${error} />
      ${records?.length === 0 && html`<${Empty} icon="brain" title=${query ? "No record matches" : "No records yet"}
        text="Write down decisions, findings and rejected approaches, and every later team can look them up." />`}
      <ul class="list entries">${records?.map((record) => html`
        <li key=${record.id}>
          <div class="row">
            <${Badge} tone=${KINDS[record.kind]}>${words(record.kind)}<//>
            <p class="grow"><b>${record.title}</b> <time class="soft">${record.author} · ${clock(record.created_at)}</time></p>
            <${Button} icon="trash-2" kind="quiet" label="Delete record ${record.id}" onClick=${() => remove(record)} />
          </div>
          ${record.text && html`<p class="soft lines" tabindex=${record.text.length > 400 ? 0 : null}>${record.text}</p>`}
        </li>`)}</ul>
    </div>`;
}
