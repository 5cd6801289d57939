// Teams: one channel's members, board and mail, and what all of the project's channels share.
import { call } from "../lib/api.js";
import { useFeed } from "../lib/feeds.js";
import { go, link } from "../lib/route.js";
import { html, useState } from "../lib/ui.js";
import { Button, Empty, Problem, Select, Tabs } from "../parts/basics.js";
import { ask } from "../parts/dialog.js";
import { spawn } from "../tasks/actions.js";
import { Board } from "./board.js";
import { Context } from "./context.js";
import { Integrations } from "./integrations.js";
import { Item } from "./item.js";
import { Mail } from "./mail.js";
import { Members } from "./members.js";
import { Templates } from "./templates.js";

const NEWEST = "_"; // no channel can have this name
const SHARED = { context: Context, templates: Templates, integrations: Integrations };

export function Team({ name = NEWEST, part = "board" }) {
  const [messages, setMessages] = useState(100);
  const { data, error } = useFeed("team", { channel: name === NEWEST ? null : name, messages });
  const { channel, channels = [], board = [] } = data ?? {};
  const item = Number(/^item-(\d+)$/.exec(part)?.[1]);
  const tab = item ? "board" : part;
  const here = (place) => link("team", channel?.name ?? name, place);
  const Shared = SHARED[tab];
  const tabs = [["board", "Board", channel?.open_items], ["mail", "Mail", channel?.unread], ["context", "Context"], ["templates", "Templates"], ["integrations", "Integrations"]];
  return html`
    <div class="head wrap">
      <h1>Team</h1>
      ${channel && html`<${Select} label="Channel" class="channel" value=${channel.name} onPick=${(picked) => go("team", picked, tab)}
        options=${channels.map((each) => [each.name, `${each.name}${each.archived_at ? " (archived)" : ""}`])} />`}
      <span class="grow soft clip wide">${channel?.purpose}</span>
      ${data?.task ? html`<a class="button" href=${link("tasks", data.task)}>Open its task</a>`
        : channel && html`<${Button} onClick=${() => (channel.archived_at ? resume : archive)(channel)}>${channel.archived_at ? "Resume" : "Archive"}<//>`}
      <${Button} onClick=${create}>New channel<//>
      <${Button} icon="play" kind="primary" onClick=${() => spawn({ team: "" })}>Start a team<//>
    </div>
    <${Tabs} label="Parts of the team" tabs=${tabs} current=${tab} href=${here} />
    <${Problem} text=${error} />
    ${Shared ? html`<${Shared} version=${data?.records} />`
      : !data ? null
      : !channel ? html`<${Empty} icon="users" title=${channels.length ? "There is no such channel" : "No team yet"}
          text="Start a team, and a master splits the job among specialists. Or open a channel, for agents that you already run to join." />`
      : tab === "mail" ? html`<${Mail} channel=${channel} mail=${data.mail} onMore=${data.mail.length >= messages && (() => setMessages(messages + 200))} />`
      : html`<div class="scroll stack" tabindex="0"><${Members} channel=${channel} tasks=${data.tasks} /><${Board} channel=${channel} items=${board} here=${here} /></div>`}
    ${item > 0 && channel && html`<${Item} key=${item} number=${item} channel=${channel} revision=${board.find((each) => each.id === item)?.revision}
      onClose=${() => (location.hash = here("board"))} />`}`;
}

const create = () =>
  ask({
    title: "New channel",
    text: "Agents that you already run can join it, write to each other and share its board.",
    fields: [{ name: "name", label: "Name", required: true }, { name: "purpose", label: "Purpose", hint: "Optional" }],
    confirm: "Create",
    run: async (values) => go("team", (await call("channels.create", values)).name),
  });

const archive = ({ name }) =>
  ask({
    title: `Archive ${name}`,
    text: "Its mail and board stay to be read, and nothing more is delivered. No agent is ended.",
    confirm: "Archive",
    run: () => call("channels.archive", { channel: name }),
  });

const resume = async ({ name }) => go("team", (await call("channels.resume", { channel: name })).name);
