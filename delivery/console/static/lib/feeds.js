// Following feeds. All share one stream, since a browser allows a host only six connections.
import { Locked, forgetCredential, post } from "./api.js";
import { route } from "./route.js";
import { shared, useLayoutEffect, useState } from "./ui.js";

export const connection = shared("connecting"); // or live, lost or locked
const HIDDEN_PAUSE = 15_000;
const followed = new Map();
let stream, timer;

export function reconnect(delay = 0) {
  stream?.abort();
  clearTimeout(timer);
  timer = setTimeout(listen, delay);
}

async function listen() {
  const { signal } = (stream = new AbortController());
  const feeds = Object.fromEntries([...followed].map(([name, feed]) => [name, feed.args()]));
  const unheard = new Set(followed.keys());
  try {
    const reader = (await post("stream", { feeds }, signal)).body.pipeThrough(new TextDecoderStream()).getReader();
    connection.set("live");
    for (let rest = "", piece; !(piece = await reader.read()).done && !signal.aborted; ) {
      const lines = piece.value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop();
      for (const line of lines.filter((each) => each.startsWith("data: "))) {
        const message = JSON.parse(line.slice(6));
        followed.get(message.feed)?.take(message);
        unheard.delete(message.feed);
      }
      // A tab in the background only looks now and then, and leaves the connection to the others.
      if (document.hidden && !unheard.size) return reconnect(HIDDEN_PAUSE);
    }
  } catch (error) {
    if (error instanceof Locked) return connection.set("locked");
  }
  if (signal.aborted) return;
  forgetCredential();
  connection.set("lost");
  reconnect(1000);
}

document.addEventListener("visibilitychange", () => reconnect());

/**
 * A feed's latest `{data, error}`; with `args` null, nothing. `fold` adds news to what came before, and
 * `resume` gives the arguments with which a new stream goes on from that.
 */
export function useFeed(name, args = {}, fold = (_, news) => news, resume = () => ({})) {
  const key = JSON.stringify([route.get().project, args]);
  const [state, setState] = useState({});
  useLayoutEffect(() => {
    if (!args) return;
    let data;
    const feed = {
      args: () => ({ ...args, ...(data && resume(data)) }),
      take(message) {
        if (!message.error) data = fold(data, message.data);
        setState({ key, data, error: message.error });
      },
    };
    followed.set(name, feed);
    reconnect();
    return () => {
      if (followed.get(name) === feed) followed.delete(name);
      reconnect();
    };
  }, [key]);
  return state.key === key ? state : {};
}
