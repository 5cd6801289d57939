// The small parts that every view is made of.
import { duration, seconds } from "../lib/format.js";
import { h, html, shared, useNow, useState } from "../lib/ui.js";
import { reworded } from "../lib/wording.js";
import icons from "../vendor/icons.js";

export const Icon = ({ name, tone = "" }) =>
  html`<svg class="icon ${tone}" viewBox="0 0 24 24" aria-hidden="true">${icons[name].map(([tag, props]) => h(tag, props))}</svg>`;

/** While what `onClick` returns is pending, the button is busy. If that fails, the error is shown. */
export function Button({ icon, label, kind = "", onClick, children, ...rest }) {
  const [busy, setBusy] = useState(false);
  async function click(event) {
    if (busy) return;
    setBusy(true);
    try {
      await onClick?.(event);
    } catch (error) {
      toast(error.message, "bad");
    }
    setBusy(false);
  }
  return html`<button type="button" class="button ${kind} ${children ? "" : "square"}" aria-label=${label} title=${label}
    aria-busy=${busy} onClick=${click} ...${rest}>${icon && html`<${Icon} name=${icon} />`}${children && html`<span>${children}</span>`}</button>`;
}

export const Badge = ({ tone = "", children, ...rest }) => html`<span class="badge ${tone}" ...${rest}>${children}</span>`;

/** Plain text in which `backticks` mark code. */
export const Prose = ({ text }) => (text ?? "").split(/`([^`\n]+)`/).map((part, n) => (n % 2 ? html`<code>${part}</code>` : part));

export const Problem = ({ text }) =>
  text && html`<p class="notice bad" role="alert"><${Icon} name="circle-alert" /><span><${Prose} text=${reworded(text)} /></span></p>`;

export const Empty = ({ icon, title, text, children }) => html`
  <div class="empty">
    <${Icon} name=${icon} />
    <h2>${title}</h2>
    <p><${Prose} text=${text} /></p>
    ${children}
  </div>`;

/** Only a web address becomes a link, and nothing is fetched until it is clicked. */
export const Outside = ({ href, children }) =>
  /^https?:\/\//i.test(href ?? "")
    ? html`<a class="link" href=${href} title=${href} target="_blank" rel="noopener noreferrer">${children}</a>`
    : children;

export function Elapsed({ from, to }) {
  const now = useNow(to || !from ? null : seconds(from));
  return from ? duration(Math.max(0, (to ? seconds(to) : now) - seconds(from))) : "";
}

/** `tabs` are [name, label, count]. */
export const Tabs = ({ label, tabs, current, href, children }) => html`
  <nav class="tabs" aria-label=${label}>
    ${tabs.map(([name, text, number]) => html`
      <a href=${href(name)} aria-current=${name === current ? "page" : null}>${text}${number > 0 && html`<span class="count">${number}</span>`}</a>`)}
    ${children}
  </nav>`;

export const Select = ({ label, options, value, onPick, ...rest }) => html`
  <select aria-label=${label} onChange=${(event) => onPick(event.target.value)} ...${rest}>
    ${options.map(([name, text = name, disabled]) => html`<option value=${name} selected=${name === value} disabled=${disabled}>${text}</option>`)}
  </select>`;

export const Search = ({ label, value, onText }) => html`
  <label class="search">
    <${Icon} name="search" />
    <input type="search" aria-label=${label} placeholder=${label} value=${value} data-key="/" onInput=${(event) => onText(event.target.value)} />
  </label>`;

export const Block = ({ text, label }) => html`<pre class="block" tabindex="0" role="group" aria-label=${label}>${text}</pre>`;

const toasts = shared([]);

/** An error stays until it is dismissed. */
export function toast(text, tone = "") {
  const made = { text, tone, close: () => toasts.set(toasts.get().filter((each) => each !== made)) };
  toasts.set([...toasts.get().slice(-3), made]);
  if (tone !== "bad") setTimeout(made.close, tone ? 20000 : 6000);
}

export const dropToast = (text) => toasts.set(toasts.get().filter((each) => each.text !== text));

export const Toasts = () => html`
  <div class="toasts" role="status">
    ${toasts.use().map(({ text, tone, close }) => html`
      <div class="toast">
        <${Icon} name=${tone ? "circle-alert" : "circle-check"} tone=${tone || "good"} />
        <span><${Prose} text=${reworded(text)} /></span>
        <${Button} icon="x" label="Dismiss" kind="quiet" onClick=${close} />
      </div>`)}
  </div>`;
