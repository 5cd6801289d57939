// The token is kept as a key that can sign but can't be read back, and is never sent. guard.py says why.
const bytes = (text) => new TextEncoder().encode(text);
const done = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
let key;

async function shelf() {
  const opening = indexedDB.open("delivery");
  opening.onupgradeneeded = () => opening.result.createObjectStore("keys");
  return (await done(opening)).transaction("keys", "readwrite").objectStore("keys");
}

export async function keep(token) {
  key = await crypto.subtle.importKey("raw", bytes(token), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  // Where the browser stores nothing, it lasts until a reload.
  await shelf().then((store) => done(store.put(key, "token"))).catch(() => {});
}

/** What the server's present run accepts, or null with no token. */
export async function derive() {
  key ??= await shelf().then((store) => done(store.get("token"))).catch(() => null);
  if (!key) return null;
  const run = (await fetch("/", { method: "HEAD", cache: "no-store" })).headers.get("X-Console-Run");
  const signature = await crypto.subtle.sign("HMAC", key, bytes(`${location.host} ${run}`));
  return Array.from(new Uint8Array(signature), (byte) => byte.toString(16).padStart(2, "0")).join("");
}
