// Writing the next message: its mode, agent, model and attachments.
import { call, useCall } from "../lib/api.js";
import { go, route } from "../lib/route.js";
import { html, useRef, useState } from "../lib/ui.js";
import { Button, Icon, Problem, Select, toast } from "../parts/basics.js";
import { Composer } from "../parts/composer.js";
import { agentOptions } from "../tasks/actions.js";

export const MODES = { plan: "Plan", exec: "Exec", teams: "Team" };
const HINTS = { plan: "Reads, and changes nothing", exec: "Edits your checkout; can be undone", teams: "A master and specialists edit your checkout" };
const MOST_BYTES = 20 * 2 ** 20;

const encoded = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, content: reader.result.split(";base64,")[1] ?? "" });
    reader.onerror = () => reject(new Error(`${file.name} can't be read.`));
    reader.readAsDataURL(file);
  });

export function Message({ name, last, running, onSent }) {
  const { data: agents = [], error } = useCall("choices.agents");
  const [chosen, setChosen] = useState({});
  const [files, setFiles] = useState([]);
  const picker = useRef();
  const choose = (more) => setChosen({ ...chosen, ...more });

  const earlier = agents.find((each) => [each.name, each.acp].includes(last?.driver));
  const agent = agents.find((each) => each.name === chosen.driver) ?? earlier ?? agents.find((each) => each.default);
  const mode = chosen.mode ?? last?.mode ?? "plan";
  const model = chosen.model ?? (agent === earlier ? last?.model : null) ?? "";
  const canAsk = Boolean(agent?.acp) && mode !== "teams";
  // Kept by the conversation, so that a reload never turns asking off.
  const asks = canAsk && (chosen.ask ?? last?.permissions === "ask");

  function attach(added) {
    const all = [...files, ...added];
    if (all.length > 10 || all.reduce((sum, file) => sum + file.size, 0) > MOST_BYTES) toast("A message takes 10 files and 20 MB at most.", "bad");
    else setFiles(all);
  }
  function receive(event) {
    const { files: added } = event.dataTransfer ?? event.clipboardData;
    if (added.length) event.preventDefault(), attach(added);
  }
  async function send(text) {
    const made = await call("chatting.send", { text, name, mode, driver: agent.name, model, ask: asks, files: await Promise.all(files.map(encoded)) });
    setFiles([]);
    name ? onSent() : setTimeout(go, 0, "chat", made);
  }

  const attached = files.length > 0 && html`
    <ul class="row wrap attached" aria-label="Attached files">
      ${files.map((file) => html`<li class="badge"><${Icon} name="paperclip" />${file.name}
        <${Button} icon="x" kind="quiet" label="Remove ${file.name}" onClick=${() => setFiles(files.filter((each) => each !== file))} /></li>`)}
    </ul>`;
  return html`
    <${Problem} text=${error ?? (agents.length > 0 && !agent && agents[0].problem)} />
    <${Composer} keep="chat ${route.get().project} ${name}" label="Message the agent" send="Send" onSend=${send} blocked=${running || !agent}
      above=${attached} onPaste=${receive} onDrop=${receive} onDragOver=${(event) => event.preventDefault()}
      instead=${running && html`<${Button} icon="square" onClick=${() => call("conversations.stop", { name })}>Stop<//>`}>
      <div class="segments" role="group" aria-label="Mode">
        ${Object.entries(MODES).map(([key, label]) => html`<button type="button" title=${HINTS[key]} aria-pressed=${key === mode} onClick=${() => choose({ mode: key })}>${label}</button>`)}
      </div>
      <${Select} label="Agent" options=${agentOptions(agents)} value=${agent?.name} onPick=${(driver) => choose({ driver, model: null })} />
      <input class="model" aria-label="Model" placeholder=${agent?.model || "Default model"} value=${model} onInput=${(event) => choose({ model: event.target.value })}
        onKeyDown=${(event) => event.key === "Enter" && event.preventDefault()} />
      ${canAsk && html`<label class="check" title="Answer the agent's permission requests yourself"><input type="checkbox" checked=${asks} onChange=${(event) => choose({ ask: event.target.checked })} />Ask first</label>`}
      <${Button} icon="paperclip" kind="quiet" label="Attach files" onClick=${() => picker.current.click()} />
      <input type="file" multiple hidden ref=${picker} onChange=${(event) => (attach(event.target.files), (event.target.value = ""))} />
    <//>`;
}
