#!/usr/bin/env bash
# Installs the ACP adapters for Claude Code and Codex in $TEST_TOOLS/acp. They need the newer Node.
set -euo pipefail

ADAPTERS=(@agentclientprotocol/claude-agent-acp@0.117.1 @agentclientprotocol/codex-acp@2.14.1)
TEST_TOOLS="${TEST_TOOLS:-$HOME/.cache/openclaw-delivery-tests}"
folder="$TEST_TOOLS/acp"

[ "$(cat "$folder/installed" 2>/dev/null)" = "${ADAPTERS[*]}" ] && exit 0
bash "$(dirname "$0")/../node/install.sh"
mkdir -p "$folder"
PATH="$TEST_TOOLS/node/bin:$PATH" npm install --prefix "$folder" --save-exact --no-fund --no-audit \
  --loglevel=error "${ADAPTERS[@]}"
echo "${ADAPTERS[*]}" >"$folder/installed"
