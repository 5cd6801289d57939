// Beside a conversation: the agent's to-do list, its thinking, and each tool call with its input and output.
import { html, useLayoutEffect, useRef, useState } from "../lib/ui.js";
import { Block, Button, Icon } from "../parts/basics.js";

export function ToolMark({ call: { result }, live }) {
  const [label, name, tone] = result
    ? result.ok ? ["Done", "check", "good"] : ["Failed", "x", "bad"]
    : live ? ["Running", "circle-dashed", "busy"] : ["Not finished", "ban", "soft"];
  return html`<span class="mark" role="img" aria-label=${label}><${Icon} name=${name} tone=${tone} /></span>`;
}

export function Panel({ turns, running, chosen, onClose }) {
  const plan = turns.findLast((turn) => turn.plan.length)?.plan ?? [];
  const steps = turns.flatMap((turn) =>
    turn.parts.filter((part) => ["ToolCall", "Thinking"].includes(part.type)).map((part) => [part, running && turn === turns.at(-1)]));
  return html`
    <aside class="rail scroll work" aria-label="The agent's work" tabindex="0">
      ${plan.length > 0 && html`
        <section aria-label="To-do list">
          <div class="row"><h2 class="grow">To-do list</h2><span class="soft">${plan.filter(([, done]) => done).length} of ${plan.length}</span></div>
          <ul class="marks">${plan.map(([step, done]) => html`
            <li><${Icon} name=${done ? "circle-check" : "circle"} tone=${done ? "good" : "soft"} /><p class=${done ? "soft" : ""}>${step}${done && html`<span class="unseen"> (done)</span>`}</p></li>`)}</ul>
        </section>`}
      <section>
        <div class="row"><h2 class="grow">Tools and thinking</h2><${Button} icon="x" kind="quiet closer" label="Hide the agent's work" onClick=${onClose} /></div>
        ${steps.length === 0 && html`<p class="soft">Each tool call appears here, with its input and output.</p>`}
        ${steps.map(([part, live], n) => html`<${Step} key=${part.cursor} part=${part} live=${live} latest=${n === steps.length - 1} chosen=${chosen} />`)}
      </section>
    </aside>`;
}

/** The latest is open, until the reader has opened or closed it. */
function Step({ part, live, latest, chosen }) {
  const [wanted, setWanted] = useState();
  const ref = useRef();
  const open = wanted ?? latest;
  useLayoutEffect(() => {
    if (chosen.cursor === part.cursor) setWanted(true), ref.current.scrollIntoView({ block: "center" });
  }, [chosen]);
  const thought = part.type === "Thinking";
  return html`
    <details class="card step" ref=${ref} open=${open}>
      <summary onClick=${(event) => (event.preventDefault(), setWanted(!open))}>
        ${thought ? html`<${Icon} name="brain" tone="soft" />` : html`<${ToolMark} call=${part} live=${live} />`}
        <b>${thought ? "Thinking" : part.name}</b><span class="soft clip">${(thought ? part.text : part.input).slice(0, 120)}</span>
      </summary>
      ${open && html`<div class="inside">
        ${thought ? html`<p class="soft lines">${part.text}</p>` : html`<h3>Input</h3><${Block} label="Input" text=${part.input} />`}
        ${part.result && html`<h3>Output</h3><${Block} label="Output" text=${part.result.output || "(none)"} />`}
      </div>`}
    </details>`;
}
