// One exchange: the user's message, and all that the agent said and did in answer.
import { call, useCall } from "../lib/api.js";
import { count, duration } from "../lib/format.js";
import { link } from "../lib/route.js";
import { html, useMemo } from "../lib/ui.js";
import { forChat } from "../lib/wording.js";
import { Block, Button, Icon, Problem, Prose, toast } from "../parts/basics.js";
import { ask } from "../parts/dialog.js";
import { Markdown } from "../parts/markdown.js";
import { MODES } from "./message.js";
import { ToolMark } from "./panel.js";

export const Turn = (props) => useMemo(() => draw(props), [props.turn, props.live]);

function draw({ turn: { asked, parts, ended, draft }, summary, live, onTool }) {
  const [text, attached] = asked.task.split(/\n\nAttached files:(?=(?:\n- .*\/attached-.*)+$)/);
  const team = asked.mode === "teams" && parts[0]?.name === "team" && parts[0];
  const waits = live && parts.some((part) => part.type === "Permission" && part.allowed == null);
  return html`
    <article class="turn">
      <div class="mine">
        <p class="lines">${text}</p>
        ${attached?.trim().split("\n").map((path) => html`<span class="badge"><${Icon} name="paperclip" />${path.split("/").at(-1)}</span> `)}
      </div>
      ${team
        ? html`<${TeamWork} task=${team.id} lines=${parts.filter((part) => part.type === "Note")} live=${live} />`
        : parts.map((part) => html`<${Part} key=${part.cursor} part=${part} live=${live} name=${summary.name} onTool=${onTool} />`)}
      ${draft && html`<div class="draft"><${Markdown} text=${draft} /></div>`}
      ${ended?.text && !parts.some((part) => part.type === "Text") && html`<${Markdown} text=${ended.text} />`}
      ${ended?.files.length > 0 && html`<${Files} ended=${ended} workdir=${summary.workdir} />`}
      ${["failed", "timed_out"].includes(ended?.status) && html`<${Problem} text=${forChat(ended.error)} />`}
      <p class="row soft byline">
        ${live && !ended && html`<span class="dot ${waits ? "warn" : "busy"}" />`}
        ${[
          live && !ended ? (waits ? "Waiting for you" : "Working") : (ended?.status ?? "stopped") === "stopped" && "Stopped",
          MODES[asked.mode], asked.driver, asked.model, ended && duration(ended.at - asked.at),
        ].filter(Boolean).join(" · ")}
      </p>
    </article>`;
}

function Part({ part, live, name, onTool }) {
  switch (part.type) {
    case "Text":
      return html`<${Markdown} text=${part.text} />`;
    case "Note":
      return html`<p class="soft lines"><${Prose} text=${part.text} /></p>`;
    case "ToolCall":
      return html`<button class="tool" onClick=${() => onTool(part.cursor)}><${ToolMark} call=${part} live=${live} /><b>${part.name}</b><code class="clip">${part.input.slice(0, 200)}</code></button>`;
    case "Permission":
      return html`<${Permission} request=${part} live=${live} name=${name} />`;
    default:
      return null;
  }
}

const TeamWork = ({ task, lines, live }) => html`
  <section class="card padded" aria-label="The team's work">
    <div class="row">
      <${Icon} name="users" tone="soft" /><b class="grow">${live ? "A team is at work" : "A team worked on this"}</b>
      <a class="button" href=${link("team", task)}>Board</a><a class="button" href=${link("tasks", task)}>Task</a>
    </div>
    ${live && lines.length > 0 && html`<div class="soft">${lines.slice(-8).map((line) => html`<code class="clip">${line.text}</code>`)}</div>`}
  </section>`;

function Permission({ request, live, name }) {
  const answer = (allowed) => () => call("conversations.answer", { name, request: request.id, allowed });
  if (!request.waits && request.allowed !== false) return null;
  if (!live || request.allowed != null) {
    const outcome = request.allowed == null ? "Not answered" : request.allowed ? "Allowed" : "Denied";
    return html`<p class="row soft byline"><${Icon} name="hand" />${outcome}</p>`;
  }
  return html`
    <section class="card padded permission" aria-label="Permission request">
      <p class="row"><${Icon} name="hand" tone="warn" /><b>The agent asks for permission: ${request.name}</b></p>
      <${Block} label="What it wants to do" text=${request.input} />
      <div class="row"><${Button} kind="primary" onClick=${answer(true)}>Allow once<//><${Button} onClick=${answer(false)}>Deny<//></div>
    </section>`;
}

function Files({ ended: { files, restore_point: point }, workdir }) {
  const points = useCall("undoing.restore_points", point ? { workdir } : null);
  const undone = points.data?.find((each) => each.id === point)?.undone;
  const undo = () =>
    ask({
      title: "Undo this turn",
      text: `This takes back its changes to ${count(files.length, "file")}. \`delivery undo --redo\` brings them back.`,
      confirm: "Undo",
      async run() {
        toast(`Restored ${count((await call("undoing.undo", { workdir, point })).files.length, "file")}.`);
        points.reload();
      },
    });
  return html`
    <section class="card padded" aria-label="Files changed">
      <div class="row"><${Icon} name="file-diff" tone="soft" /><b class="grow">${count(files.length, "file")} changed</b>
        ${undone ? html`<span class="soft">Undone</span>` : point && html`<${Button} onClick=${undo}>Undo<//>`}</div>
      <ul>${files.slice(0, 50).map((file) => html`<li class="row"><code class="clip">${file.path}</code><span class="soft">${file.change}</span></li>`)}</ul>
      ${files.length > 50 && html`<p class="soft">and ${files.length - 50} more</p>`}
    </section>`;
}
