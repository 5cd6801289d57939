#!/usr/bin/env bash
# Install a Node that is new enough for OpenClaw and the ACP adapters into $TEST_TOOLS/node/bin.
# Safe to repeat, and to run twice at once.
set -euo pipefail

NODE=24.16.0
tools=${TEST_TOOLS:-$HOME/.cache/openclaw-delivery-tests}
folder=$tools/node

mkdir -p "$tools"
exec 9>"$folder.lock"
python3 -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX)' # held until this script ends; macOS has no flock(1)

# The stamp is written last, so an install that was cut short is done again.
[ "$(cat "$folder/.installed" 2>/dev/null)" != "$NODE" ] || exit 0
if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
  echo "$0: the tests take Node from conda-forge, and none of micromamba, mamba and conda is on PATH. Install one." >&2
  exit 1
fi
rm -rf "$folder"
"$installer" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "nodejs=$NODE"
echo "$NODE" >"$folder/.installed"
