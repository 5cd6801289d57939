"""What the installed command prints, and what it refuses."""

import json
import shlex
import subprocess
import sys

import pytest

from delivery.workspace.files import is_locked
from tests.support.user import COMMAND, eventually

CONTRACT = """id status driver model base_branch branch worktree_path tmux_session log_path attempt_count
max_attempts pr_number pr_url ci_status last_error_code last_error_reason last_error_evidence created_at
updated_at waiting_on"""


def assert_nothing_left(user):
    assert not (user.repo / ".openclaw").exists()
    assert not (user.home / "code-worktrees").exists()
    assert user.tmux("list-sessions").stdout == ""


@pytest.mark.parametrize(
    ("args", "code", "complaint"),
    [
        (["--task-id", "../up", "Do it"], 1, "not safe"),
        (["--task-id", "a b;rm", "Do it"], 1, "not safe"),
        (["--task-id", "x.lock", "Do it"], 1, "not safe"),
        (["--task-id", "", "Do it"], 1, "not safe"),
        (["--prompt", " \n"], 1, "prompt is empty"),
        ([], 2, "no prompt"),
        (["--prompt", "a", "--prompt-file", "README.md"], 2, "more than once"),
        (["--prompt-file", "missing.md"], 1, "missing.md can't be read"),
        (["--prompt-file", "/dev/zero"], 1, "over 2 MB"),
        (["--driver", "nobody", "Do it"], 1, "no driver named"),
        (["--base", "nowhere", "Do it"], 1, "no branch nowhere"),
        (["--base", "main~0", "Do it"], 1, "not the name of a base"),
        (["--model", "--evil", "Do it"], 1, "not the name of a model"),
        (["--after", "nobody", "Do it"], 1, "no such task"),
        (["--issue", "1"], 1, "hosted forge"),
    ],
)
def test_bad_input_gets_a_clear_error_and_leaves_nothing(user, args, code, complaint):
    assert complaint in user.refused("spawn", *args, code=code)
    assert_nothing_left(user)


def test_no_repository_and_no_commits_are_refused(newcomer):
    assert "not in a git repository" in newcomer.refused("spawn", "Do it")
    newcomer.git("init", "--quiet")
    assert "no commits" in newcomer.refused("spawn", "Do it")
    assert_nothing_left(newcomer)


def test_a_broken_settings_line_refuses_a_spawn_but_not_a_kill(user):
    user.agent("echo a > a.txt; reached a; sleep 600")
    user.spawn()
    user.reached("a")
    user.configure(max_attempts="lots")
    assert "delivery.conf, line" in user.refused("spawn", "Do more")
    assert user.file(user.json("kill", "t")["kept_on"][0], "a.txt") == "a"
    assert len(user.json("status")) == 1


def test_with_no_sandbox_spawn_names_both_ways_out(user):
    wrapper = user.path_with_only("git", "tmux")
    user.write(
        {"bwrap": "#!/bin/sh\necho 'No permissions to create new namespace' >&2; exit 1\n"},
        user.folder / wrapper,
    )
    (user.folder / wrapper / "bwrap").chmod(0o755)
    assert "sandbox=off" in user.refused("spawn", "Do it", env={"PATH": wrapper})
    assert "sandbox=off" in user.refused("doctor", env={"PATH": wrapper})
    assert_nothing_left(user)


@pytest.mark.parametrize(
    ("plan", "complaint"),
    [
        (
            '[[task]]\nid="a"\nprompt="x"\nafter=["b"]\n[[task]]\nid="b"\nprompt="y"\nafter=["a"]',
            "cycle: a -> b -> a",
        ),
        ('[[task]]\nid="a"\nprompt="x"\n[[task]]\nid="a"\nprompt="y"', "two tasks with the id a"),
        ('[[task]]\nid="a"\nprompt="x"\n[[task]]\nid="b"\nprompt="y"\ndriver="nobody"', "no driver named"),
        ('[[task]]\nid="a"\npromt="x"', "task 1: unknown key promt"),
        ('[[task]]\nid=1\nprompt="x"', "id must be quoted text"),
        ("[[task]\n", "not valid TOML"),
        ("", "no tasks"),
    ],
)
def test_a_bad_plan_starts_none_of_its_tasks(user, plan, complaint):
    assert complaint in user.refused("spawn", "--from", "-", stdin=plan)
    assert_nothing_left(user)


def test_repeating_a_spawn_changes_nothing_and_another_prompt_is_refused(user):
    before = user.deliver()
    assert "nothing changed" in user.run("spawn", "--task-id", "t", "Do the work").stderr
    assert "another prompt" in user.refused("spawn", "--task-id", "t", "Do other work")
    assert "already exists" in user.refused("spawn", "--task-id", "T", "Do the work")
    assert user.task() == before


def test_spawn_and_status_keep_the_public_contract(user):
    assert user.json("status") == []
    said = dict(
        line.split(": ", 1) for line in user.run("spawn", "Fix the [bold]thing\x1b[31m").stdout.splitlines()
    )
    assert {"task_id", "driver", "model", "session", "branch", "worktree", "log", "status"} <= said.keys()
    name = said["task_id"]
    assert (name[:14], said["branch"]) == ("fix-bold-thing", f"swarm/{name}")
    assert "ready_to_merge" in user.run("wait", name).stdout.splitlines()[-1]
    (task,) = user.json("status", "--task-id", name, "--repo", user.repo, cwd="/")
    assert json.loads(user.run("status", name, "--format=json").stdout) == [task]
    assert set(CONTRACT.split()) <= task.keys()
    assert user.git("status", "--porcelain") == ""
    shown = user.run("show", name).stdout
    assert "Fix the [bold]thing" in shown
    assert "\x1b" not in shown

    user.run("merge", name)
    assert name not in user.run("status").stdout
    assert name in user.run("status", "--all").stdout
    assert len(user.json("status")) == 1


def test_status_imports_nothing_heavy(user):
    user.run("init")
    argv = [sys.executable, "-X", "importtime", COMMAND, "status", "--format", "json"]
    lines = subprocess.run(
        argv, cwd=user.repo, env=user.env, capture_output=True, text=True
    ).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "sqlite3" in imported
    assert not imported & {"sqlalchemy", "pydantic", "rich", "git", "libtmux", "httpx", "typer"}


@pytest.mark.parametrize("command", ["show", "logs", "diff", "wait", "kill", "retry", "merge", "accept"])
def test_an_unknown_or_missing_task_is_named(user, command):
    assert "no task 'nobody'" in user.refused(command, "nobody")
    user.refused(command, code=2)
    assert_nothing_left(user)


def test_init_suggests_a_check_from_the_project_s_files(user):
    user.commit({"package.json": '{"scripts": {"test": "jest"}}'})
    offered = shlex.split(user.run("init").stderr.partition("This may fit: delivery ")[2])
    user.write({".openclaw/delivery.conf": "# Mine\r\nexport CHECK_COMMAND=old\r\nmax_attempts=2"})
    assert user.json(*offered)["check_command"] == "npm test"
    saved = (user.repo / ".openclaw/delivery.conf").read_text()
    assert saved == "# Mine\ncheck_command=npm test\nmax_attempts=2\nsetup_command=npm install\n"


def test_init_says_which_env_files_a_task_would_lack(user):
    user.commit({".env.test": "A=1\n", ".worktreeinclude": ".env.local\n"})
    user.write({".env": "A=1\n", ".env.local": "A=1\n"})
    lacking = [note.split()[3] for note in user.json("init")["notes"] if note.startswith("Tasks don't get")]
    assert lacking == [".env."]


@pytest.mark.slow
def test_logs_follow_the_task_across_attempts(user):
    user.configure(check_command="echo checking; test -e good")
    user.agent(
        'echo "launch $LAUNCH \033]0;title\007"; await go; [ "$LAUNCH" = 1 ] && touch bad || touch good'
    )
    user.spawn()
    follower = user.start("logs", "-f", "t")
    assert "Attempt 1" in follower.stdout.readline()
    user.release("go")
    lines = follower.stdout.read().splitlines()
    assert [line for line in lines if line.startswith(("launch", "checking"))] == [
        "launch 1 ",
        "checking",
        "launch 2 ",
        "checking",
    ]
    assert follower.wait() == 0
    assert "launch 1" not in user.run("logs", "t", "--attempt", 2).stdout


def test_wait_gives_up_after_its_timeout(user):
    user.agent("sleep 600")
    user.spawn()
    assert "still running" in user.refused("wait", "t", "--timeout", 0.2)


@pytest.mark.slow
def test_the_watcher_recovers_a_lost_attempt_and_ends_with_the_last_task(user):
    user.configure(auto_monitor=True, poll_seconds=0.2)
    user.agent('[ "$LAUNCH" = 1 ] && reached a && sleep 600; echo a > a.txt')
    user.spawn()
    user.reached("a")
    user.tmux("kill-server")
    user.until("ready_to_merge", attempt_count=2)
    lock = user.repo / ".openclaw/watcher.lock"
    assert is_locked(lock)
    user.run("merge", "t")
    eventually(lambda: not is_locked(lock))


def test_one_broken_task_does_not_stop_the_monitor(user):
    for name in ("broken", "fine"):
        user.deliver(task=name)
    user.sql("UPDATE tasks SET base_branch = 'gone', seen = 'not json' WHERE id = 'broken'")
    user.git("merge", "swarm/fine")
    done = subprocess.run([COMMAND, "monitor"], cwd=user.repo, env=user.env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "fine: ready_to_merge -> merged\n")
    assert done.stderr.startswith("error: broken: ")
    (user.repo / ".openclaw/errors.log").unlink()


def screen(user, *args):
    """Type the command at a terminal. Returns a function that reads the screen."""
    command = shlex.join([str(COMMAND), *args, "--repo", str(user.repo)]) + '; echo "exit $?"; sleep 600'
    user.tmux("new-session", "-d", "-s", args[0], "-x", "120", command)
    return lambda: user.tmux("capture-pane", "-p", "-t", f"={args[0]}:").stdout


@pytest.mark.slow
def test_live_views_and_attach_work_at_a_terminal(user):
    user.agent("echo Hard at work; await go; echo a > a.txt")
    waiting = screen(user, "spawn", "--task-id", "t", "--wait", "Do the work")
    eventually(lambda: "waits on the agent" in waiting())
    watching = screen(user, "status", "--watch")
    eventually(lambda: "running" in watching())
    assert "needs a terminal" in user.refused("attach", "t")
    attach = shlex.join(["env", "-u", "TMUX", str(COMMAND), "attach", "t", "--repo", str(user.repo)])
    user.tmux("new-session", "-d", "-s", "viewer", attach)
    eventually(lambda: "Hard at work" in user.tmux("capture-pane", "-p", "-t", "=viewer:").stdout)

    user.release("go")
    eventually(lambda: "exit 0" in waiting() and "ready_to_merge" in watching())
    assert "running" not in watching()  # redrawn in place


@pytest.mark.slow
def test_the_shell_completes_task_ids(user):
    user.deliver(task="login-page")
    env = {"_DELIVERY_COMPLETE": "complete_bash", "COMP_WORDS": "delivery kill lo", "COMP_CWORD": "2"}
    assert user.run(env=env).stdout.split() == ["login-page"]


def test_doctor_tries_things_out(user):
    found = {each["subject"]: each["level"] for each in user.json("doctor")}
    assert {found[name] for name in ("git", "tmux", "sandbox", "scripted", "base")} == {"ok"}
    assert found["check"] == "note"


def test_the_demo_runs_the_real_loop_and_leaves_nothing(newcomer):
    temp = newcomer.folder / "temp"
    temp.mkdir()
    said = newcomer.run("demo", env={"TMPDIR": str(temp)}).stdout
    assert "scripted agent" in said
    assert (
        said.index("ci_failed")
        < said.index("FAILED: slugify")
        < said.index("ready_to_merge")
        < said.index("merged")
    )
    assert list(temp.iterdir()) == []
    assert_nothing_left(newcomer)


@pytest.mark.slow
def test_the_demo_fails_when_the_story_does_not_happen(newcomer):
    newcomer.agent("true", "idle")
    assert "abandoned" in newcomer.refused("demo", "--driver", "idle")


def test_evidence_reads_a_pipe_within_its_budget(newcomer):
    log = "".join(f"compiling module {n}\n" for n in range(2000))
    log += "src/a.c:3:1: error: expected ';'\n" + "".join(f"cleaning up {n}\n" for n in range(500))
    said = newcomer.run("evidence", "-", "--budget", 1000, stdin=log).stdout
    assert "error: expected ';'" in said
    assert len(said.encode()) <= 1000
    assert json.loads(newcomer.run("evidence", "-", "--format", "json", stdin=log).stdout)["files"] == [
        "src/a.c"
    ]


def test_a_table_fits_its_terminal_and_loses_no_word(monkeypatch):
    from rich.cells import cell_len
    from rich.text import Text

    from delivery.cli import table

    rows = [
        ("任务", "merged", "word " * 40),
        ("a-long-name-for-a-task", "running", "等待 " * 30),
        ("x", "y", ""),
    ]
    plain = list(table.lines(rows))
    assert (len(plain), cell_len(plain[0].partition("merged")[0])) == (3, plain[1].index("running"))
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    for columns in (40, 80):
        monkeypatch.setenv("COLUMNS", str(columns))
        shown = Text.from_ansi("\n".join(table.lines(rows)))
        assert shown.spans
        assert max(map(cell_len, shown.plain.splitlines())) <= columns
        assert shown.plain.split() == " ".join(plain).split()
