// The emergency stop.
import { call } from "../lib/api.js";
import { clock } from "../lib/format.js";
import { html } from "../lib/ui.js";
import { Button, Icon, toast } from "./basics.js";
import { ask } from "./dialog.js";

const stop = () =>
  ask({
    title: "Stop everything",
    text: "Until you resume, nothing in this project starts, is pushed or is merged, and no mail is delivered. No work is lost.",
    fields: [
      { name: "reason", label: "Reason", hint: "Optional" },
      { name: "interrupt", type: "check", value: true, label: "Also interrupt the agents at work, in tasks and in chats" },
    ],
    confirm: "Stop everything",
    danger: true,
    async run(values) {
      const stopped = await call("halting.stop", values);
      if (stopped.finishing.length) toast(`Still finishing their turn: ${stopped.finishing.join(", ")}`, "warn");
      for (const [name, error] of Object.entries(stopped.errors)) toast(`${name}: ${error}`, "bad");
    },
  });

export const StopButton = () =>
  html`<${Button} icon="octagon-x" kind="danger stop" aria-label="Stop everything" data-key="!" onClick=${stop}>Stop<span class="wide"> everything</span><//>`;

export const HaltBanner = ({ halt }) =>
  halt && html`
    <div class="banner bad" role="alert">
      <${Icon} name="octagon-x" />
      <span class="grow"><b>Everything is stopped</b> since ${clock(halt.created_at)}${halt.reason && `: ${halt.reason}`}</span>
      <${Button} icon="play" onClick=${() => call("halting.resume")}>Resume<//>
    </div>`;
