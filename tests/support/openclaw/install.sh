#!/usr/bin/env bash
# Install OpenClaw into $TEST_TOOLS/openclaw. It runs on the Node in $TEST_TOOLS/node/bin.
# Safe to repeat, and to run twice at once.
set -euo pipefail

OPENCLAW=2026.9.6
tools=${TEST_TOOLS:-$HOME/.cache/openclaw-delivery-tests}
folder=$tools/openclaw

bash "$(dirname "$0")/../node/install.sh"
exec 9>"$folder.lock"
python3 -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX)' # held until this script ends

[ "$(cat "$folder/.installed" 2>/dev/null)" != "$OPENCLAW" ] || exit 0
rm -rf "$folder"
mkdir -p "$folder"
PATH=$tools/node/bin:$PATH npm install --prefix "$folder" --loglevel=error --no-audit --no-fund --no-package-lock \
  "openclaw@$OPENCLAW"
echo "$OPENCLAW" >"$folder/.installed"
