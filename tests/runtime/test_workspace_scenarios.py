"""Faults that users of other orchestrators reported about workspaces and processes."""

import fcntl
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from delivery.workspace.files import is_locked
from tests.support.user import eventually

pytestmark = pytest.mark.slow

both_ways = pytest.mark.parametrize("sandbox", ["on", "off"])

MESSY = """
echo committed > committed.txt && git add committed.txt && git commit -qm "The agent's own commit"
echo stashed > stashed.txt && git add stashed.txt && git stash -q
echo edited >> README.md
echo new > new.txt
reached mess
sleep 600
"""


def assert_holds_the_mess(user, ref):
    assert {"committed.txt", "new.txt"} <= set(user.files(ref))
    assert user.file(ref, "README.md").endswith("edited")
    assert "The agent's own commit" in user.git("log", "--format=%s", ref)


@both_ways
def test_kill_and_cleanup_name_a_ref_that_holds_all_the_work(user, sandbox):
    user.configure(sandbox=sandbox)
    user.agent(MESSY)
    worktree = Path(user.spawn()["worktree_path"])
    user.reached("mess")

    said = user.run("kill", "t").stdout
    assert_holds_the_mess(user, re.search(r"kept on (\S+)", said)[1])

    (worktree / "later.txt").write_text("by hand\n")
    (ref,) = set(re.findall(r"kept on (\S+)", user.run("cleanup").stdout))
    assert not worktree.exists()
    assert_holds_the_mess(user, ref)
    assert user.file(ref, "later.txt") == "by hand"
    assert "+stashed" in user.git("log", "-p", "-m", ref if sandbox == "on" else "refs/stash")
    assert user.git("branch", "--format=%(refname:short)") == "main"
    assert len(user.git("worktree", "list").splitlines()) == 1


def test_a_retry_after_kill_and_cleanup_starts_from_all_the_work(user):
    user.agent(MESSY)
    user.spawn()
    user.reached("mess")
    user.run("kill", "t")
    user.run("cleanup")
    user.git("gc", "--quiet", "--prune=now")

    user.agent("echo more > more.txt")
    user.run("retry", "t")
    user.until("ready_to_merge")
    assert_holds_the_mess(user, "swarm/t")
    assert "Unfinished" not in user.git("log", "swarm/t")


def test_cleanup_leaves_a_live_task_alone_and_the_dry_run_is_exact(user):
    done = user.deliver(task="done")
    user.run("merge", "done")
    user.agent("echo live > live.txt; reached live; await go")
    live = user.spawn(task="live")
    user.reached("live")
    refs = user.git("for-each-ref")

    planned = user.run("cleanup", "--dry-run").stdout
    assert user.git("for-each-ref") == refs
    assert Path(done["worktree_path"]).exists()

    assert user.run("cleanup").stdout == planned
    assert done["worktree_path"] in planned
    assert not Path(done["worktree_path"]).exists()
    assert Path(live["worktree_path"], "live.txt").exists()
    user.release("go")
    assert user.until("ready_to_merge", "live")["attempt_count"] == 1
    assert user.run("cleanup").stdout == "Nothing to clean up.\n"


def test_an_agent_that_changes_nothing_gets_a_bounded_retry_that_says_so(user):
    user.configure(max_attempts=2)
    user.agent("echo All done, trust me.")
    user.spawn()
    task = user.until("abandoned")
    assert (task["last_error_code"], task["pr_number"]) == ("no_change", None)
    assert len(user.prompts()) == 2
    assert "made no changes" in user.prompts()[1]


def test_uncommitted_work_is_committed_whatever_the_exit_code(user):
    user.agent("echo work > work.txt; exit 3")
    assert user.deliver()["attempt_count"] == 1
    assert user.file("swarm/t", "work.txt") == "work"


def test_a_huge_hostile_prompt_arrives_byte_for_byte(user):
    line = "--flag 'single' \"double\" $(touch pwned) `touch pwned` \\ ; #{pane_id} [bold]é漢\t\r\n"
    prompt = line * (200_000 // len(line) + 1)
    (user.folder / "prompt.txt").write_bytes(prompt.encode())
    user.run("spawn", "--task-id", "t", "--prompt-file", user.folder / "prompt.txt")
    user.until("ready_to_merge")
    assert user.prompts() == [prompt]
    assert not list(user.folder.rglob("pwned"))


def test_an_agent_that_asks_and_waits_is_a_stall_shown_with_its_question(user):
    user.configure(stall_minutes=0.02, max_attempts=1)
    user.agent(
        "grep -q Postgres \"$PROMPT\" && echo pg > db.txt && exit\nprintf 'Which database? '; sleep 600"
    )
    user.spawn()
    task = user.until("failed")
    assert task["last_error_code"] == "stalled"
    assert "Which database?" in task["last_error_evidence"]
    assert "Which database?" in user.run("status").stdout
    assert user.monitor()["status"] == "failed"

    user.run("redirect", "t", "-m", "Postgres")
    assert user.until("ready_to_merge")["attempt_count"] == 1


@both_ways
@pytest.mark.parametrize("death", ["tmux server", "reboot"])
def test_a_lost_attempt_keeps_its_work_and_is_retried(user, sandbox, death):
    user.configure(sandbox=sandbox)
    user.agent('[ "$LAUNCH" = 2 ] && echo b > b.txt && exit\necho a > a.txt; reached a; sleep 600')
    user.spawn()
    user.reached("a")
    if death == "reboot":
        eventually(lambda: sandbox == "on" or '"family": [[' in report_of(user))
        os.kill(user.runner(), signal.SIGKILL)
    user.tmux("kill-server")
    if death == "reboot":
        shutil.rmtree(next(Path(user.env["TMUX_TMPDIR"]).iterdir()))
    eventually(lambda: "runner is gone" in user.run("status").stdout)

    user.run("monitor")
    assert user.until("ready_to_merge")["attempt_count"] == 2
    assert {"a.txt", "b.txt"} <= set(user.files("swarm/t"))
    assert "was lost" in user.prompts()[1]


def report_of(user):
    return (user.repo / ".openclaw/tasks/t/run-1/report.json").read_text()


def test_kill_works_after_the_tmux_server_died(user):
    user.agent("echo a > a.txt; reached a; sleep 600")
    user.spawn()
    user.reached("a")
    user.tmux("kill-server")
    killed = user.json("kill", "t")
    assert killed["status"] == "abandoned"
    assert user.file(killed["kept_on"][0], "a.txt") == "a"


def test_a_failing_tmux_changes_no_state_and_starts_no_second_agent(user):
    wrapper = user.folder / "bin/tmux"
    user.write(
        {"tmux": f'#!/bin/sh\n[ -e "{user.notes}/broken" ] && exit 1\nexec {shutil.which("tmux")} "$@"\n'},
        wrapper.parent,
    )
    wrapper.chmod(0o755)
    user.env["PATH"] = f"{wrapper.parent}:{user.env['PATH']}"
    user.agent("reached start; await go; echo a > a.txt")
    user.spawn()
    user.reached("start")

    user.release("broken")
    assert user.monitor()["status"] == "running"
    (user.notes / "broken").unlink()
    user.release("go")
    user.until("ready_to_merge")
    assert user.states() == ["running", "pr_created", "ci_passed", "ready_to_merge"]
    assert len(user.prompts()) == 1


@both_ways
def test_kill_ends_a_detached_child_that_ignores_hup_and_term(user, sandbox):
    user.configure(sandbox=sandbox)
    child = 'trap \'\' HUP TERM; exec 9> \\"$NOTES/child\\"; flock 9; touch \\"$NOTES/up\\"; while :; do sleep 1; done'
    user.agent(f'(setsid sh -c "{child}" &)\nsleep 600')
    user.spawn()
    user.reached("up")
    assert is_locked(user.notes / "child")
    user.run("kill", "t")
    assert not is_locked(user.notes / "child")


def test_spawn_killed_at_any_moment_succeeds_when_repeated(user):
    user.configure(max_concurrent=50)
    user.deliver(task="warm")
    started = time.monotonic()
    user.spawn(task="timed")
    whole, moments = time.monotonic() - started, 8
    for number in range(moments):
        process = user.start("spawn", "--task-id", f"t{number}", "Do the work", start_new_session=True)
        time.sleep(whole * (0.45 + 0.55 * number / moments))
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        assert user.deliver(task=f"t{number}")["attempt_count"] == 1
        assert len(user.prompts(f"t{number}")) == 1


def test_spawn_killed_while_it_makes_the_worktree_succeeds_when_repeated(user):
    with (user.repo / ".git/delivery-worktrees.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = user.start("spawn", "--task-id", "t", "Do the work")
        eventually(lambda: list(user.home.glob("code-worktrees/*/.delivery/*/scratch")))
        process.kill()
        process.communicate()
    assert user.task()["status"] == "running"
    assert user.deliver()["attempt_count"] == 1
    assert len(user.prompts()) == 1


@pytest.mark.parametrize(
    ("programs", "driver", "advice"),
    [
        (("git", "bwrap"), "scripted", r"install.* tmux"),
        (("git", "bwrap", "tmux"), "codex", r"npm install .*@openai/codex"),
    ],
)
def test_a_missing_program_is_refused_before_anything_is_created(user, programs, driver, advice):
    user.configure(driver_codex_enabled=True)
    complaint = user.refused(
        "spawn", "--driver", driver, "Do it", env={"PATH": user.path_with_only(*programs)}
    )
    assert re.search(advice, complaint)
    assert not (user.repo / ".openclaw").exists()
    assert not (user.home / "code-worktrees").exists()


def test_listed_ignored_files_are_copied_and_never_committed(user):
    user.commit({".gitignore": ".env\nbuild/\n", ".worktreeinclude": ".env\r\nconf/*.local\r\n"})
    user.write({".env": "API_KEY=s3cr3t-value-0123\n", "conf/db.local": "here\n", "build/big": "no\n"})
    user.agent(
        "test -f conf/db.local && test ! -e build && cat .env && echo ok > ok.txt\n"
        "git add -f .env conf && git commit -qm oops"
    )
    user.deliver()
    assert user.files("swarm/t") == [".gitignore", ".worktreeinclude", "README.md", "ok.txt"]
    assert "API_KEY=***" in user.run("logs", "t").stdout
    user.run("kill", "t")
    user.run("cleanup")
    assert "s3cr3t" not in user.git("log", "--all", "-p", "-m")


def test_a_killed_task_is_abandoned_and_no_monitor_revives_it(user):
    user.agent("reached start; sleep 600")
    session = user.spawn()["tmux_session"]
    user.reached("start")
    user.tmux("new-session", "-d", "-s", f"{session}-mine", "sleep 600")
    user.run("kill", "--task-id", "t")
    assert user.monitor()["status"] == "abandoned"
    assert user.run("kill", "t").returncode == 0
    assert user.tmux("list-sessions", "-F", "#S").stdout.split() == [f"{session}-mine"]
    assert len(user.prompts()) == 1


@pytest.mark.parametrize(("prompt", "driver"), [("fix the build", "codex"), ("fix the UI", "claudecode")])
def test_ui_inside_a_word_is_no_front_end_hint(user, prompt, driver):
    for name in ("codex", "claudecode"):
        user.agent("echo a > a.txt", name)
    user.configure(default_driver="codex", driver_codex_enabled=True, driver_claudecode_enabled=True)
    assert user.deliver("--driver", "auto", prompt=prompt)["driver"] == driver
