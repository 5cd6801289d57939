"""Cron entries, in a stand-in for `crontab` that keeps its table in a file of the test's."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from delivery.core.pulls import CheckState
from delivery.operations import schedule
from delivery.workspace import crontab
from tests.support.forges.fixtures import on
from tests.support.user import COMMAND

_CRONTAB = """#!/bin/sh
cd "${0%/*}"
[ ! -e broken ] || { echo "crontabs/me: fopen: Permission denied" >&2; exit 1; }
case $1 in
  -l) cat table 2>/dev/null || { echo "no crontab for me" >&2; exit 1; } ;;
  -) cat > table ;;
  *) exit 2 ;;
esac
"""


@pytest.fixture
def table(newcomer):
    folder = newcomer.folder / "cron"
    newcomer.write({"crontab": _CRONTAB}, folder)
    (folder / "crontab").chmod(0o755)
    newcomer.env["PATH"] = f"{folder}:{newcomer.env['PATH']}"
    return folder / "table"


def as_cron_does(command):
    """Cron ends the command at a bare %, and takes the backslash off an escaped % or backslash."""
    command = re.sub(r"\\([%\\])|\\.|(%.*)", lambda found: "" if found[2] else found[1] or found[0], command)
    return subprocess.run(["env", "-i", "/bin/sh", "-c", command], cwd="/", capture_output=True, text=True)


def fire(table, name):
    (line,) = (line for line in table.read_text().splitlines() if f" {name} " in line)
    done = as_cron_does(line.split(" ", 5)[5])
    assert done.stdout + done.stderr == "", "cron would mail this"
    return done.returncode


@pytest.mark.parametrize("word", ["50% ö", r"a\%b", "a\\\\", "it's $HOME `x` #1", "%%"])
def test_a_word_reaches_the_command_as_it_is(word):
    assert as_cron_does(rf"printf \%s {crontab.quote(word)}").stdout == word


@pytest.mark.slow
def test_each_repository_changes_its_own_entries_and_no_others(user, table):
    other = user.folder / "100% öther"
    user.git("init", "-q", other)
    mine = user.json("schedule", "--install")["entries"]
    theirs = b"MAILTO=me\n\n# caf\xe9\n0 5 * * * delivery monitor --repo /elsewhere\n"
    table.write_bytes(table.read_bytes() + theirs)
    user.run("schedule", "--install", "--repo", other)
    before = table.read_bytes()
    user.run("schedule", "--install", "--every", "7")
    assert table.read_bytes() == before.replace(b"*/2", b"*/7", 1)

    other.rename(other.with_name("moved"))
    assert len(user.json("schedule", "--remove", "--repo", other)["entries"]) == 2
    assert user.json("schedule", "--remove")["entries"][1] == mine[1]
    assert table.read_bytes() == theirs


def test_a_crontab_that_is_missing_or_unreadable_is_said_so_and_left_alone(user, table):
    without = {"PATH": user.path_with_only("git")}
    assert len(user.run("schedule", env=without).stdout.splitlines()) == 2
    assert re.search("not installed.* cron", user.refused("schedule", "--install", env=without))
    user.write({"broken": "", "table": "theirs\n"}, table.parent)
    assert "can't be read: crontabs/me: fopen: Permission denied" in user.refused("schedule", "--install")
    assert table.read_text() == "theirs\n"


def test_the_entries_follow_the_link_that_the_installer_moves(user, monkeypatch):
    data = user.folder / "data"
    (data / "env.first").mkdir(parents=True)
    (data / "env.first/bin").symlink_to(COMMAND.parent)
    (data / "current").symlink_to("env.first")
    monkeypatch.setattr(sys, "prefix", str(data / "env.first"))
    assert all(f"{data}/current/bin/delivery'" in line for line in schedule.entries(user.repo, 2))


@pytest.mark.slow
@on("github")
def test_the_installed_lines_retry_push_and_clean_up_in_a_bare_environment(newcomer, repository, table):
    user = newcomer
    user.repo = user.repo.rename(user.folder / "100% my repö")
    user.join(repository)
    user.agent('echo "$LAUNCH" > work.txt')
    user.run("schedule", "--install")
    assert not any(token in table.read_text() for token in repository.tokens.values())
    user.spawn()
    red = user.until("pr_created")["head_commit"]
    repository.set_check(red, "test", CheckState.FAILED, "boom")
    assert fire(table, "monitor") == 0
    task = user.until("pr_created", attempt_count=2)
    assert repository.tip("swarm/t") == task["head_commit"] != red

    log = user.repo / ".openclaw/cron.log"
    assert log.read_text().endswith("Z t: pr_created -> running\n")
    log.write_text("old\n" * 200_000)
    user.run("kill", "t")
    assert fire(table, "cleanup") == 0
    assert not Path(task["worktree_path"]).exists()
    user.configure(max_attempts="many")
    assert fire(table, "monitor") == 1
    assert re.fullmatch(r"(\S+ t: remove .*\n)+\S+ error: .*max_attempts.*\n", log.read_text())
