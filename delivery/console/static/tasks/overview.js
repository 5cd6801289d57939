// Every task, with whatever needs a person first.
import { useCall } from "../lib/api.js";
import { html, useState } from "../lib/ui.js";
import { Button, Empty, Icon, Problem, Search } from "../parts/basics.js";
import { cleanup, spawn } from "./actions.js";
import { ChatRow, Columns, ItemRow, TaskRow } from "./rows.js";

const PAGE = 25;

export function foldTasks(before, news) {
  const byId = new Map(news.whole ? [] : before.byId);
  for (const id of news.gone) byId.delete(id);
  for (const task of news.changed) byId.set(task.id, task);
  return { ...news, byId, all: [...byId.values()] };
}

const order = (one, other) => (one < other ? -1 : one > other ? 1 : 0);
const oldestFirst = (one, other) => order(one.created_at, other.created_at) || order(one.id, other.id);
// An agent that is stuck loses more by waiting than work that is done.
const urgency = (task) => ({ redirect: 0, retry: 1, merge: 3 })[task.next] ?? 2;

export function waitingForYou(feed, chats = []) {
  const tasks = (feed?.all ?? []).filter((task) => task.needs_you);
  tasks.sort((one, other) => urgency(one) - urgency(other) || oldestFirst(one, other));
  const found = { tasks, chats: chats.filter((chat) => chat.asks.length), items: feed?.items ?? [] };
  return { ...found, total: tasks.length + found.chats.length + found.items.length };
}

export function Overview({ tasks: feed, waiting }) {
  const [query, setQuery] = useState("");
  const [limit, setLimit] = useState(0);
  const words = query.trim().toLowerCase();
  const open = (feed?.all ?? []).filter((task) => !task.settled && !task.needs_you).sort(oldestFirst);
  const finishedCount = feed ? feed.total - open.length - waiting.tasks.length : 0;
  const asked = words || limit ? { words, limit: limit + PAGE } : null;
  const searched = useCall("overview.finished", asked, finishedCount);
  const latest = (feed?.all ?? []).filter((task) => task.settled && !task.needs_you);
  const finished = (asked && searched.data) || latest.sort((one, other) => order(other.completed_at, one.completed_at));

  const fits = (...texts) => texts.join(" ").toLowerCase().includes(words);
  const rows = (tasks) =>
    tasks.filter((task) => fits(task.id, task.title, task.driver, task.status)).map((task) => html`<${TaskRow} key=${task.id} task=${task} />`);
  const yours = [
    ...waiting.chats.filter((chat) => fits(chat.title)).map((chat) => html`<${ChatRow} key="chat ${chat.name}" chat=${chat} />`),
    ...rows(waiting.tasks),
    ...waiting.items.filter((item) => fits(item.title)).map((item) => html`<${ItemRow} key="item ${item.id}" item=${item} />`),
  ];
  const groups = {
    Working: rows(open.filter((task) => task.status === "running")),
    "Checks and review": rows(open.filter((task) => !["running", "queued"].includes(task.status))),
    Queued: rows(open.filter((task) => task.status === "queued")),
  };
  const done = rows(finished);
  const hasMore = words ? finished.length >= limit + PAGE : finished.length < finishedCount;
  const isEmpty = feed && !feed.total && !waiting.total;

  return html`
    <div class="head">
      <h1 class="grow">Tasks</h1>
      ${feed?.total > 0 && html`<${Search} label="Search tasks" value=${query} onText=${setQuery} />`}
      <${Button} icon="plus" kind="primary" data-key="n" onClick=${() => spawn({})}>New task<//>
    </div>
    ${isEmpty && html`<${Empty} icon="git-pull-request" title="No tasks yet"
      text=${'Describe a change, and an agent takes it to a pull request that is ready to merge. `delivery spawn "fix the login test"` does the same from a terminal.'}>
      <${Button} onClick=${() => spawn({})}>Start the first task<//><//>`}
    ${feed && !isEmpty && html`
      <div class="scroll lines-of-tasks">
        <${Problem} text=${asked && searched.error} />
        <${Columns} />
        <${Group} title="Needs you" kind="yours" rows=${yours} />
        ${!waiting.total && !words && html`<p class="calm row"><${Icon} name="circle-check" tone="good" />Nothing needs you.</p>`}
        ${Object.entries(groups).map(([title, its]) => html`<${Group} key=${title} title=${title} rows=${its} />`)}
        <${Group} title="Finished" rows=${done} total=${words ? done.length : finishedCount}
          onMore=${() => setLimit(limit + PAGE)} hasMore=${hasMore}>
          <${Button} kind="quiet" onClick=${() => cleanup()}>Clean up<//>
        <//>
        ${words && ![yours, done, ...Object.values(groups)].some((its) => its.length) &&
          html`<${Empty} icon="search" title="No task matches" text="Search by id, title, agent or state." />`}
      </div>`}`;
}

/** With `onMore`, the rows come from elsewhere a page at a time. */
function Group({ title, kind = "", rows, total = rows.length, onMore, hasMore, children }) {
  const [shown, setShown] = useState(PAGE);
  return rows.length > 0 && html`
    <section class="group ${kind}" aria-label=${title}>
      <div class="row"><h2>${title}</h2><span class="count ${kind && "warn"}">${total.toLocaleString("en")}</span>${children}</div>
      <ul class="list">${onMore ? rows : rows.slice(0, shown)}</ul>
      ${(onMore ? hasMore : rows.length > shown) && html`<${Button} kind="quiet" onClick=${onMore ?? (() => setShown(shown + 4 * PAGE))}>Show more<//>`}
    </section>`;
}
