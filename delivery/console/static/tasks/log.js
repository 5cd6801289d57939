// An attempt's log: its end, live, with earlier pages on request.
import { call } from "../lib/api.js";
import { useFeed } from "../lib/feeds.js";
import { link } from "../lib/route.js";
import { html, useFollowing, useLayoutEffect, useMemo, useRef, useState } from "../lib/ui.js";
import { Button, Problem } from "../parts/basics.js";

const KEPT_BYTES = 200_000;
const KINDS = [["step", /^== /], ["tool", /^> /], ["error", /^(error: | {4}\(failed\))/], ["output", /^ {4}/], ["thought", /^\(thinking\) /]];

export function Log({ task, attempt }) {
  const { props, following, follow } = useFollowing();
  const pinned = useRef();
  pinned.current = following;
  // While someone reads further up, more is kept, so that their place does not move.
  const fold = (pages = [], page) => {
    const joined = pages.at(-1)?.end === page.start ? pages : [];
    const from = page.end - KEPT_BYTES * (pinned.current ? 1 : 10);
    return page.text || !joined.length ? [...joined.filter((each) => each.end > from && each.text), page] : joined;
  };
  const { data: live = [], error } = useFeed("log", { task_id: task.id, attempt }, fold, (pages) => ({ after: pages.at(-1).end }));
  const [earlier, setEarlier] = useState([]);
  const pages = earlier.at(-1)?.end === live[0]?.start ? [...earlier, ...live] : live;
  const below = useRef(0);

  async function loadEarlier() {
    const page = await call("log_pages.earlier", { task_id: task.id, attempt, before: pages[0].start });
    below.current = props.ref.current.scrollHeight - props.ref.current.scrollTop;
    setEarlier([page, ...pages.slice(0, -live.length)]);
  }
  useLayoutEffect(() => {
    if (earlier.length) props.ref.current.scrollTop = props.ref.current.scrollHeight - below.current;
  }, [earlier]);

  return html`
    <${Problem} text=${error} />
    <div class="scroll log" role="log" aria-live="off" aria-label="Log of attempt ${attempt}" ...${props}>
      ${task.attempts.length > 1 && html`
        <nav class="row wrap picker" aria-label="Attempts">
          ${task.attempts.map(({ attempt_no: number }) => html`
            <a class="button" aria-current=${number === attempt ? "true" : null}
              href=${link("tasks", task.id, number === task.attempt_count ? "activity" : `log-${number}`)}>Attempt ${number}</a>`)}
        </nav>`}
      ${pages[0]?.start > 0 && html`<${Button} icon="arrow-up" onClick=${loadEarlier}>Show earlier lines<//>`}
      <div>${pages.map((page) => html`<${Page} key=${page.start} text=${page.text} />`)}</div>
    </div>
    ${!following && html`<div class="latest"><${Button} icon="arrow-down" onClick=${follow}>Latest<//></div>`}`;
}

/** Lines of one kind that follow each other share an element. */
function runs(text) {
  const found = [];
  for (const line of text ? text.replace(/\n$/, "").split("\n") : []) {
    const kind = KINDS.find(([, pattern]) => pattern.test(line))?.[0] ?? "said";
    if (found.at(-1)?.kind === kind && kind !== "step") found.at(-1).lines.push(line);
    else found.push({ kind, lines: [line] });
  }
  return found;
}

const Page = ({ text }) =>
  useMemo(() => runs(text).map(({ kind, lines }) =>
    kind === "step"
      ? html`<div class="step"><b>${lines[0].slice(12)}</b><time>${lines[0].slice(3, 11)}</time></div>`
      : html`<div class=${kind}>${lines.join("\n")}${"\n"}</div>`), [text]);
