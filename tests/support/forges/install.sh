#!/usr/bin/env bash
# Install what the forge tests need into $TEST_TOOLS: Gitea, and GitHub's published API descriptions.
# Safe to repeat: a tool already there at the pinned version is left alone.
set -euo pipefail

GITEA=1.25.5
GRAPHQL_SCHEMA=16.0.0
OPENAPI=24.0.0
tools=${TEST_TOOLS:-$HOME/.cache/openclaw-delivery-tests}

fail() {
  echo "$0: $*" >&2
  exit 1
}

# The stamp is written last, so an install that was cut short is done again.
installed() { [ "$(cat "$1/.installed" 2>/dev/null)" = "$2" ]; }

install_gitea() {
  local folder=$tools/gitea installer
  if installed "$folder" "$GITEA"; then return; fi
  installer=$(command -v micromamba || command -v mamba || command -v conda) ||
    fail "the tests take Gitea from conda-forge, and none of micromamba, mamba and conda is on PATH. Install one."
  rm -rf "$folder"
  "$installer" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "gitea=$GITEA"
  echo "$GITEA" >"$folder/.installed"
}

install_octokit() {
  local folder=$tools/octokit versions="$GRAPHQL_SCHEMA $OPENAPI"
  if installed "$folder" "$versions"; then return; fi
  command -v npm >/dev/null || fail "the tests take GitHub's API descriptions from npm, which is not on PATH. Install Node.js."
  rm -rf "$folder"
  mkdir -p "$folder"
  npm install --prefix "$folder" --silent --no-audit --no-fund --no-package-lock --ignore-scripts \
    "@octokit/graphql-schema@$GRAPHQL_SCHEMA" "@octokit/openapi@$OPENAPI"
  # The package describes every edition of GitHub, twice. The tests read one file.
  find "$folder/node_modules/@octokit/openapi/generated" -type f ! -name api.github.com.json -delete
  echo "$versions" >"$folder/.installed"
}

mkdir -p "$tools"
install_gitea
install_octokit
