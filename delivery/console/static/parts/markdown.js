// Markdown as elements. Only marked's tokens are used, so HTML stays text, and an image is a link at most.
import { h, html, useMemo } from "../lib/ui.js";
import { lexer } from "../vendor/marked.js";
import { Icon, Outside } from "./basics.js";

const LONGEST = 100_000;
const ENTITIES = { amp: "&", lt: "<", gt: ">", quot: '"', nbsp: "\u00a0", "#39": "'" };

export const Markdown = ({ text }) => useMemo(() => html`<div class="markdown">${parsed(text)}</div>`, [text]);

function parsed(text) {
  try {
    if (text.length <= LONGEST) return all(lexer(text, { gfm: true, breaks: true }));
  } catch {
    // nested deeper than the stack
  }
  return html`<p class="lines">${text}</p>`;
}

const all = (tokens) => tokens.map(element);
const cells = (tag, row) => html`<tr>${row.map((cell) => h(tag, { class: cell.align }, all(cell.tokens)))}</tr>`;

function element(token) {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return h("p", null, all(token.tokens));
    case "heading":
      return h(`h${Math.min(token.depth + 2, 6)}`, null, all(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, all(token.tokens));
    case "br":
    case "hr":
      return h(token.type);
    case "code":
      return html`<pre class="block" tabindex="0">${token.text}</pre>`;
    case "codespan":
      return h("code", null, token.text);
    case "list":
      return h(token.ordered ? "ol" : "ul", { start: token.start || null }, token.items.map((item) => h("li", null, all(item.tokens))));
    case "checkbox":
      return html`<span role="img" aria-label=${token.checked ? "Done" : "To do"}><${Icon} name=${token.checked ? "circle-check" : "circle"} /> </span>`;
    case "table":
      return html`<table tabindex="0"><thead>${cells("th", token.header)}</thead><tbody>${token.rows.map((row) => cells("td", row))}</tbody></table>`;
    case "link":
      return html`<${Outside} href=${token.href}>${all(token.tokens)}<//>`;
    case "image":
      return html`<${Outside} href=${token.href}>[image: ${token.text || token.href}]<//>`;
    case "text":
      return token.tokens ? all(token.tokens) : token.text.replace(/&(amp|lt|gt|quot|nbsp|#39);/g, (_, name) => ENTITIES[name]);
    case "escape":
      return token.text;
    default:
      return h(token.block ? "p" : "span", { class: "lines" }, token.raw);
  }
}
