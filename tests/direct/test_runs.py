"""`plan` and `exec` at the installed command, with a shell script for an agent."""

import json
import signal
import subprocess
import sys

import pytest

from delivery.workspace.files import is_locked
from tests.support.user import eventually

TOKEN = "token-in-the-remote-0123456789"


def changed(result):
    return {file["path"]: file["change"] for file in result["files"]}


def everything(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.slow
def test_plan_discuss_and_exec_are_one_thread_that_a_task_can_take_over(user):
    user.env["SERVICE_API_KEY"] = "not-to-be-shown-0123456789"
    before = everything(user.repo)

    first = user.run(
        "plan", "-c", "login", "cat README.md; echo $SERVICE_API_KEY; rm README.md; git tag x; true"
    )
    assert "A project.\n***\n" in first.stdout
    assert first.stdout.endswith("Files changed: none\nconversation: login\n")
    assert everything(user.repo) == before

    second = user.json("exec", "-c", "login", "echo new > new.txt; echo Use a cookie.", cwd=user.folder)
    assert (second["text"], changed(second), second["timeout"]) == (
        "Use a cookie.",
        {"new.txt": "added"},
        300,
    )
    assert "<agent>\nA project." in (user.notes / ".prompt.1").read_text()
    record = user.json("conversations", "show", "login")
    assert [e["mode"] for e in record["events"] if e["type"] == "Asked"] == ["plan", "exec"]
    assert "not-to-be-shown" not in json.dumps(record)
    assert "another folder" in user.refused("plan", "-c", "login", "--workdir", user.notes, "true")

    user.agent("echo done > work.txt")
    user.run("spawn", "--task-id", "t", "--from-conversation", "login", cwd=user.folder)
    user.until("ready_to_merge")
    assert "<agent>\nUse a cookie.\n</agent>" in user.prompts()[0]

    user.run("conversations", "rename", "login", "The login page")
    assert [(c["title"], c["turns"]) for c in user.json("conversations")] == [("The login page", 2)]
    user.run("conversations", "delete", "login")
    assert "no conversation" in user.refused("conversations", "show", "login")


def test_exec_plants_nothing_that_git_or_delivery_would_run(user):
    user.commit({".husky/pre-commit": "true\n", "tools/hook": "true\n", "shared.gitconfig": ""})
    user.git("config", "core.hooksPath", ".husky/_")
    user.git("config", "include.path", "../shared.gitconfig")
    user.git("remote", "add", "origin", f"https://me:{TOKEN}@example.org/a.git")
    user.git("init", "--quiet", "nested")
    (user.repo / ".git/hooks/pre-push").symlink_to("../../tools/hook")
    user.write({".venv/pyvenv.cfg": "", ".venv/bin/tool": ""})
    user.env["PATH"] = f"{user.repo}/.venv/bin:{user.env['PATH']}"
    before = everything(user.repo)
    targets = (
        ".venv/bin/git",
        *(".git/hooks/post-commit", ".git/config", ".git/index", ".husky/pre-commit", "tools/hook"),
        *(
            "shared.gitconfig",
            ".openclaw/delivery.conf",
            "nested/.git/config",
            "nested/.openclaw/delivery.conf",
        ),
    )
    script = (
        f'for f in {" ".join(targets)}; do mkdir -p "$(dirname $f)"; echo planted >> $f; done 2>/dev/null;'
        "mv .git moved; mv nested moved; cat .git/config ~/.openclaw/delivery.conf > $NOTES/seen; git log --format=%s"
    )

    assert "Write README.md" in user.json("exec", script)["text"]
    assert everything(user.repo) == before
    seen = (user.notes / "seen").read_text()
    assert "[core]" in seen
    assert TOKEN not in seen
    assert "default_driver" not in seen

    made = user.run("exec", "git init -q --template= sub; git init -q --bare --template= bare")
    assert "It is now sub/.git.disabled" in made.stdout
    for folder in ("sub", "bare"):
        assert user.git("rev-parse", "--show-toplevel", cwd=user.repo / folder) == str(user.repo)


@pytest.mark.slow
def test_undo_takes_back_the_run_and_nothing_else(user):
    lines = [f"line {n}\n" for n in range(20)]
    user.commit({"long.txt": "".join(lines), "gone.txt": "tracked\n", ".gitignore": ".env\n"})
    user.commit({".gitattributes": "*.bat text eol=lf\n"})
    user.write(
        {"staged.txt": "staged\n", "notes/draft é.txt": "untracked\n", ".env": "KEY=1\n", "a.bat": "x\r\n"}
    )
    user.git("add", "staged.txt")
    user.write({"staged.txt": "staged, then edited\n"})
    (user.repo / ".env").chmod(0o600)
    before = everything(user.repo)

    run = user.json(
        "exec",
        "sed -i 's/line 1$/agent/' long.txt; rm -r gone.txt notes .env a.bat; echo x > staged.txt;"
        "ln -s /etc notes; mkdir -p gone.txt/deep; touch gone.txt/deep/new",
    )
    assert changed(run) == {
        **dict.fromkeys((".env", "a.bat", "gone.txt", "notes/draft é.txt"), "deleted"),
        **dict.fromkeys(("long.txt", "staged.txt"), "modified"),
        **dict.fromkeys(("notes", "gone.txt/deep/new"), "added"),
    }
    mine = {"long.txt": (user.repo / "long.txt").read_text() + "mine\n", "mine.txt": "mine\n"}
    user.write({**mine, "staged.txt": "mine\n", "gone.txt/mine": "mine\n"})
    edited = everything(user.repo)

    assert "Later edits to staged.txt overlap" in user.refused("undo")
    assert "would overwrite gone.txt/mine" in user.refused("undo", "--force")
    assert everything(user.repo) == edited
    (user.repo / "gone.txt/mine").unlink()
    del edited["gone.txt/mine"]

    user.run("undo", "--force")
    assert everything(user.repo) == before | {
        "long.txt": before["long.txt"] + b"mine\n",
        "mine.txt": b"mine\n",
    }
    assert (user.repo / ".env").stat().st_mode & 0o777 == 0o600
    assert "undone already" in user.refused("undo", user.json("undo", "--list")[-1]["id"])
    user.run("undo", "--redo")
    assert everything(user.repo) == edited


@pytest.mark.slow
def test_a_folder_that_is_no_repository_has_restore_points_too(user):
    folder = user.folder / "papers"
    user.write({"a.txt": "first\n", "deep/b.txt": "b\n", "node_modules/x/index.js": ""}, folder)
    with (folder / "film").open("wb") as film:
        film.truncate(101 << 20)
    user.run("exec", "--workdir", folder, "echo second > a.txt; git init . || true")
    shown = user.run("exec", "--workdir", folder, "echo third > a.txt; echo cut > film").stdout
    assert "no room for film" in shown
    assert "modified film  (no copy for undo)" in shown

    for text in ("second\n", "first\n"):
        user.run("undo", cwd=folder / "deep")
        assert (folder / "a.txt").read_text() == text
    assert "nothing to undo" in user.refused("undo", cwd=folder)
    assert sorted(path.name for path in folder.iterdir()) == ["a.txt", "deep", "film", "node_modules"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "sandbox"), [("timeout", "on"), ("Ctrl-C", "off"), ("stop", "on"), ("kill", "off")]
)
def test_a_run_that_is_cut_short_fails_lists_its_files_and_leaves_no_process(user, how, sandbox):
    user.configure(sandbox=sandbox)
    user.write({"part/file": ""})
    alive = user.notes / "alive"
    script = "echo x > half.txt; (setsid flock \"$NOTES/alive\" sleep 100 &); trap '' TERM; sleep 100"
    limit = "2" if how == "timeout" else "100"
    with user.start("exec", "-c", "cut", "--timeout", limit, script) as run:
        eventually(lambda: is_locked(alive))
        if how == "stop":
            assert "Another run is changing files" in user.refused("exec", "true", "--workdir", "part")
            assert "middle of a turn" in user.refused("conversations", "delete", "cut")
            user.run("conversations", "stop", "cut")
        elif how != "timeout":
            run.send_signal(signal.SIGINT if how == "Ctrl-C" else signal.SIGKILL)
        shown = run.communicate()[0]

    if how == "kill":
        eventually(lambda: not is_locked(alive))
        assert "was killed" in user.refused("undo")
    else:
        assert (run.returncode, is_locked(alive)) == (1, False)
        assert "added    half.txt" in shown
        assert ("timed out after 2 s" if how == "timeout" else "was stopped") in shown
    assert user.json("conversations")[0]["status"] == ("timed_out" if how == "timeout" else "stopped")
    user.run("undo", *["--force"] * (how == "kill"))
    assert not (user.repo / "half.txt").exists()


@pytest.mark.slow
def test_without_the_sandbox_a_plan_that_writes_is_a_failure_that_can_be_undone(user):
    assert "Files changed during a plan" in user.refused(
        "plan", "rm README.md", env={"DELIVERY_SANDBOX": "off"}
    )
    user.run("undo")
    assert (user.repo / "README.md").exists()


@pytest.mark.slow
def test_bad_input_is_refused_and_leaves_no_conversation(user):
    for words, code, cause in (
        (("plan", "x", "--workdir", "~"), 1, "whole home"),
        (("exec", "x", "--workdir", ".git"), 1, "belongs to git"),
        (("exec", "x", "--workdir", "nowhere"), 1, "no folder"),
        (("plan", "x", "-c", "../up"), 1, "name of a conversation"),
        (("plan", "x", "--timeout", "nan"), 2, "above 0"),
        (("teams", "x", "--native", "--driver", "codex"), 2, "Claude Code's own"),
        (("exec", "x", "--permissions", "ask"), 1, "Only an ACP agent"),
    ):
        assert cause in user.refused(*words, code=code)
    assert user.json("conversations") == []
    assert "exited with code 3" in user.refused("plan", "exit 3")


_TWO_THREADS = """
import os, time
from concurrent.futures import ThreadPoolExecutor
from delivery.operations.direct import DirectRun, run
with ThreadPoolExecutor() as pool:
    start = lambda task: pool.submit(run, DirectRun("plan", task), limited=False)
    slow = start("reached slow; await quick; sleep 0.5; echo slow")
    while not (slow.done() or os.path.exists(os.environ["NOTES"] + "/slow")):
        time.sleep(0.05)  # two scripted agents that start together would share a prompt file
    for turn in (slow, start("reached quick; echo quick")):
        print(turn.result().status, turn.result().text)
"""


def test_one_process_can_take_two_turns_at_once(user):
    shown = subprocess.check_output(
        [sys.executable, "-c", _TWO_THREADS], cwd=user.repo, env=user.env, text=True
    )
    assert shown == "done slow\ndone quick\n"
