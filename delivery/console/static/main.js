// The frame around the views. Every module is loaded now, so none is ever taken from a later owner of the port.
import { Chat } from "./chat/chat.js";
import { SILENT, forgetCredential } from "./lib/api.js";
import { connection, reconnect, useFeed } from "./lib/feeds.js";
import { follow, link, linkIn, route } from "./lib/route.js";
import { html, render, useEffect, useErrorBoundary, useLayoutEffect } from "./lib/ui.js";
import { Button, Empty, Icon, Problem, Prose, Toasts, dropToast } from "./parts/basics.js";
import { Dialogs, dismiss } from "./parts/dialog.js";
import { HaltBanner, StopButton } from "./parts/halt.js";
import { showKeys } from "./parts/keys.js";
import { Switcher, addProject } from "./parts/projects.js";
import { Overview, foldTasks, waitingForYou } from "./tasks/overview.js";
import { Stats } from "./tasks/stats.js";
import { Task } from "./tasks/task.js";
import { Team } from "./team/team.js";

const VIEWS = {
  tasks: ["Tasks", "list-checks", (props) => html`<${props.name ? Task : Overview} ...${props} />`],
  chat: ["Chat", "message-square", Chat],
  team: ["Team", "users", Team],
  stats: ["Stats", "chart-no-axes-column", Stats],
};

const applyTheme = () => (document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "");

/** Choosing the system's own theme means following the system again. */
function switchTheme() {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  localStorage.getItem("theme") === other ? localStorage.removeItem("theme") : localStorage.setItem("theme", other);
  applyTheme();
}

function App() {
  const { project, view, name, part } = route.use();
  const state = connection.use();
  const projects = useFeed("projects").data;
  const tasks = useFeed("tasks", project ? {} : null, foldTasks);
  const chats = useFeed("chats", project ? {} : null).data;
  const current = projects?.find((each) => each.id === project);
  const waiting = waitingForYou(tasks.data, chats);
  const counts = { tasks: waiting.total, chat: waiting.chats.length, team: waiting.items.length };
  const [, , View] = VIEWS[view] ?? VIEWS.tasks;

  useEffect(() => {
    document.title = `${waiting.total ? `(${waiting.total}) ` : ""}${current ? `${current.name} · ` : ""}delivery`;
  });
  useEffect(() => {
    if (projects?.length && !current) location.replace(linkIn(projects[0].id, "tasks"));
  }, [projects, project]);
  useEffect(() => void (state === "live" && dropToast(SILENT)), [state]);
  useLayoutEffect(dismiss, [project, view, name]); // a form belongs to the page that it was opened on

  if (state === "locked") {
    return html`<main class="alone"><h1 class="unseen">delivery</h1><${Empty} icon="hand" title="This page has no valid token"
      text=${"Run `delivery console`, and open the address that it prints."} /></main>`;
  }
  return html`
    <header class="side">
      <${Switcher} projects=${projects ?? []} current=${current} />
      <nav aria-label="Views">
        ${Object.entries(VIEWS).map(([key, [label, icon]], index) => html`
          <a href=${link(key)} aria-current=${key === view ? "page" : null} data-key=${index + 1}>
            <${Icon} name=${icon} /><span>${label}</span>${counts[key] > 0 && html`<span class="count warn">${counts[key]}</span>`}
          </a>`)}
      </nav>
      <div class="tools row">
        <span class="row grow soft wide"><span class="dot ${state === "live" ? "good" : "warn"}" />${state === "live" ? "Live" : "Connecting"}</span>
        <${Button} icon="keyboard" kind="quiet wide" label="Keyboard shortcuts" data-key="?" onClick=${showKeys} />
        <${Button} icon="sun-moon" kind="quiet" label="Switch theme" onClick=${switchTheme} />
      </div>
      ${current && html`<${StopButton} />`}
    </header>
    <main>
      ${state === "lost" && html`<div class="banner warn" role="alert"><${Icon} name="circle-alert" />
        <span><b>Not connected, so this may be out of date.</b> <${Prose} text=${"Tasks and chats go on, and so will this page once `delivery console` runs again."} /></span></div>`}
      <${HaltBanner} halt=${tasks.data?.halt} />
      <${Problem} text=${current && tasks.error} />
      ${projects?.length === 0
        ? html`<h1 class="unseen">delivery</h1><${Empty} icon="folder-git-2" title="No project yet" text=${"Add a git repository, or run `delivery console` in one."}>
            <${Button} icon="plus" kind="primary" onClick=${addProject}>Add a project<//><//>`
        : project && html`<${Guarded} key=${[project, view, name].join("/")}>
            <${View} name=${name} part=${part} tasks=${tasks.data} chats=${chats} waiting=${waiting} /><//>`}
    </main>
    <${Dialogs} />
    <${Toasts} />`;
}

/** A view that fails must not take the emergency stop with it. */
function Guarded({ children }) {
  const [error] = useErrorBoundary(console.error);
  return error ? html`<${Problem} text="This view failed: ${error.message}. Please report it." />` : children;
}

async function arrive() {
  if (!(await follow())) return;
  forgetCredential();
  reconnect();
}

applyTheme();
await arrive();
addEventListener("hashchange", arrive);
render(html`<${App} />`, document.body);
