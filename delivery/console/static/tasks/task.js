// One task: what its agent is doing, what it has changed, and what stands between it and a merge.
import { call } from "../lib/api.js";
import { useFeed } from "../lib/feeds.js";
import { link, route } from "../lib/route.js";
import { html } from "../lib/ui.js";
import { Empty, Icon, Outside, Problem, Prose, Tabs } from "../parts/basics.js";
import { Composer } from "../parts/composer.js";
import { Action } from "./actions.js";
import { Attempts } from "./attempts.js";
import { Diff } from "./diff.js";
import { Log } from "./log.js";
import { Rail } from "./rail.js";
import { State, StateIcon, look, question, situation } from "./status.js";

export function Task({ name, part = "activity" }) {
  const { data: task, error } = useFeed("task", { task_id: name });
  const back = html`<a class="button quiet square" href=${task?.parent ? link("tasks", task.parent) : link("tasks")} aria-label="Back" data-key="u"><${Icon} name="arrow-left" /></a>`;
  if (!task) return html`<div class="head">${back}<h1>${name}</h1></div><${Problem} text=${error} />`;
  const tabs = [["activity", "Activity"], ["changes", "Changes"], ["attempts", "Attempts", task.attempts.length], ["details", "Gates"]];
  return html`
    <div class="head wrap">
      ${back}
      <div class="grow heading">
        <div class="row"><h1 class="clip">${task.title}</h1><${State} task=${task} /></div>
        <p class="soft clip">
          <code>${task.branch}</code> into <code>${task.base_branch}</code>
          ${task.pr_number && html` · <${Outside} href=${task.pr_url}>pull request #${task.pr_number}<//>`}
        </p>
      </div>
      <div class="row wrap">${[...task.actions].reverse().map((each) => html`<${Action} key=${each} task=${task} name=${each} keyed />`)}</div>
    </div>
    <${Problem} text=${error} />
    ${situation(task) && html`<p class="banner ${task.needs_you ? look(task)[2] : ""}" aria-live="polite">
      <${StateIcon} task=${task} /><span class="lines"><${Prose} text=${situation(task)} /></span></p>`}
    <div class="split task ${part === "details" ? "only-rail" : ""}">
      <div class="pane">
        <${Tabs} label="Parts of the task" tabs=${tabs} current=${part} href=${(tab) => link("tasks", name, tab)} />
        ${part === "changes" ? html`<${Diff} task=${task} />`
          : part === "attempts" ? html`<${Attempts} task=${task} />`
          : html`<${Activity} task=${task} attempt=${Number(/^log-(\d+)$/.exec(part)?.[1] ?? task.attempt_count)} />`}
      </div>
      <${Rail} task=${task} />
    </div>`;
}

const Activity = ({ task, attempt }) => html`
  ${task.attempts.some((each) => each.attempt_no === attempt && each.log_path)
    ? html`<${Log} key=${attempt} task=${task} attempt=${attempt} />`
    : html`<${Empty} icon="terminal" title="No activity yet" text="What the agent says and does appears here as it happens." />`}
  ${task.actions.includes("redirect") && html`
    <${Composer} keep="steer ${route.get().project} ${task.id}" send="Send"
      label=${question(task) ? "Answer the agent" : task.run ? "Redirect the agent" : "Ask for a follow-up"}
      onSend=${(message) => call("steering.redirect", { task_id: task.id, message })} />`}`;
