// A box for a message. Its text outlives a reload, and is cleared only once it has been sent.
import { drafts, html, useDraft, useState } from "../lib/ui.js";
import { Icon, Problem } from "./basics.js";

export function Composer({ keep, label, send, onSend, blocked, above, instead, children, ...rest }) {
  const [text, setText] = useDraft(keep, "");
  const [{ busy, error }, setProgress] = useState({});

  async function submit(event) {
    event.preventDefault();
    if (busy || blocked || !text.trim()) return;
    setProgress({ busy: true });
    try {
      await onSend(text);
      if ((drafts.get(keep) ?? text) === text) setText("");
      setProgress({});
    } catch (failure) {
      setProgress({ error: failure.message });
    }
  }
  const onKeyDown = (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing && submit(event);

  return html`
    <form class="composer" onSubmit=${submit} ...${rest}>
      <${Problem} text=${error} />
      ${above}
      <textarea rows="1" aria-label=${label} placeholder=${label} data-key="c" value=${text}
        onInput=${(event) => setText(event.target.value)} onKeyDown=${onKeyDown} />
      <div class="row wrap">
        ${children}
        ${instead || html`<button class="button primary" disabled=${blocked || !text.trim()} aria-busy=${Boolean(busy)}><${Icon} name="arrow-up" />${send}</button>`}
      </div>
    </form>`;
}
