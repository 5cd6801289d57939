// Calling an operation.
import { derive } from "./key.js";
import { route } from "./route.js";
import { useEffect, useState } from "./ui.js";

export class Locked extends Error {}
export const SILENT = "The console does not answer. Start `delivery console` again.";
let credential;

export const forgetCredential = () => void (credential = null);

export async function post(name, body, signal, again = true) {
  let reply;
  try {
    credential ??= await derive();
    reply = credential && await fetch(`/api/${name}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${credential}`, "Content-Type": "application/json" },
      body: JSON.stringify({ project: route.get().project, ...body }),
      signal,
    });
  } catch {
    throw new Error(SILENT);
  }
  if (reply?.ok) return reply;
  if (reply && reply.status !== 401) throw new Error((await reply.json()).error);
  forgetCredential();
  if (reply && again) return post(name, body, signal, false); // the server has restarted
  throw new Locked("Open the address that `delivery console` prints.");
}

export const call = async (name, args = {}) => (await post(name, { arguments: args })).json();

/** An operation's answer, asked for again when `args` or `version` change. The last one stays meanwhile. */
export function useCall(name, args = {}, version = null) {
  const [state, setState] = useState({});
  const [round, setRound] = useState(0);
  useEffect(() => {
    let current = true;
    if (args) {
      setState((last) => ({ ...last, busy: true }));
      call(name, args).then(
        (data) => current && setState({ data }),
        (error) => current && setState({ error: error.message }),
      );
    }
    return () => (current = false);
  }, [name, JSON.stringify(args), version, round]);
  return { ...state, reload: () => setRound((last) => last + 1) };
}
