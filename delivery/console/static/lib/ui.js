// Preact with tagged templates. Every value becomes a text node or an attribute, never markup.
import { useEffect, useLayoutEffect, useRef, useState } from "../vendor/hooks.js";
import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

export { useEffect, useErrorBoundary, useLayoutEffect, useMemo, useRef, useState } from "../vendor/hooks.js";
export { h, render } from "../vendor/preact.js";
export const html = htm.bind(h);

/** A value that any component can follow with `use`. */
export function shared(value) {
  const listeners = new Set();
  return {
    get: () => value,
    set(next) {
      if (next === value) return;
      value = next;
      for (const listener of listeners) listener({});
    },
    use() {
      const [, redraw] = useState();
      useLayoutEffect(() => (listeners.add(redraw), () => listeners.delete(redraw)), []);
      return value;
    },
  };
}

export const drafts = {
  get: (key) => JSON.parse(sessionStorage.getItem(key) ?? "null"),
  set(key, value) {
    try {
      sessionStorage.setItem(key, JSON.stringify(value));
    } catch {
      sessionStorage.removeItem(key); // too long to keep, and an older draft would mislead
    }
  },
};

/** State that outlives a reload. */
export function useDraft(key, first) {
  const [value, set] = useState(() => drafts.get(key) ?? first);
  return [value, (next) => (drafts.set(key, next), set(next))];
}

/** Keeps a scrolling element at its end, unless the reader has scrolled away from there. */
export function useFollowing() {
  const ref = useRef();
  const [following, setFollowing] = useState(true);
  useLayoutEffect(() => {
    if (following && ref.current) ref.current.scrollTop = ref.current.scrollHeight;
  });
  const onScroll = ({ currentTarget: box }) => setFollowing(box.scrollHeight - box.scrollTop - box.clientHeight < 40);
  return { props: { ref, onScroll, tabindex: 0 }, following, follow: () => setFollowing(true) };
}

/** The time, renewed as often as a duration that began at `since` would read differently. */
export function useNow(since) {
  const [, tick] = useState();
  useEffect(() => {
    if (since == null) return;
    const every = Date.now() / 1000 - since < 60 ? 1000 : 30_000;
    const timer = setTimeout(() => tick({}), every - (Date.now() % every)); // all together, in one frame
    return () => clearTimeout(timer);
  });
  return Date.now() / 1000;
}
