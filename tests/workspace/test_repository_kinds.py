"""Repositories that are not laid out as `git init` has long done it, and the git of a macOS sandbox."""

import os
import subprocess
from pathlib import Path

import git as gitpython
import pytest

from delivery.workspace import checkout, saving
from delivery.workspace.git import Git
from delivery.workspace.worktree import Access, Worktree

KEPT = "refs/delivery/kept/t/1"


def open_worktree(user):
    git, head = Git(user.repo, user.env), user.git("rev-parse", "HEAD")
    access = Access(enabled=False, cache=str(user.folder / "cache"))
    place, repository = user.folder / "worktrees/t", user.repo / ".git"
    worktree = Worktree(str(place), str(repository), "swarm-attempt/t/1", KEPT, access, head, head)
    checkout.create(git, worktree, head)
    return git, worktree


def assert_a_stash_and_a_side_branch_are_kept(user):
    git, worktree = open_worktree(user)
    script = """set -e
    echo a > stashed.txt; git add .; git stash -q
    git switch -qc side; echo b > side.txt; git add .; git commit -qm 'On the side'; git switch -q -
    echo c > new.txt"""
    env = user.env | {"GIT_DIR": str(worktree.agent_git), "GIT_WORK_TREE": str(worktree.path)}
    subprocess.run(["sh", "-c", script], cwd=worktree.path, env=env, check=True)
    assert "new.txt" in user.files(saving.save_unfinished(git, worktree))
    kept = user.git("log", "--format=%s", KEPT)
    assert "WIP on" in kept
    assert "On the side" in kept


@pytest.mark.parametrize("lacking", ["blob:none", "tree:0"])
def test_nothing_is_lost_in_a_partial_clone(newcomer, lacking):
    newcomer.git("init", "--quiet", origin := newcomer.folder / "origin")
    newcomer.git("config", "uploadpack.allowFilter", "true", cwd=origin)
    for text in ("Old.", "New."):
        newcomer.commit({"README.md": text}, origin)
    newcomer.git("clone", "--quiet", f"--filter={lacking}", origin.as_uri(), newcomer.repo)
    assert_a_stash_and_a_side_branch_are_kept(newcomer)


@pytest.mark.skipif(gitpython.Git().version_info < (2, 45), reason="reftable came with git 2.45")
def test_nothing_is_lost_where_refs_are_in_a_table(newcomer):
    newcomer.git("init", "--quiet", "--ref-format=reftable")
    newcomer.commit({"README.md": "A project."})
    assert_a_stash_and_a_side_branch_are_kept(newcomer)


@pytest.mark.parametrize(("login", "config"), [("", {"config"}), ("me:secret@", set())])
def test_on_macos_git_may_read_all_that_it_needs_but_a_credential(user, monkeypatch, login, config):
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("Darwin", "", "", "", "")))
    user.git("remote", "add", "origin", f"https://{login}example.org/project")
    user.git("pack-refs", "--all")
    shared = {Path(path).name for path in open_worktree(user)[1].shared}
    assert shared & {"config", "packed-refs"} == {"packed-refs", *config}
