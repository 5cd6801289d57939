// What was asked, and for each attempt what it was told and how it ended.
import { money } from "../lib/format.js";
import { link } from "../lib/route.js";
import { html } from "../lib/ui.js";
import { Block, Elapsed, Prose } from "../parts/basics.js";
import { Markdown } from "../parts/markdown.js";

export function Attempts({ task }) {
  const failing = task.last_error_evidence && !["ready_to_merge", "merged"].includes(task.status);
  return html`
    <div class="scroll stack" tabindex="0">
      ${failing && html`<section class="card padded"><h2>Last failure</h2><${Block} label="Last failure" text=${task.last_error_evidence} /></section>`}
      ${[...task.attempts].reverse().map((attempt) => html`<${Attempt} key=${attempt.id} attempt=${attempt} />`)}
      <section class="card padded"><h2>The prompt</h2><p class="lines">${task.prompt_text}</p></section>
    </div>`;
}

function Attempt({ attempt }) {
  const number = attempt.attempt_no;
  const tokens = attempt.input_tokens != null && `${attempt.input_tokens.toLocaleString("en")} tokens in, ${(attempt.output_tokens ?? 0).toLocaleString("en")} out`;
  return html`
    <section class="card padded" aria-label="Attempt ${number}">
      <div class="row wrap">
        <h2>Attempt ${number}</h2>
        <span class="soft grow">
          ${[attempt.driver, attempt.model, tokens, money(attempt.cost_usd)].filter(Boolean).join(" · ")} · <${Elapsed} from=${attempt.started_at} to=${attempt.ended_at} />
        </span>
        <a class="link" href=${link("tasks", attempt.task_id, `log-${number}`)}>Log</a>
      </div>
      <p><${Prose} text=${attempt.reason || (attempt.ended_at ? "It ended well." : "Under way.")} /></p>
      ${attempt.summary && html`<h3>The agent's last words</h3><${Markdown} text=${attempt.summary} />`}
      ${attempt.added && html`<h3>Exactly what it was given after the prompt</h3><${Block} label="What attempt ${number} was given" text=${attempt.added} />`}
    </section>`;
}
