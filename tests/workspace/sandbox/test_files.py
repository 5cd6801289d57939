"""What can be read and written from inside."""

from pathlib import Path

import pytest

from delivery.core.errors import DeliveryError
from tests.workspace.sandbox.machine import SECRET, Machine, link, put

SECRETS = (
    *(".ssh/id_ed25519", ".netrc", ".git-credentials", ".cargo/credentials.toml", ".aws/credentials"),
    *(".config/gh/hosts.yml", ".config/glab-cli/config.yml", ".config/tea/config.yml"),
    *(".openclaw/delivery.conf", "project/.openclaw/swarm.db", "project/.env", "project/.git/config"),
)


def test_writes_reach_only_the_worktree_the_cache_and_opened_folders(machine: Machine) -> None:
    opened, readable = put(machine.root / "scratch/old").parent, put(machine.root / "docs/page").parent
    allowed = (machine.workdir, machine.cache, opened)
    others = (machine.home, machine.checkout, machine.attempts, machine.root, readable, machine.private)
    script = 'for folder; do mkdir -p "$folder" && touch "$folder/written" || true; done'
    machine.sh(script, *allowed, *others, write=(opened,), read=(readable,))
    assert [folder for folder in (*allowed, *others) if (folder / "written").exists()] == list(allowed)


def test_a_read_only_workdir_is_shut_even_where_it_was_opened_for_writing(machine: Machine) -> None:
    source, pointer = put(machine.workdir / "build/source", "source"), put(machine.workdir / ".git", "real")
    script = "touch new build/new; rm build/source; mv $PWD $PWD.2; touch ../beside; cat build/source .git"
    done = machine.run(
        *("sh", "-c", script.replace("$PWD", '"$PWD"')),
        read_only=True,
        write=(machine.attempts, machine.workdir, source.parent),
        replaced={pointer: put(machine.root / "pointer", "private")},
    )
    assert done.stdout == "sourceprivate"
    assert sorted(path.name for path in machine.workdir.rglob("*")) == [".git", "build", "source"]
    assert (machine.attempts / "beside").exists()


def test_the_system_and_the_kernels_settings_are_read_only(machine: Machine) -> None:
    paths = ("/", "/usr/bin", "/etc", "/sys/kernel", "/proc/sys/kernel/core_pattern", "/proc/sysrq-trigger")
    assert machine.sh('for path; do test ! -w "$path" || echo "$path"; done', *paths, "/tmp") == "/tmp"


def test_the_users_secrets_and_other_files_cannot_be_read(machine: Machine) -> None:
    files = [put(machine.home / name) for name in (*SECRETS, "diary", "code-worktrees/task 2/file")]
    assert machine.read(*files, put(machine.workdir / "file", "mine")) == "mine"


@pytest.mark.parametrize("folder", ["home", "root"])
def test_secrets_stay_shut_when_a_folder_above_them_is_opened(machine: Machine, folder: str) -> None:
    files = [put(machine.home / name) for name in SECRETS]
    plain = put(getattr(machine, folder) / "notes/plain", "plain")
    assert machine.read(*files, plain, read=(getattr(machine, folder),)) == "plain"


def test_read_opens_just_that_and_not_for_writing(machine: Machine) -> None:
    hosts, key = put(machine.home / ".ssh/known_hosts", "hosts"), put(machine.home / ".ssh/id_rsa")
    assert machine.read(hosts, key, read=(hosts,)) == "hosts"
    assert machine.run("sh", "-c", 'echo x >> "$0"', hosts, read=(hosts,)).returncode != 0
    assert hosts.read_text() == "hosts"


def test_a_checkout_under_a_readable_folder_shows_only_the_parts_named(machine: Machine) -> None:
    checkout = machine.root / "opt/app"
    secrets = [put(checkout / name) for name in (".env", ".git/config", ".openclaw/env")]
    blob = put(checkout / ".git/objects/blob", "blob")
    seen = machine.read(*secrets, blob, read=(checkout.parent, blob.parent), hidden=(checkout / ".openclaw",))
    assert seen == "blob"


def test_a_hidden_path_stays_hidden_even_when_it_is_opened(machine: Machine) -> None:
    database = put(machine.checkout / ".openclaw/swarm.db")
    source = put(machine.checkout / "source", "source")
    assert machine.read(database, source, read=(machine.checkout, database.parent)) == "source"


def test_home_and_temp_files_last_for_the_attempt_and_no_longer(machine: Machine) -> None:
    machine.sh('echo a > ~/kept; echo b > "$TMPDIR/kept"; echo c > /var/tmp/kept; echo d > "$PIP_CACHE_DIR"')
    script = 'cat ~/kept /tmp/kept /var/tmp/kept "$PIP_CACHE_DIR" || true'
    assert machine.sh(script).split() == ["a", "b", "c", "d"]
    assert machine.sh(script, private=machine.attempts / "other") == "d"


@pytest.mark.parametrize(
    "change",
    ["echo x > $f", "rm $f", "mv $f moved", "echo x > new && mv new $f", "mv libs/sub libs/s", "mv libs l"],
)
def test_a_frozen_file_cannot_be_changed_moved_or_removed(machine: Machine, change: str) -> None:
    pointer = put(machine.workdir / "libs/sub/.git", "pointer")
    script = f"f=libs/sub/.git; touch libs/sub/beside; if {change}; then echo changed; fi"
    assert machine.sh(script, frozen=(pointer,)) == ""
    assert pointer.read_text() == "pointer"
    assert pointer.with_name("beside").exists()


def test_a_replaced_file_shows_its_stand_in_and_both_stay_unchanged(machine: Machine) -> None:
    pointer, stand_in = put(machine.workdir / ".git", "real"), put(machine.attempts / "pointer", "private")
    script = "echo x > .git || rm .git || cat .git"
    assert machine.sh(script, replaced={pointer: stand_in}) == "private"
    assert (pointer.read_text(), stand_in.read_text()) == ("real", "private")


def test_a_link_where_a_frozen_file_belongs_is_refused(machine: Machine) -> None:
    pointer = link(machine.workdir / "sub/.git", put(machine.home / ".ssh/id_rsa"))
    with pytest.raises(DeliveryError, match="symbolic link"):
        machine.run("true", frozen=(pointer,))


def test_a_link_in_the_worktree_does_not_redirect_an_opened_path(machine: Machine) -> None:
    key = put(machine.home / "private/key")
    planted = link(machine.workdir / "build", key.parent)
    assert machine.read(planted / "key", key, write=(planted,), read=(planted / "key",)) == ""


def test_links_left_in_the_private_home_and_cache_do_not_lead_our_writes_outside(machine: Machine) -> None:
    victim = put(machine.root / "victim/file", "untouched").parent
    machine.sh("true")
    for name in (".config", ".cargo", "tools"):
        if (home := machine.private / "home" / name).exists():
            home.rename(home.with_name(f"{name}-old"))
        link(home, victim)
    (machine.private / "home/.gitconfig").unlink()
    link(machine.private / "home/.gitconfig", victim / "file")
    (machine.cache / "cargo").rename(machine.cache / "old")
    link(machine.cache / "cargo", victim)
    put(machine.home / ".config/pip/pip.conf", "pip")
    tool = put(machine.home / "tools/deep/file", "tool")
    assert machine.read(machine.home / ".config/pip/pip.conf", tool, read=(tool,)) == "piptool"
    assert {path.name: path.read_text() for path in victim.iterdir()} == {"file": "untouched"}


def test_a_sandbox_that_locks_its_own_folders_does_not_stop_the_next(machine: Machine) -> None:
    put(machine.home / ".config/pip/pip.conf", "pip")
    machine.sh("rm ~/.gitconfig; mkdir ~/.gitconfig; chmod 0 ~/.config ~/.cargo ~ /tmp")
    assert machine.sh("cat ~/.config/pip/pip.conf") == "pip"


def test_a_home_and_worktree_reached_through_links_keep_their_names(machine: Machine) -> None:
    home = link(machine.root / "alias", machine.home)
    machine.env["HOME"] = str(home)
    workdir = home / machine.workdir.relative_to(machine.home)
    put(machine.home / ".netrc")
    said = machine.sh('touch ~/file made; cat ~/.netrc || echo "$HOME:$PWD"', workdir=workdir)
    assert said == f"{home}:{workdir}"
    assert (machine.workdir / "made").exists()


def test_a_user_with_no_home_gets_one(machine: Machine) -> None:
    machine.env["HOME"] = "/"
    assert Path(machine.sh('touch ~/file; echo "$HOME"')).name


def test_a_word_in_the_command_opens_nothing(machine: Machine) -> None:
    assert SECRET not in machine.run("cat", put(machine.home / "diary")).stdout
