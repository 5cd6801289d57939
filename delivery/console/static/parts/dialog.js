// One dialog at a time. A form stays open, with what was typed, until its operation has succeeded.
import { drafts, html, shared, useLayoutEffect, useRef, useState } from "../lib/ui.js";
import { Button, Problem, Prose, Select, toast } from "./basics.js";

const open = shared(null);
export const dismiss = () => open.set(null);

/**
 * `{title, text, body, fields, confirm, danger, keep, run}`. A field is `{name, label, type, value, options,
 * hint, required, half}`, and its type is line, text, select or check. With `keep`, its texts outlive closing.
 */
export const ask = (form) => open.set({ fields: [], ...form, id: Math.random() });

export function Dialogs() {
  const form = open.use();
  return form && html`<${Form} key=${form.id} form=${form} />`;
}

export function Modal({ title, onClose, kind = "", children }) {
  const ref = useRef();
  useLayoutEffect(() => {
    const [dialog, opener] = [ref.current, document.activeElement];
    dialog.showModal();
    dialog.querySelector("textarea, input, [data-first]")?.focus();
    return () => setTimeout(() => document.activeElement === document.body && opener?.focus());
  }, []);
  return html`
    <dialog ref=${ref} class=${kind} aria-label=${title} onClose=${onClose}>
      <div class="row"><h2 class="grow">${title}</h2><${Button} icon="x" label="Close" kind="quiet" onClick=${onClose} /></div>
      ${children}
    </dialog>`;
}

function Form({ form }) {
  const [values, setValues] = useState(() => ({
    ...Object.fromEntries(form.fields.map((field) => [field.name, field.value ?? field.options?.[0]?.[0] ?? ""])),
    ...(form.keep && drafts.get(form.keep)),
  }));
  const [{ busy, error }, setProgress] = useState({});

  function change(field, value) {
    setValues((last) => ({ ...last, [field.name]: value }));
    if (error) setProgress({});
    if (form.keep && field.type === "text") drafts.set(form.keep, { ...drafts.get(form.keep), [field.name]: value });
  }
  async function submit(event) {
    event.preventDefault();
    if (busy) return;
    setProgress({ busy: true });
    try {
      await form.run(values);
      if (form.keep) drafts.set(form.keep, null);
      if (open.get() === form) dismiss();
    } catch (failure) {
      open.get() === form ? setProgress({ error: failure.message }) : toast(failure.message, "bad");
    }
  }
  const onKeyDown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.currentTarget.requestSubmit();

  return html`
    <${Modal} title=${form.title} onClose=${dismiss}>
      <form onSubmit=${submit} onKeyDown=${onKeyDown}>
        ${form.text && html`<p class="soft lines"><${Prose} text=${form.text} /></p>`}
        ${form.body}
        ${form.fields.map((field) => html`<${Field} ...${field} value=${values[field.name]} set=${(value) => change(field, value)} />`)}
        <${Problem} text=${error} />
        ${form.run && html`
          <div class="row end">
            <${Button} onClick=${dismiss}>Cancel<//>
            <button class="button ${form.danger ? "danger solid" : "primary"}" aria-busy=${Boolean(busy)}
              data-first=${form.fields.length ? null : ""}>${form.confirm}</button>
          </div>`}
      </form>
    <//>`;
}

function Field({ label, type, value, set, options, hint, required, half, rows = 4 }) {
  if (type === "check") {
    return html`<label class="check"><input type="checkbox" checked=${Boolean(value)} onChange=${(event) => set(event.target.checked)} />${label}</label>`;
  }
  const props = { value, required, placeholder: hint, onInput: (event) => set(event.target.value) };
  return html`
    <label class="field ${half ? "half" : ""}">
      <span>${label}</span>
      ${type === "select" ? html`<${Select} label=${label} options=${options} value=${value} onPick=${set} />`
        : type === "text" ? html`<textarea aria-label=${label} rows=${rows} ...${props} />`
        : html`<input autocomplete="off" ...${props} />`}
    </label>`;
}
