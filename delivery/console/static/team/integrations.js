// What delivery is connected to, and whether each works.
import { call, useCall } from "../lib/api.js";
import { html, useState } from "../lib/ui.js";
import { Button, Icon, Outside, Problem, Prose, toast } from "../parts/basics.js";
import { ask } from "../parts/dialog.js";

const LEVELS = { ok: ["Fine", "circle-check", "good"], note: ["Note", "circle", "soft"], problem: ["Problem", "circle-x", "bad"] };

const Line = ({ subject, level, text, links = [], children }) => html`
  <li class="row">
    <${Icon} name=${LEVELS[level][1]} tone=${LEVELS[level][2]} /><b>${subject}<span class="unseen">: ${LEVELS[level][0]}</span></b>
    <p class="grow ${level === "problem" ? "" : "soft"}"><${Prose} text=${text} />${links.map((href) => html` <${Outside} href=${href}>${href}<//>`)}</p>
    ${children}
  </li>`;

const Checks = ({ title, found: { data, error }, action, extra }) => html`
  <div class="row"><h2 class="grow">${title}</h2>${action}</div>
  <${Problem} text=${error} />
  ${!data && !error && html`<p class="soft">Checking…</p>`}
  ${data?.length === 0 && html`<p class="soft">None was found on this machine.</p>`}
  <ul class="list checks" aria-label=${title}>${data?.map((line) => html`<${Line} ...${line}>${extra?.(line)}<//>`)}</ul>`;

export function Integrations() {
  const [quick, setQuick] = useState(true);
  const doctor = useCall("doctor.doctor", { quick });
  const hosts = useCall("integrations.hosts");
  const servers = useCall("integrations.servers");
  const [tried, setTried] = useState({});

  const install = (name) =>
    ask({
      title: `Install in ${name}`,
      text: `This adds delivery's skills and MCP server to its settings. \`delivery install ${name} --remove\` takes them out.`,
      confirm: "Install",
      async run() {
        for (const line of (await call("installing.install", { name })).to_do) toast(line, "warn");
        hosts.reload();
      },
    });
  async function test(name) {
    const line = await call("integrations.try_server", { name });
    setTried((last) => ({ ...last, [name]: line }));
  }
  return html`
    <div class="scroll stack" tabindex="0">
      <${Checks} title="Agents and this machine" found=${{ ...doctor, data: doctor.data?.filter((line) => !line.subject.startsWith("host ")) }}
        action=${html`<${Button} icon="refresh-cw" aria-busy=${doctor.busy}
        title="Starts each agent, and contacts its service" onClick=${() => (quick ? setQuick(false) : doctor.reload())}>Check logins too<//>`} />
      <${Checks} title="Hosts that can call delivery" found=${hosts}
        extra=${(line) => line.level !== "ok" && html`<${Button} aria-label="Install in ${line.subject}" onClick=${() => install(line.subject)}>Install<//>`} />
      <${Checks} title="Tool servers for roles" found=${{ ...servers, data: servers.data?.map((line) => tried[line.subject] ?? line) }}
        extra=${(line) => html`<${Button} aria-label="Test ${line.subject}" onClick=${() => test(line.subject)}>Test<//>`} />
    </div>`;
}
