import pytest

from delivery.operations import board, channels, mail
from tests.support.user import COMMAND

pytestmark = pytest.mark.slow


def test_the_operator_runs_a_channel_from_the_command_line(user):
    user.run("channel", "create", "login", "--set", "max_hops=8")
    ann = channels.identify(user.repo, pin=user.json("channel", "add", "login", "ann")["pin"])
    user.run("board", "add", "[red]Page[/red]", "--criterion", "It loads", "--owner", "ann")
    board.board_submit(ann, 1, "Built")
    mail.mail_send(ann, "See \x1b]0;title\x07[bold]this", to="operator")
    assert "See [bold]this" in user.run("mail", "inbox").stdout
    user.run("mail", "send", "--file", "-", stdin="--thanks\n")
    assert [each["to"][0]["state"] for each in user.json("mail", "log")[-2:]] == ["delivered", "queued"]
    user.run("board", "review", "1", "--approve", "Read it")
    assert "--evidence" in user.refused("board", "accept", "1")
    user.run("board", "accept", "1", "--evidence", "1=a=b")
    shown = user.run("board", "show", "1").stdout
    assert all(part in shown for part in ("verified_complete", "[red]Page[/red]", "operator: a=b"))
    user.run("context", "add", "decision", "Use cookies")
    assert "--confirm login" in user.refused("channel", "delete", "login")
    user.run("channel", "delete", "login", "--confirm", "login")
    assert user.json("context", "search", "cookie")[0]["title"] == "Use cookies"
    assert user.git("status", "--porcelain") == ""


def test_an_item_follows_its_task_whose_agent_cannot_act_as_the_operator(user):
    user.configure(sandbox_allow_read=COMMAND.parents[2])
    user.agent(
        f"""echo "$LAUNCH" > work.txt
        '{COMMAND}' --version > "$NOTES/tried"
        '{COMMAND}' board cancel 1 "By the agent" --repo '{user.repo}' >> "$NOTES/tried" 2>&1"""
    )
    user.run("channel", "create", "login")
    boss = channels.operator(user.repo)
    board.board_add(boss, "Log in", ("It works",))
    user.refused("board", "spawn", "1", "--driver", "nobody")
    assert board.board_show(boss, 1).status == "ready"
    assert user.json("board", "spawn", "1")["task"] == "item-1"
    first = user.until("ready_to_merge", "item-1")["head_commit"]
    assert "1. It works" in user.prompts("item-1")[0]
    version, complaint = (user.notes / "tried").read_text().splitlines()
    assert version.startswith("delivery ")
    assert complaint.startswith("error: ")
    card = board.board_review(boss, 1, None, True, "Read it")
    assert (card.status, card.artifacts[-1]) == ("review", first)

    user.run("redirect", "item-1", "--message", "Once more")
    second = user.until("ready_to_merge", "item-1")["head_commit"]
    card = board.board_show(boss, 1)
    assert (card.status, card.approved_by, card.artifacts[-1]) == ("review", "", second)
    user.run("kill", "item-1")
    assert board.board_show(boss, 1).status == "failed"
