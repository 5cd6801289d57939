// A channel's mail, each message with what has become of it.
import { call } from "../lib/api.js";
import { clock, words } from "../lib/format.js";
import { route } from "../lib/route.js";
import { html, useFollowing, useState } from "../lib/ui.js";
import { Badge, Button, Empty, Icon, Prose, Select, toast } from "../parts/basics.js";
import { Composer } from "../parts/composer.js";
import { roleOptions } from "./board.js";

const FATES = { queued: ["queued", "warn"], in_flight: ["being handed over", "busy"], delivered: ["delivered", ""], failed: ["failed", "bad"] };

export function Mail({ channel, mail, onMore }) {
  const [to, setTo] = useState("");
  const { props, follow } = useFollowing();
  const open = !channel.archived_at;
  async function send(text) {
    const { note } = await call("mail.mail_send", { text, to: to || null, broadcast: !to, channel: channel.name });
    if (note) toast(note, "warn");
    follow();
  }
  return html`
    ${mail.length === 0 ? html`<${Empty} icon="mail" title="No mail yet" text="What members write to each other appears here. You can write to one of them, or to all." />` : html`
      <div class="scroll stack" role="log" aria-live="off" aria-label="Mail" ...${props}>
        ${onMore && html`<${Button} onClick=${onMore}>Show earlier mail<//>`}
        <ol class="list entries">${mail.map((message) => Message(message, open && channel.name))}</ol>
      </div>`}
    ${open && channel.members.length > 0 && html`
      <${Composer} keep="mail ${route.get().project} ${channel.name}" label="Write to the team" send="Send" onSend=${send}>
        <${Select} label="To" options=${[["", "To everyone"], ...roleOptions(channel)]} value=${to} onPick=${setTo} />
        ${channel.unread > 0 && html`<${Button} kind="quiet" onClick=${() => call("mail.mail_receive", { channel: channel.name })}>Mark read<//>`}
      <//>`}`;
}

/** The board's own mail is long, and its first line says what happened. */
function Notice(text) {
  const [first, ...rest] = text.split("\n");
  const line = html`<span class="soft"><${Prose} text=${first} /></span>`;
  return rest.length ? html`<details><summary><${Icon} name="chevron-right" tone="soft" />${line}</summary><p class="soft lines" tabindex="0">${rest.join("\n").trim()}</p></details>` : line;
}

const Message = (message, channel) => html`
  <li key=${message.id}>
    <div class="row wrap">
      <b>${message.sender}</b>
      ${!["message", "system"].includes(message.kind) && html`<span class="soft">${words(message.kind)}</span>`}
      ${message.to.map(({ role, state }) => html`<${Badge} tone=${FATES[state][1]}>to ${role}: ${FATES[state][0]}<//>`)}
      <span class="grow" />
      ${channel && message.to.some((fate) => fate.state === "failed") && html`<${Button} onClick=${() => call("mail.retry", { message: message.id, channel })}>Send again<//>`}
      <time class="soft">${clock(message.created_at)}</time>
    </div>
    ${message.kind === "system" ? Notice(message.text) : html`<p class="lines" tabindex="0">${message.text}</p>`}
    ${message.to.map((fate) => fate.detail && html`<p class="bad">${fate.role}: ${fate.detail}</p>`)}
  </li>`;
