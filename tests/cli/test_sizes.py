"""Files as people save them, input past its limit, and output without end."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from delivery.core import sizes
from delivery.core.errors import DeliveryError
from delivery.operations import orders
from delivery.runtime import settings_sources
from delivery.runtime.transcript import Transcript
from delivery.team import config
from tests.support.user import COMMAND

PLAN = '[[task]]\nid = "a"\nprompt = "Grüße"\n'
READERS = {
    "delivery.conf": ("base_branch=größe\n", lambda file: settings_sources.load(None, home(file))),
    "team.toml": ('[roles.a]\nprompt = """\nGrüße\nan alle"""\n', lambda file: config.load(None, home(file))),
    "plan.toml": (PLAN, lambda file: orders.read_plan(file, orders.NewTask())),
}


def home(file):
    return {"HOME": str(file.parents[1])}


@pytest.mark.parametrize("name", READERS)
def test_a_file_gives_the_clean_result_or_its_encoding_is_named(tmp_path, name):
    (text, read), file = READERS[name], tmp_path / ".openclaw" / name
    file.parent.mkdir()
    file.write_text(text)
    clean = read(file)
    assert "ß" in repr(clean)
    file.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert read(file) == clean
    for content in (text.encode("utf-16"), text.encode("cp1252"), "# plain\n".encode("utf-16-le")):
        file.write_bytes(content)
        with pytest.raises(DeliveryError, match=rf"{name} is not UTF-8 text \(line \d\)"):
            read(file)
    file.unlink()
    file.symlink_to("/dev/zero")
    with pytest.raises(DeliveryError, match=r"is over|not a plain file"):
        read(file)


@pytest.mark.parametrize(
    ("name", "text", "named"),
    [
        ("delivery.conf", "check_command=npm\u00a0test", "no-break space"),
        ("delivery.conf", "base_branch=\u201cmain\u201d", "left double quotation mark"),
        ("team.toml", "max_fan_out =\u00a02", "no-break space"),
        ("plan.toml", "[[task]]\nid = \u201ca\u201d", "left double quotation mark"),
        ("plan.toml", f"```toml\n{PLAN}```", "Remove the ```"),
        ("plan.toml", f"{PLAN}draft = True", "lower case"),
    ],
)
def test_what_pasting_did_to_a_file_is_named(tmp_path, name, text, named):
    (file := tmp_path / ".openclaw" / name).parent.mkdir()
    file.write_text(text)
    with pytest.raises(DeliveryError, match=named):
        READERS[name][1](file)


def test_a_driver_s_command_may_start_at_home():
    found = settings_sources.load(None, {"HOME": "/my home", "DELIVERY_DRIVER_A_COMMAND": "~/a $HOME/b c~/"})
    assert found.driver("a").command == "'/my home/a' '/my home/b' 'c~/'"


def test_a_plan_s_prompt_files_count_towards_its_limit(tmp_path):
    (tmp_path / "long.md").write_text("x" * sizes.TEXT.most)
    plan = tmp_path / "plan.toml"
    plan.write_text("".join(f'[[task]]\nid = "t{n}"\nprompt_file = "long.md"\n' for n in range(500)))
    with pytest.raises(DeliveryError, match=f"with its prompt files, is over {sizes.PLAN}"):
        orders.read_plan(plan, orders.NewTask())


def test_an_include_list_that_git_would_misread_is_refused(user):
    (user.repo / ".worktreeinclude").write_text(".env\n", encoding="utf-16")
    assert ".worktreeinclude is not UTF-8" in user.refused("spawn", "Do it")
    assert not (user.repo / ".openclaw").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "limit"),
    [
        (("spawn", "--prompt-file", "-"), sizes.TEXT),
        (("spawn", "--from", "-"), sizes.PLAN),
        (("mcp",), sizes.REQUEST),
        (("mcp", "--call", "delivery_spawn"), sizes.REQUEST),
    ],
)
def test_a_pipe_without_end_is_refused_at_the_limit(user, words, limit):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([COMMAND, *words], env=user.env, cwd=user.repo, bufsize=0, **pipes) as command:
        sent = 0
        with suppress(BrokenPipeError):
            while sent < 2 * limit.most:
                sent += command.stdin.write(b"x" * (1 << 16))
        assert sent < limit.most + (1 << 20)
        assert f"is over {limit}" in command.stdout.read().decode()
    assert command.returncode == 1


def test_the_console_s_page_has_the_server_s_limit_for_uploads():
    script = Path(sizes.__file__).parents[1] / "console/static/chat/message.js"
    assert f"MOST_BYTES = {sizes.UPLOAD.most >> 20} * 2 ** 20;" in script.read_text()


def test_a_log_past_its_limit_is_refused_by_its_size(user):
    (log := user.notes / "sparse.log").touch()
    os.truncate(log, sizes.LOG.most + 1)
    assert f"{log} is over {sizes.LOG}" in user.refused("evidence", log)


@pytest.fixture
def small_logs(monkeypatch):
    monkeypatch.setattr(sizes, "LOG_HEAD", sizes.LOG_HEAD._replace(most=1000))
    monkeypatch.setattr(sizes, "LOG_TAIL", sizes.LOG_TAIL._replace(most=200))


def test_a_full_log_keeps_each_step_s_end_and_a_cut_reveals_no_key(tmp_path, small_logs):
    log = Transcript(tmp_path / "a.log", (), lambda *_: None)
    key = ["-----BEGIN PRIVATE KEY-----", *["MIIEvQIBADANBgkq" * 4] * 100, "-----END PRIVATE KEY-----"]
    for step in ("one", "two"):
        log.heading(step)
        for line in (*(f"{step} {n}" for n in range(1000)), *key, f"{step} ends"):
            log.line(line)
            log.raw(line)
    log.close()
    for name in ("a.log", "a.jsonl"):
        text = (tmp_path / name).read_text()
        assert len(text) < 2000
        assert {"one 0", "one ends", "two ends"} <= set(text.splitlines())
        assert text.count("bytes were left out") == 2
        assert "MIIE" not in text


def test_a_direct_run_s_record_is_bounded_and_still_ends(user, small_logs, monkeypatch):
    from delivery.operations import direct
    from delivery.runtime.direct.conversation import Conversation

    user.agent("seq 3000")
    monkeypatch.setattr("os.environ", user.env)
    for _ in range(2):
        direct.run(
            direct.DirectRun("plan", "Count", user.repo, conversation="c"), lambda _: None, limited=False
        )
    conversation = Conversation.at("c", user.env)
    said = [getattr(entry, "text", "") for _, entry in conversation.entries()]
    assert len(said) < 200
    assert (said.count("1"), said.count("3000"), len(conversation.exchanges())) == (2, 2, 2)


@pytest.mark.slow
def test_a_check_s_failure_after_a_flood_reaches_the_retry_s_evidence(user):
    flood = f"yes {'x' * 3900} | head -c {sizes.LOG_HEAD.most + 2 * sizes.LOG_TAIL.most}"
    user.configure(
        check_command=f"echo begun; {flood}; echo; echo error: the $((6 * 7)); exit 1", max_attempts=1
    )
    user.spawn()
    task = user.until("abandoned", seconds=170)
    assert "error: the 42" in task["last_error_evidence"]
    logs = [Path(task["log_path"]), *user.repo.glob(".openclaw/tasks/t/*/check.log")]
    assert len(logs) == 2
    for log in logs:
        content = log.read_bytes()
        assert len(content) < sizes.LOG_HEAD.most + sizes.LOG_TAIL.most + 10_000
        assert b"begun\n" in content[:10_000]
        assert b"error: the 42\n" in content[-1000:]
        log.unlink()
