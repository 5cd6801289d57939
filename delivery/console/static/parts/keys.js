// The keyboard. A key presses whichever element has it as `data-key`; j and k walk those with `data-stop`.
import { html } from "../lib/ui.js";
import { ask } from "./dialog.js";

const HELP = [
  ["1 2 3 4", "Tasks, chat, team, stats"],
  ["j k", "Next and previous row; Enter opens it"],
  ["n", "New task, chat or work item"],
  ["/", "Search"],
  ["c", "Write a message; Enter sends, Shift+Enter breaks the line"],
  ["m r", "Merge or retry the open task"],
  ["u", "Back to the list"],
  ["Ctrl+Enter", "Confirm a dialog"],
  ["!", "Stop everything"],
];

export const showKeys = () =>
  ask({
    title: "Keyboard",
    body: html`<dl class="facts keys">${HELP.map(([keys, what]) => html`<dt>${keys.split(" ").map((key) => html`<kbd>${key}</kbd>`)}</dt><dd>${what}</dd>`)}</dl>`,
  });

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.target.matches("input, textarea, select")) return event.key === "Escape" && event.target.blur();
  const visible = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.offsetParent);
  const step = { j: 1, k: -1 }[event.key];
  const stops = step ? visible("[data-stop]") : [];
  const target = step
    ? stops[Math.max(0, stops.indexOf(document.activeElement) + step)]
    : visible("[data-key]").find((each) => each.dataset.key === event.key);
  if (!target) return;
  event.preventDefault();
  step || target.matches("input, textarea") ? target.focus() : target.click();
});
