#!/usr/bin/env bash
# Installs language servers and Playwright's MCP server in $TEST_TOOLS/toolbox. They need the newer Node.
set -euo pipefail

PACKAGES=(pyright@1.1.414 typescript-language-server@6.1.0 typescript@5.9.3 @playwright/mcp@0.0.88)
TEST_TOOLS="${TEST_TOOLS:-$HOME/.cache/openclaw-delivery-tests}"
folder="$TEST_TOOLS/toolbox"

[ "$(cat "$folder/installed" 2>/dev/null)" = "${PACKAGES[*]}" ] && exit 0
bash "$(dirname "$0")/../node/install.sh"
mkdir -p "$folder"
PATH="$TEST_TOOLS/node/bin:$PATH" npm install --prefix "$folder" --save-exact --no-fund --no-audit \
  --ignore-scripts --loglevel=error "${PACKAGES[@]}"
echo "${PACKAGES[*]}" >"$folder/installed"
