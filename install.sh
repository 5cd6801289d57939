#!/usr/bin/env bash
# Installs or upgrades `delivery` from this checkout. Keep to bash 3.2, which is what macOS has.
set -euo pipefail

usage() {
  cat <<'TEXT'
Usage: ./install.sh [--yes] [--link-bin] [--demo] [--target DIR]

Installs the delivery command in ~/.local/share/openclaw-delivery, and its skills. Run it again to upgrade.

  -y, --yes     Install missing system packages (git, tmux, bubblewrap, Python) without asking.
  --link-bin    Link ~/.local/bin/delivery to the command.
  --demo        Run `delivery demo` too. It needs no account.
  --target DIR  Put the skills here. The default is ~/.openclaw/skills.
  -h, --help    Show this message.
TEXT
}

fail() { echo "error: $1" >&2 && exit "${2:-1}"; }
have() { command -v "$1" >/dev/null; }

git_is_recent() {
  [[ $(git --version 2>/dev/null) =~ ([0-9]+)\.([0-9]+) ]] && ((BASH_REMATCH[1] * 1000 + BASH_REMATCH[2] >= 2038))
}

find_python() {
  # Debian ships venv without the ensurepip that it needs.
  local probe='import ensurepip, sqlite3, ssl, sys, venv; sys.exit(sys.version_info < (3, 11))'
  for python in ${PYTHON:+"$PYTHON"} python3 python3.{14,13,12,11}; do
    "$python" -I -c "$probe" 2>/dev/null && return
  done
  return 1
}

find_missing() {
  missing=""
  git_is_recent || missing+=" git"
  have tmux || missing+=" tmux"
  [ "$(uname -s)" != Linux ] || have bwrap || missing+=" bubblewrap"
  find_python || missing+=" python"
}

install_system_packages() {
  local needs="delivery needs git 2.38 or newer, tmux, Python 3.11 or newer with venv, and bubblewrap on Linux."
  local manager sudo="" install package=python answer
  find_missing
  [ -n "$missing" ] || return 0
  for manager in apt-get dnf pacman zypper apk brew ""; do have "$manager" && break; done
  if [ "$manager" != brew ] && [ "$(id -u)" != 0 ] && have sudo; then sudo="sudo "; fi
  case $manager in
    apt-get) install="apt-get update -qq; ${sudo}env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq" package="python3 python3-venv" ;;
    dnf) install="dnf install -y" package=python3.12 ;;
    pacman) install="pacman -S --needed --noconfirm" ;;
    zypper) install="zypper --non-interactive install" package=python311 ;;
    apk) install="apk add" package=python3 ;;
    brew) install="brew install" ;;
    *) fail "Missing:$missing. $needs Install that, then run this again." ;;
  esac
  install="$sudo$install${missing/python/$package}"

  if [ "$manager" != brew ] && [ "$(id -u)" != 0 ] && [ -z "$sudo" ]; then
    fail "Missing:$missing, and there is no sudo. Run this as root, then start again: $install"
  elif [ -z "$consent" ]; then
    [ -t 0 ] || fail "Missing:$missing. Pass --yes, or first run: $install"
    read -r -p "Missing:$missing. Run \`$install\`? [y/N] " answer || true
    [[ $answer == [Yy]* ]] || fail "Nothing was installed. Install what is missing, then run this again."
  fi
  echo "Running: $install"
  eval "$install" || fail "$manager failed; see its message above. $needs"
  hash -r
  find_missing
  [ -z "$missing" ] || fail "Still missing or too old:$missing. $needs Put a newer one first on PATH."
}

# An upgrade would otherwise drop them. Each is known by one of its packages.
find_extras() {
  local each
  extras=""
  for each in cluster:temporalio desktop:pyautogui slack:slack_sdk whatsapp:neonize window:webview; do
    set -- "$data"/current/lib/python*/site-packages/"${each#*:}"
    [ ! -d "$1" ] || extras+="${extras:+,}${each%:*}"
  done
}

# Each install gets a new environment, so the one in use stays whole until this one is known to work.
build_environment() {
  find_extras
  echo "Installing delivery${extras:+ and its extras ($extras)} with $("$python" -V)..."
  fresh=$(mktemp -d "$data/env.XXXXXX")
  trap '[ "$data/current" -ef "$fresh" ] || rm -rf "$fresh"' EXIT
  "$python" -I -m venv "$fresh" &&
    (cd "$checkout" && PIP_USER=0 "$fresh/bin/python" -I -m pip install --quiet --disable-pip-version-check --compile ".${extras:+[$extras]}") &&
    "$fresh/bin/delivery" --help >/dev/null
}

# Prints what doctor objects to. Having no agent yet is only a note, and the exit status is 3 for the rest.
examine() {
  (cd / && "$fresh/bin/delivery" doctor --quick --format json 2>/dev/null || true) | "$fresh/bin/python" -I -c '
import json, sys
problems = {each["subject"]: each["text"] for each in json.load(sys.stdin) if each["level"] == "problem"}
for subject, text in problems.items():
    print("note:" if subject == "auto" else "error:", text)
sys.exit(3 if set(problems) - {"auto"} else 0)' 2>/dev/null
}

# Running tasks go on importing from the environment that started them.
remove_old_environments() {
  "$fresh/bin/python" -I - "$data" "$(readlink "$data/current")" "$previous" <<'PYTHON'
import os, pathlib, shutil, sys, psutil
running = " ".join(word for each in psutil.process_iter(["cmdline"]) for word in each.info["cmdline"] or ())
for folder in pathlib.Path(sys.argv[1]).glob("env.*"):
    if folder.name not in sys.argv[2:] and f"{os.sep}{folder.name}{os.sep}" not in running:
        shutil.rmtree(folder, ignore_errors=True)
PYTHON
}

set_aside() {
  [ -e "$1" ] || [ -L "$1" ] || return 0
  local backup
  while backup="$1.bak.$(date +%Y%m%d%H%M%S)" && { [ -e "$backup" ] || [ -L "$backup" ]; }; do sleep 1; done
  mv "$1" "$backup"
  echo "Kept the earlier $1 as $backup"
}

link_command() {
  if [ "$(readlink "$bin/delivery")" != "$command" ]; then
    set_aside "$bin/delivery"
    ln -s "$command" "$bin/delivery"
  fi
  echo "Command: $bin/delivery"
  if [[ :$PATH: != *:"$bin":* && :$PATH: != *:"$bin/":* ]]; then
    echo "note: $bin is not on PATH. Add this to your shell's profile: export PATH=\"\$HOME/.local/bin:\$PATH\""
  elif ! [ "$(command -v delivery)" -ef "$command" ]; then
    echo "note: $(command -v delivery) comes first on PATH, and hides this one."
  fi
}

consent="" link="" demo="" target="$HOME/.openclaw/skills"
while [ $# -gt 0 ]; do
  case $1 in
    -y | --yes) consent=yes ;;
    --link-bin) link=yes ;;
    --demo) demo=yes ;;
    --target=*) target=${1#*=} ;;
    --target) target=${2:-} && { [ $# -eq 1 ] || shift; } ;;
    -h | --help) usage && exit ;;
    *) fail "Unknown option: $1. See --help." 2 ;;
  esac
  [[ -n $target && $target != -* ]] || fail "--target needs a folder." 2
  shift
done

checkout=$(CDPATH="" cd -- "$(dirname -- "$0")" && pwd)
data="$HOME/.local/share/openclaw-delivery" bin="$HOME/.local/bin"
command="$data/current/bin/delivery"
[ -f "$checkout/delivery/__init__.py" ] || fail "install.sh must stay in its checkout. Clone the repository, and run it there."
unset PYTHONPATH PYTHONHOME # the new environment must work by itself

install_system_packages
mkdir -p "$data" "$target" ${link:+"$bin"}
previous=$(readlink "$data/current" || true)
unchanged=${previous:+ The earlier install is unchanged.}
build_environment || fail "delivery could not be installed; see the message above.$unchanged"

status=0 trouble=""
findings=$(examine) || status=$?
case $status in
  0) [ -z "$demo" ] || "$fresh/bin/delivery" demo || trouble="The demo failed; see above." ;;
  3) trouble="No task can run until that is mended." ;;
  *) fail "The new \`delivery doctor\` does not run.$unchanged" ;;
esac
# A first install stays even so, since `delivery doctor` helps with the mending.
if [ -n "$trouble" ] && [ -n "$previous" ]; then
  [ -z "$findings" ] || echo "$findings" >&2
  fail "$trouble$unchanged"
fi

ln -sfn "${fresh##*/}" "$data/current"
remove_old_environments
echo && echo "Installed $("$command" --version)"
"$command" install --skills-to="$target" || fail "The skills could not be installed. The command is: $command"
if [ -n "$link" ]; then link_command; else echo "Command: $command (--link-bin links it into ~/.local/bin)"; fi
[ -z "$findings" ] || echo "$findings" >&2
[ -z "$trouble" ] || fail "$trouble The command is installed; try \`delivery doctor\`, then \`delivery demo\`."
echo "To use it from a chat or another agent: delivery install openclaw (or claude, codex, opencode, gemini)"
