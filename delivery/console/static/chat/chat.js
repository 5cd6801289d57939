// The list of conversations, and the one that is open.
import { call } from "../lib/api.js";
import { reconnect, useFeed } from "../lib/feeds.js";
import { clock } from "../lib/format.js";
import { go, link } from "../lib/route.js";
import { html, useEffect, useFollowing, useState } from "../lib/ui.js";
import { Button, Empty, Icon, Problem } from "../parts/basics.js";
import { ask } from "../parts/dialog.js";
import { FROM_HERE, showSpawned } from "../tasks/actions.js";
import { Message } from "./message.js";
import { Panel } from "./panel.js";
import { foldChat } from "./record.js";
import { Turn } from "./turn.js";

const NEW = "_new"; // no conversation can have this name
const ROOMY = matchMedia("(min-width: 1180px)"); // below that, the panel covers the messages

export const Chat = ({ name, chats }) => html`
  <div class="split chat ${name ? "" : "only-list"}">
    <nav class="pane conversations" aria-label="Conversations">
      <div class="head"><b class="grow">Chats</b><a class="button" href=${link("chat", NEW)} data-key="n"><${Icon} name="plus" />New</a></div>
      <ul class="scroll">
        ${chats?.length === 0 && html`<li class="soft none">No chats yet. Start one with New.</li>`}
        ${chats?.map((chat) => html`
          <li key=${chat.name}><a href=${link("chat", chat.name)} aria-current=${chat.name === name ? "page" : null} data-stop>
            <span class="clip">${chat.title}</span>
            <span class="row soft">
              ${chat.status === "running" && html`<span class="dot ${chat.asks.length ? "warn" : "busy"}" />`}
              <span class="clip">${chat.asks.length ? "Asks for permission" : chat.status === "running" ? "Working" : `${chat.driver} · ${clock(chat.updated_at)}`}</span>
            </span>
          </a></li>`)}
      </ul>
    </nav>
    <${Conversation} name=${name === NEW ? null : name} />
  </div>`;

function Conversation({ name }) {
  const { data: chat, error } = useFeed("chat", name ? { name } : null, foldChat, ({ cursor }) => ({ after: cursor }));
  const [panel, setPanel] = useState({ open: ROOMY.matches });
  useEffect(() => {
    ROOMY.onchange = () => setPanel({ open: ROOMY.matches });
  }, []);
  const { props, following, follow } = useFollowing();
  const running = chat?.summary.status === "running";
  const last = chat?.turns.at(-1);
  return html`
    <div class="pane talk">
      <div class="head">
        <a class="button quiet square narrow" href=${link("chat")} aria-label="Back" data-key="u"><${Icon} name="arrow-left" /></a>
        <h1 class="grow clip">${chat?.summary.title ?? name ?? "New chat"}</h1>
        ${chat && html`
          <${Button} icon="git-pull-request" aria-label="Make it a task" disabled=${running || !chat.turns.some((turn) => turn.ended?.status === "done")}
            onClick=${() => makeTask(name, chat.turns)}><span class="wide">Make it a task</span><//>
          <${Button} icon="pencil" kind="quiet" label="Rename" onClick=${() => rename(chat.summary)} />
          <${Button} icon="trash-2" kind="quiet" label="Delete" disabled=${running} onClick=${() => remove(chat.summary)} />
          <${Button} icon="panel-right" kind="quiet" label="Show the agent's work" aria-pressed=${panel.open} onClick=${() => setPanel({ open: !panel.open })} />`}
      </div>
      <${Problem} text=${error} />
      ${name
        ? html`<div class="scroll turns" role="log" aria-live="off" aria-label="Messages" ...${props}>
            ${chat?.turns.map((turn) => html`<${Turn} key=${turn.asked.cursor} turn=${turn} summary=${chat.summary} live=${running && turn === last}
              onTool=${(cursor) => setPanel({ open: true, cursor })} />`)}
          </div>`
        : html`<${Empty} icon="message-square" title="Talk it through with an agent"
            text="Plan only reads the project. Exec edits your checkout, and can be undone. Team splits the work among specialists. Any chat can become a task." />`}
      ${!following && html`<div class="latest"><${Button} icon="arrow-down" onClick=${follow}>Latest<//></div>`}
      ${(!name || chat) && html`<${Message} name=${name} last=${last?.asked} running=${running} onSent=${follow} />`}
    </div>
    ${chat && panel.open && html`<${Panel} turns=${chat.turns} running=${running} chosen=${panel} onClose=${() => setPanel({})} />`}`;
}

const rename = ({ name, title }) =>
  ask({
    title: "Rename the chat",
    fields: [{ name: "title", label: "Title", value: title, required: true }],
    confirm: "Rename",
    run: (values) => call("conversations.rename", { name, ...values }).then(() => reconnect()),
  });

const remove = ({ name, title }) =>
  ask({
    title: `Delete “${title}”`,
    text: "Its messages and attachments are erased. The files that it changed stay as they are.",
    confirm: "Delete",
    danger: true,
    run: () => call("conversations.delete", { name }).then(() => go("chat")),
  });

const makeTask = (name, turns) =>
  ask({
    title: "Make it a task",
    text: "The conversation becomes the task's prompt.",
    fields: [
      { name: "addition", label: "Anything to add?", type: "text", hint: "Optional" },
      { ...FROM_HERE, value: turns.some((turn) => turn.ended?.files?.length) },
    ],
    confirm: "Start task",
    run: async (values) => showSpawned(await call("chatting.make_task", { name, ...values })),
  });
