#!/usr/bin/env bash
# Rewrites delivery/console/static/vendor from npm. Run it after changing a version or the list of icons.
set -euo pipefail

PACKAGES=(preact@11.3.0 htm@3.1.1 marked@18.4.5 lucide-static@1.94.0)
ICONS=(
  arrow-down arrow-left arrow-up ban brain chart-no-axes-column check chevron-right circle circle-alert circle-check
  circle-dashed circle-dot circle-pause circle-x external-link file-diff folder-git-2 git-merge git-pull-request
  hand keyboard list-checks mail message-square octagon-x panel-right paperclip pencil play plus refresh-cw search
  square sun-moon terminal trash-2 users x
)
vendor="$(cd "$(dirname "$0")/../../.." && pwd)/delivery/console/static/vendor"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT

npm install --prefix "$work" --save-exact --no-fund --no-audit --ignore-scripts --loglevel=error "${PACKAGES[@]}"
cd "$work/node_modules"

# A bare module name would need an import map, which is an inline script.
copy() { sed -e '/^\/\/# sourceMappingURL/d' -e 's|from"preact"|from"./preact.js"|' "$1" >"$vendor/$2"; }
copy preact/dist/preact.mjs preact.js
copy preact/hooks/dist/hooks.mjs hooks.js
copy htm/dist/htm.mjs htm.js
copy marked/lib/marked.esm.js marked.js

node - "${ICONS[@]}" >"$vendor/icons.js" <<'JS'
const fs = require("node:fs");
const shapes = (name) =>
  [...fs.readFileSync(`lucide-static/icons/${name}.svg`, "utf8").matchAll(/<(?!svg)(\w+) ([^>]*)\/>/g)].map(
    ([, tag, rest]) => [tag, Object.fromEntries([...rest.matchAll(/([\w-]+)="([^"]*)"/g)].map((m) => m.slice(1)))],
  );
const lines = process.argv.slice(2).map((name) => `"${name}":${JSON.stringify(shapes(name))},`);
console.log(["// Lucide icons; see LICENSES.txt.", "export default {", ...lines, "};"].join("\n"));
JS

for package in "${PACKAGES[@]}"; do
  printf '==== %s ====\n\n%s\n\n' "$package" "$(cat "${package%@*}/LICENSE")"
done >"$vendor/LICENSES.txt"
