// How tasks have fared.
import { useCall } from "../lib/api.js";
import { count, duration, money, words } from "../lib/format.js";
import { html, useDraft } from "../lib/ui.js";
import { Empty, Problem, Select } from "../parts/basics.js";
import { STATES } from "./status.js";

const PERIODS = [["7", "Last 7 days"], ["30", "Last 30 days"], ["", "All time"]];
const OUTCOMES = [["Merged", "done"], ["Abandoned", "bad"], ["Open", "soft"]];
const or = (value, show) => (value == null ? "–" : show(value));
const percent = (share) => `${Math.round(share * 100)}%`;
const tenths = (number) => number.toFixed(1);
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

export function Stats({ tasks }) {
  const [days, setDays] = useDraft("stats days", "30");
  const { data, error } = useCall("stats.stats", { days: Number(days) || null }, tasks?.total);
  return html`
    <div class="head"><h1 class="grow">Stats</h1><${Select} label="Period" options=${PERIODS} value=${days} onPick=${setDays} /></div>
    <${Problem} text=${error} />
    ${data?.total.tasks === 0 && html`<${Empty} icon="chart-no-axes-column" title="No tasks in this period"
      text="Start a task or choose a longer period, to see how often each agent's work is merged, and at what cost." />`}
    ${data?.total.tasks > 0 && html`<${Figures} total=${data.total} drivers=${Object.entries(data.drivers)} />`}`;
}

function Figures({ total, drivers }) {
  const touches = sum(Object.values(total.interventions));
  const byDriver = (field, tone, show) => drivers.map(([name, its]) => [name, [[its[field] ?? 0, tone]], or(its[field], show)]);
  return html`
    <div class="scroll stack" tabindex="0">
      <dl class="tiles">
        <${Tile} label="Merge rate" value=${or(total.merge_rate, percent)} note="${total.merged} of ${total.merged + total.abandoned} finished" />
        <${Tile} label="Attempts per merge" value=${or(total.attempts_per_merge, tenths)} note="abandoned work included" />
        <${Tile} label="Cost per merge" value=${or(total.cost_per_merge_usd, money)} note=${total.cost_usd == null ? "no agent reported a cost" : `${money(total.cost_usd)} reported in all`} />
        <${Tile} label="Interventions per task" value=${tenths(touches / total.tasks)} note="${touches} in ${count(total.tasks, "task")}" />
      </dl>
      <div class="charts">
        <${Chart} title="Outcomes by agent" legend=${OUTCOMES} bars=${drivers.map(([name, its]) => [
          name,
          [its.merged, its.abandoned, its.tasks - its.merged - its.abandoned].map((number, n) => [number, OUTCOMES[n][1], `${OUTCOMES[n][0]}: ${number}`]),
          `${its.merged} of ${its.tasks}`,
        ])} />
        <${Chart} title="Attempts per merge" bars=${byDriver("attempts_per_merge", "busy", tenths)} />
        <${Chart} title="Cost per merge" bars=${byDriver("cost_per_merge_usd", "busy", money)} />
      </div>
      <div class="charts">
        <${Chart} title="Where the time went" bars=${Object.entries(total.seconds_in_state).map(([state, length]) => [STATES[state][0], [[length, STATES[state][2]]], duration(length)])} />
        <${Chart} title="Your interventions" bars=${Object.entries(total.interventions).map(([name, number]) => [words(name), [[number, "warn"]], number])} />
      </div>
    </div>`;
}

const Tile = ({ label, value, note }) => html`<div class="card padded"><dt class="soft">${label}</dt><dd class="figure">${value}</dd><dd class="soft">${note}</dd></div>`;

/** A bar is [label, parts, text], and a part is [amount, tone, title]. */
function Chart({ title, bars, legend = [] }) {
  const longest = Math.max(...bars.map(([, parts]) => sum(parts.map(([amount]) => amount)))) || 1;
  return html`
    <section class="card padded" aria-label=${title}>
      <div class="row wrap"><h2 class="grow">${title}</h2>${legend.map(([label, tone]) => html`<span class="row soft legend"><span class="dot ${tone}" />${label}</span>`)}</div>
      <table class="bars"><tbody>
        ${bars.map(([label, parts, text]) => html`
          <tr><th scope="row">${label}</th>
            <td><div class="bar">${parts.map(([amount, tone, name]) => amount > 0 && html`<i class=${tone} title=${name} style=${{ width: `${(amount / longest) * 100}%` }} />`)}</div></td>
            <td>${text}</td></tr>`)}
      </tbody></table>
    </section>`;
}
