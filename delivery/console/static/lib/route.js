// The place is in the fragment, as #/project/view/name/part. `delivery console` gives #project=...&token=...
import { keep } from "./key.js";
import { shared } from "./ui.js";

export const route = shared({ project: "", view: "tasks" });

export const linkIn = (project, ...parts) => `#/${[project, ...parts].map(encodeURIComponent).join("/")}`;
export const link = (...parts) => linkIn(route.get().project, ...parts);
export const go = (...parts) => void (location.hash = link(...parts));

/** True if the address held a new token. */
export async function follow() {
  const given = new URLSearchParams(location.hash.startsWith("#/") ? "" : location.hash.slice(1));
  if (!location.hash.startsWith("#/")) {
    history.replaceState(null, "", linkIn(given.get("project") ?? localStorage.getItem("project") ?? "", "tasks"));
  }
  const token = given.get("token") || (given.get("ticket") && (await redeem(given.get("ticket"))));
  if (token) await keep(token);
  const [project, view, name, part] = location.hash.slice(2).split("/").map(decoded);
  if (project) localStorage.setItem("project", project);
  route.set({ project, view: view || "tasks", name, part });
  return Boolean(token);
}

async function redeem(ticket) {
  const reply = await fetch("/api/ticket", { method: "POST", headers: { Authorization: `Bearer ${ticket}` } });
  return reply.ok ? reply.json() : null;
}

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}
