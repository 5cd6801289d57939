#!/usr/bin/env bash
# Install the Temporal server into $TEST_TOOLS. Safe to repeat: the stamp is written last.
set -euo pipefail

TEMPORAL=1.7.0
folder=${TEST_TOOLS:-$HOME/.cache/openclaw-delivery-tests}/temporal

[ "$(cat "$folder/.installed" 2>/dev/null)" = "$TEMPORAL" ] && exit 0
if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
  echo "$0: the tests take Temporal from conda-forge, and none of micromamba, mamba and conda is on PATH." >&2
  exit 1
fi
rm -rf "$folder"
"$installer" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "temporalio-cli=$TEMPORAL"
echo "$TEMPORAL" >"$folder/.installed"
