// Numbers and times as they are shown.
export const seconds = (when) => (typeof when === "string" ? Date.parse(when) / 1000 : when);
export const money = (dollars) => (dollars == null ? "" : `$${dollars.toFixed(2)}`);
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

export function duration(length) {
  const minutes = Math.floor(length / 60);
  const hours = Math.floor(minutes / 60);
  if (!minutes) return `${Math.floor(length)}s`;
  if (!hours) return `${minutes}m`;
  return hours < 24 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d ${hours % 24}h`;
}

const TIME = new Intl.DateTimeFormat([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat([], { month: "short", day: "numeric" });

export function clock(when) {
  const date = new Date(seconds(when) * 1000);
  if (!when || Number.isNaN(date.getTime())) return "";
  return date.toDateString() === new Date().toDateString() ? TIME.format(date) : `${DAY.format(date)}, ${TIME.format(date)}`;
}
