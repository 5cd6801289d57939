#!/usr/bin/env bash
# Installs axe-core in $TEST_TOOLS/console.
set -euo pipefail

PACKAGE=axe-core@4.14.1
folder="${TEST_TOOLS:-$HOME/.cache/openclaw-delivery-tests}/console"

[ "$(cat "$folder/installed" 2>/dev/null)" = "$PACKAGE" ] && exit 0
mkdir -p "$folder"
npm install --prefix "$folder" --save-exact --no-fund --no-audit --ignore-scripts --loglevel=error "$PACKAGE"
echo "$PACKAGE" >"$folder/installed"
