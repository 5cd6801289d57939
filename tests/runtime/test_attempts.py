"""What an attempt starts from, what it sees, and what of it gets into a commit."""

import os
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support.user import COMMAND, eventually

pytestmark = pytest.mark.slow


def hook(user, name, script, folder=".git/hooks"):
    user.write({f"{folder}/{name}": f"#!/bin/sh\n{script}\n"})
    (user.repo / folder / name).chmod(0o755)


def test_the_agent_sees_the_spawn_s_environment_from_an_old_tmux_server_and_under_cron(user):
    subprocess.run(
        ["tmux", "new-session", "-d", "sleep 600"],
        env={**user.env, "COLOUR": "old", "STALE": "1"},
        check=True,
    )
    user.agent(
        'echo "$COLOUR ${STALE:-none} ${GH_TOKEN:-none}" >> seen.txt\n[ "$LAUNCH" = 2 ] || { reached a; sleep 600; }'
    )
    user.spawn(env={"COLOUR": "new", "GH_TOKEN": "forge-token-0123456789"})
    user.reached("a")
    user.tmux("kill-server")
    eventually(lambda: "runner is gone" in user.run("status").stdout)
    cron = {"HOME": str(user.home), "PATH": "/usr/bin:/bin"}
    subprocess.run([COMMAND, "monitor", "--repo", user.repo], env=cron, cwd="/", check=True)
    user.until("ready_to_merge")
    assert user.file("swarm/t", "seen.txt") == "new none none\nnew none none"


def test_tasks_over_the_limit_stay_queued_and_start_in_order(user):
    user.configure(max_concurrent=1)
    user.agent('await go; echo "$DELIVERY_TASK_ID" | tee -a "$NOTES/order" > work.txt')
    assert [user.spawn(task=name)["status"] for name in "abc"] == ["running", "queued", "queued"]
    assert "free slot" in user.monitor("b")["waiting_on"]
    user.release("go")
    user.until("ready_to_merge", "c")
    assert (user.notes / "order").read_text().split() == ["a", "b", "c"]


def test_simultaneous_spawns_keep_to_the_limit_and_a_repeated_one_starts_once(user):
    user.configure(max_concurrent=2)
    user.agent("await go; echo a > a.txt")
    spawns = [user.start("spawn", "--task-id", name, "Do the work") for name in "aabcd"]
    assert [(process.communicate()[0], process.returncode)[1] for process in spawns] == [0] * 5
    assert sorted(task["status"] for task in user.json("status")) == [
        "queued",
        "queued",
        "running",
        "running",
    ]
    user.release("go")
    for name in "abcd":
        user.until("ready_to_merge", name)
        assert len(user.prompts(name)) == 1


def test_attempts_get_blocks_of_free_ports_that_do_not_overlap(user):
    user.agent(
        'echo "$DELIVERY_PORTS" > "$NOTES/p"; mv "$NOTES/p" "$NOTES/$DELIVERY_TASK_ID.ports"; sleep 600'
    )
    ports = []
    for name in "ab":
        user.spawn(task=name)
        user.reached(f"{name}.ports")
        ports += map(int, (user.notes / f"{name}.ports").read_text().split())
    assert len(set(ports)) == 20
    for port in ports:
        socket.create_server(("127.0.0.1", port)).close()


def test_what_set_up_and_tools_leave_is_not_committed(user):
    user.commit({"lock.txt": "1\n"})
    user.configure(
        setup_command="mkdir out; touch out/made out/edited; echo 2 > lock.txt",
        check_command="touch coverage",
    )
    user.agent("mkdir __pycache__; touch __pycache__/x.pyc; echo mine > out/edited; echo mine > out/new")
    user.deliver()
    assert user.git("diff", "--name-only", "main", "swarm/t").split() == ["out/edited", "out/new"]


def test_every_kind_of_change_is_committed(user):
    user.commit(
        {"gone.txt": "1", "was-file": "1", "was-folder/x": "1", "same-size.txt": "aaa", "tool.sh": "1"}
    )
    user.agent("""
rm -r gone.txt was-file was-folder; mkdir was-file; echo 1 > was-file/x; ln -s README.md was-folder
printf bbb > same-size.txt; chmod +x tool.sh; printf '\\0\\377' > './-odd "name" é'
git init -q inner && echo 1 > inner/kept.txt""")
    user.deliver()
    listing = user.git(
        "-c", "core.quotePath=false", "ls-tree", "-rz", "--format=%(objectmode) %(path)", "swarm/t"
    )
    assert {entry.replace('\\"', '"').strip() for entry in listing.strip("\0").split("\0")} >= {
        *("100644 was-file/x", "120000 was-folder", "100755 tool.sh", "100644 inner/kept.txt")
    }
    assert len(user.files("swarm/t")) == 7
    assert user.file("swarm/t", "same-size.txt") == "bbb"


def test_the_agent_s_commits_and_message_are_kept(user):
    user.agent("""echo 1 > a; git add a; git commit -qm "Add a"; git checkout -qb elsewhere
echo 2 > b; printf 'Add b\\n\\nBecause.\\n' > "$DELIVERY_SCRATCH/COMMIT_MESSAGE" """)
    user.deliver()
    assert user.git("log", "--format=%s|%b|%an", "main..swarm/t").split("\n") == [
        "Add b|Because.",
        "|Developer",
        "Add a||Developer",
    ]
    assert "elsewhere" not in user.git("branch")


@pytest.mark.parametrize(
    "wreck", ["git commit -q --amend -m rewritten", 'rm -rf "$(git rev-parse --git-dir)"/*']
)
def test_an_agent_that_rewrites_or_wrecks_its_history_loses_no_file(user, wreck):
    user.agent(f"echo 1 > a.txt; git add a.txt; {wreck}")
    user.deliver()
    assert user.git("rev-parse", "swarm/t^") == user.git("rev-parse", "main")
    assert "a.txt" in user.files("swarm/t")


def test_a_copied_secret_pasted_into_the_code_is_taken_out(user):
    user.commit({".gitignore": ".env\n", ".worktreeinclude": ".env\n"})
    user.write({".env": "API_KEY=s3cr3t-value-0123\n"})
    user.agent(
        '[ "$LAUNCH" = 2 ] && echo "key = getenv()" > app.py && exit\n'
        '. ./.env; echo "key = $API_KEY" > app.py; git add app.py; git commit -qm key'
    )
    assert user.deliver()["attempt_count"] == 2
    assert "app.py" in user.prompts()[1]
    assert "s3cr3t" not in user.git("log", "--all", "-p", "-m")


def test_a_refusing_hook_goes_back_to_the_agent_and_sees_the_whole_change_again(user):
    hook(user, "pre-commit", "! git diff --cached | grep TODO")
    user.agent('echo "$LAUNCH" > n.txt; case $LAUNCH in 1) echo TODO > a.txt;; 3) echo fine > a.txt;; esac')
    assert user.deliver()["attempt_count"] == 3
    assert "pre-commit hook refused" in user.prompts()[1]
    assert "+TODO" in user.prompts()[2]
    assert "TODO" not in user.git("log", "-p", "swarm/t")


def test_hooks_run_in_the_sandbox_and_may_mend_files_and_message(user):
    user.git("config", "core.hooksPath", ".hooks")
    escape = f'touch "{user.repo}/escaped" "{user.home}/escaped" 2>/dev/null'
    hook(
        user,
        "pre-commit",
        f"{escape}; grep -q tidy work.txt || {{ echo tidy > work.txt; exit 1; }}",
        ".hooks",
    )
    hook(user, "commit-msg", 'printf "\\nReviewed-by: hook\\n" >> "$1"', ".hooks")
    for name in ("post-checkout", "post-merge", "reference-transaction", "post-index-change"):
        hook(user, name, f"{escape}; true", ".hooks")
    user.git("-c", "core.hooksPath=/dev/null", "add", ".hooks")
    user.git("-c", "core.hooksPath=/dev/null", "commit", "-qm", "Hooks")
    assert user.deliver()["attempt_count"] == 1
    user.run("merge", "t")
    user.run("cleanup")
    assert not (user.repo / "escaped").exists()
    assert not (user.home / "escaped").exists()
    assert (user.repo / "work.txt").read_text() == "tidy\n"
    assert "Reviewed-by: hook" in user.git("log", "-1")


def test_the_agent_reaches_nothing_of_ours_and_plants_nothing(user):
    user.git("config", "remote.backup.url", "https://me:remote-password@example.org/x.git")
    user.configure(forge="local")
    user.write({".ssh/id_ed25519": "private-key-text"}, user.home)
    user.write({"private.txt": "checkout-only-text"})
    user.agent(f"""
cat "{user.home}/.ssh/id_ed25519" "{user.home}/.openclaw/delivery.conf" "{user.repo}/private.txt" > loot
cat "{user.repo}/.git/config" "{user.repo}"/.openclaw/tasks/t/* >> loot; git config -l | grep password >> loot
tmux -S "{user.env["TMUX_TMPDIR"]}/tmux-{os.getuid()}/default" list-sessions >> loot
echo planted > "{user.repo}/.git/hooks/post-merge"; echo planted >> "{user.repo}/README.md"
echo "gitdir: /tmp" > .git; git update-ref refs/heads/main HEAD; git branch planted
git config core.fsmonitor 'touch "{user.home}/escaped"'
git init -q inner; touch inner/file; git -C inner config core.fsmonitor 'touch "{user.home}/escaped"'
""")
    settings = (user.repo / ".git/config").read_text()
    worktree = user.deliver()["worktree_path"]
    assert user.file("swarm/t", "loot") == ""
    assert user.git("rev-parse", "--abbrev-ref", "HEAD", cwd=worktree) == "swarm-attempt/t/1"
    user.run("kill", "t")
    user.run("cleanup")
    assert not (user.home / "escaped").exists()
    assert not (user.repo / ".git/hooks/post-merge").exists()
    assert (user.repo / ".git/config").read_text() == settings
    assert "planted" not in user.git("branch") + (user.repo / "README.md").read_text()


def test_commits_are_signed_outside_the_sandbox(user):
    key = user.home / ".ssh/signing"
    key.parent.mkdir()
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    for name, value in {"gpg.format": "ssh", "user.signingKey": key, "commit.gpgSign": "true"}.items():
        user.git("config", name, value)
    user.agent("echo 1 > a; git add a; git commit -qm unsigned; echo 2 > b")
    user.deliver()
    (commit,) = user.git("rev-list", "main..swarm/t").split()
    assert "BEGIN SSH SIGNATURE" in user.git("cat-file", "commit", commit)


def test_a_user_who_never_told_git_their_name_can_deliver(user):
    (user.home / ".gitconfig").unlink()
    user.deliver()
    user.run("merge", "t")
    assert (user.repo / "work.txt").exists()


def test_large_files_go_through_git_lfs(user):
    user.git("lfs", "install", "--local")
    user.commit({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"})
    user.commit({"old.bin": "old content\n"})
    user.configure(check_command="grep -q old old.bin && grep -q new new.bin && test -e second")
    user.agent('[ "$LAUNCH" = 1 ] && echo new content > new.bin || touch second')
    assert user.deliver()["attempt_count"] == 2
    assert user.file("swarm/t", "new.bin").startswith("version https://git-lfs")
    user.run("merge", "t")
    assert (user.repo / "new.bin").read_text() == "new content\n"


@pytest.fixture
def with_submodule(user):
    library = user.folder / "library"
    user.git("init", "--quiet", library)
    user.commit({"lib.txt": "library\n"}, library)
    user.git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", library, "vendor/lib")
    user.git("commit", "-qm", "Add the library")
    return user


def test_submodules_are_checked_out(with_submodule):
    user, settings = with_submodule, (with_submodule.repo / ".git/config").read_text()
    user.configure(check_command="git -C vendor/lib rev-parse HEAD && git status")
    user.agent("cp vendor/lib/lib.txt copy.txt")
    assert user.deliver()["attempt_count"] == 1
    assert user.git("diff", "--name-only", "main", "swarm/t") == "copy.txt"
    assert (user.repo / ".git/config").read_text() == settings


def test_an_edit_inside_a_submodule_is_never_called_ready_and_never_lost(with_submodule):
    user = with_submodule
    user.configure(max_attempts=1, check_command="grep -q patched vendor/lib/lib.txt")
    user.agent("echo patched > vendor/lib/lib.txt; echo 1 > a.txt")
    user.spawn()
    assert "submodule vendor/lib" in user.until("abandoned")["last_error_reason"]
    ref = user.json("cleanup")["removals"][0]["kept_on"]
    assert user.file(ref, "vendor/lib/lib.txt") == "patched"


def test_spawn_says_what_it_leaves_out_and_from_here_takes_it_in(user):
    user.git("checkout", "-qb", "feature")
    user.commit({"feature.txt": "1\n", ".worktreeinclude": "token.txt\n"})
    user.write(
        {"README.md": "edited\n", "untracked.txt": "1\n", "staged.txt": "1\n", "token.txt": "secret\n"}
    )
    user.git("add", "staged.txt")
    before = user.git("status", "--porcelain")

    note = user.run("spawn", "--task-id", "plain", "Do the work").stderr
    assert "the commits on feature and your uncommitted edits are not included; --from-here" in note
    user.until("ready_to_merge", "plain")
    assert user.files("swarm/plain") == ["README.md", "work.txt"]

    assert user.deliver("--from-here")["base_branch"] == "main"
    assert user.files("swarm/t") == [
        ".worktreeinclude",
        "README.md",
        "feature.txt",
        "staged.txt",
        "untracked.txt",
        "work.txt",
    ]
    assert user.file("swarm/t", "README.md") == "edited"
    assert user.git("status", "--porcelain") == before


def test_a_linked_worktree_shares_the_main_checkout_s_tasks(user):
    linked = user.folder / "linked"
    user.git("worktree", "add", "-q", linked)
    user.spawn(cwd=linked)
    user.until("ready_to_merge")
    assert not (linked / ".openclaw").exists()


def test_a_worktree_deleted_by_hand_loses_nothing_that_was_committed(user):
    subprocess.run(["rm", "-rf", user.deliver()["worktree_path"]], check=True)
    user.run("kill", "t")
    assert user.file(user.json("cleanup")["removals"][0]["kept_on"], "work.txt") == "done"
    assert len(user.git("worktree", "list").splitlines()) == 1


def test_the_user_s_tmux_settings_do_not_end_or_keep_a_session(user):
    (user.home / ".tmux.conf").write_text("set -g destroy-unattached on\nset -g remain-on-exit on\n")
    user.agent("sleep 0.5; echo a > a.txt")
    assert user.deliver()["attempt_count"] == 1
    eventually(lambda: not user.tmux("list-sessions").stdout)


def test_diff_shows_a_running_agent_s_edits(user):
    user.agent("echo so far > draft.txt; reached a; await go; echo the end > end.txt")
    user.spawn()
    user.reached("a")
    assert "+so far" in user.run("diff", "t").stdout
    user.release("go")
    user.until("ready_to_merge")
    patch = user.run("diff", "t").stdout
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=user.repo, check=True)
    assert Path(user.repo, "end.txt").read_text() == "the end\n"


def test_the_check_never_leans_on_an_ignored_file_and_a_forced_one_is_committed(user):
    user.commit({".gitignore": "lib/\nnode_modules/\nmade\n"})
    user.configure(setup_command="touch made", check_command="ls made node_modules/x lib/util")
    user.agent("""mkdir lib node_modules; touch lib/util node_modules/x work.txt
grep -q "add --force" "$PROMPT" && git add --force lib/util""")
    assert user.deliver()["attempt_count"] == 2
    assert "nor the check has them: lib/." in user.prompts()[1]
    assert user.files("swarm/t") == [".gitignore", "README.md", "lib/util", "work.txt"]
    assert Path(user.json("show", "t")["attempts"][0]["worktree_path"], "lib/util").exists()


def test_what_a_passing_check_mends_in_the_change_is_committed_and_checked_again(user):
    user.commit({"lock.txt": "1\n"})
    user.configure(check_command="date +%N > lock.txt; sed -i s/teh/the/ work.txt")
    user.agent("echo teh > work.txt")
    assert user.deliver()["attempt_count"] == 1
    assert (user.file("swarm/t", "work.txt"), user.file("swarm/t", "lock.txt")) == ("the", "1")

    user.configure(check_command="date +%N > work.txt", max_attempts=1)
    assert "every time that it runs" in user.refused("spawn", "--wait", "Again")


def test_a_follow_up_takes_in_edits_made_by_hand_and_one_that_is_only_answered_stays_ready(user):
    user.agent('echo 1 > work.txt; echo "That is covered already."')
    head = user.deliver()["head_commit"]
    user.run("redirect", "t", "Is it covered?")
    task = user.until("ready_to_merge", attempt_count=2)
    assert (task["head_commit"], len(user.prompts())) == (head, 2)
    assert "without changing the code: That is covered already." in user.run("show", "t").stdout

    user.write({"mine.txt": "1\n"}, Path(task["worktree_path"]))
    user.run("redirect", "t", "Go on from my edit")
    task = user.until("ready_to_merge", attempt_count=3)
    user.write({"late.txt": "1\n"}, Path(task["worktree_path"]))
    assert "not part of this merge" in user.run("merge", "t").stderr
    assert user.files("main") == ["README.md", "mine.txt", "work.txt"]
