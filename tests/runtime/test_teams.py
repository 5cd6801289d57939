"""Managed teams, with scripts for agents. They reach their tools as a real agent does."""

import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.user import eventually

pytestmark = pytest.mark.slow

TOOLS = r"""
tool() { CALL "$@"; }
delegate() {  # role, title, more arguments
  tool delegate '{"role": "'$1'", "title": "'"$2"'", "description": "Do it.", "criteria": ["It works."]'"$3"'}'
}
mine() { sed -n 's/^## Your work: item \([0-9]*\).*/\1/p' "$PROMPT"; }
submit() { tool board_submit '{"item": '$(mine)', "summary": "Made it.", "evidence": ["I ran it."]}'; }
judge() {  # a command that says whether to approve item $item
  sed -n 's/^## To review.*item \([0-9]*\), revision \([0-9]*\).*/\1 \2/p' "$PROMPT" | while read -r item revision; do
    eval "$1" && verdict=true || verdict=false
    tool board_review '{"item": '$item', "revision": '$revision', "approve": '$verdict', "findings": "Spell it right."}'
  done
}
"""


@pytest.fixture
def team(user):
    """Give it the script of each role, by the name that the role's member has."""
    client = shutil.copy(Path(__file__).parents[1] / "support/call_tool.py", user.notes)
    call = shlex.join([str(Path(sys.executable).resolve()), "-IS", client])
    servers = "".join(f"[servers.{name}]\nenabled = false\n" for name in ("context7", "tavily", "playwright"))
    user.write({".openclaw/team.toml": f"max_fan_out = 2\n{servers}"}, user.home)

    def cast(master, **members):
        cases = "".join(f"*.{name}*) {script}\n;;\n" for name, script in members.items())
        user.agent(f"{TOOLS.replace('CALL', call)}\ncase $DELIVERY_TASK_ID in\n{cases}*) {master}\n;;\nesac")

    return cast


def board(user, channel="t"):
    return {item["title"]: item for item in user.json("board", "list", "--channel", channel)}


def test_specialists_talk_are_reviewed_and_end_in_one_pull_request(user, team):
    team(
        """if [ "$LAUNCH" = 1 ]; then
            echo 1 > master.txt; tool > "$NOTES/master-tools"
            delegate frontend-agent Page; delegate backend-agent API; delegate explore-agent More > "$NOTES/third"
        else echo "We built the login."; fi""",
        frontend="""tool > "$NOTES/tools"; echo "$TAVILY_API_KEY" > "$NOTES/key"
        if grep -q "It is /session" "$PROMPT"; then echo /session > page.txt; submit; fi""",
        backend="""if [ "$LAUNCH" = 1 ]; then echo sesion > api.txt; await third
            tool mail_send '{"to": "frontend-agent", "text": "It is /session"}'
        else echo session > api.txt; fi; submit""",
        review="""judge '[ $item = 1 ] || grep -qx session api.txt'""",
    )
    user.configure(check_command="test -e page.txt && test -e api.txt")
    user.spawn("--team", env={"TAVILY_API_KEY": "tvly-0123456789"})
    task = user.until("ready_to_merge", seconds=80)
    assert user.files("swarm/t") == ["README.md", "api.txt", "page.txt"]
    assert (user.file("swarm/t", "api.txt"), task["attempt_count"]) == ("session", 1)
    assert ["We built the login." in pull["body"] for pull in user.sql("SELECT body FROM local_pulls")] == [
        True
    ]
    assert "Read-only file system" in user.run("logs", "t").stdout
    assert "max_fan_out" in (user.notes / "third").read_text()
    assert "Spell it right." in user.prompts("t.backend-agent")[1]
    assert len(user.prompts()) == 2, "the master is woken once, at the end"
    assert "delegate" in (user.notes / "master-tools").read_text().split()
    assert not {"delegate", "board_add"} & set((user.notes / "tools").read_text().split())
    assert (user.notes / "key").read_text() == "\n"
    assert [each["id"] for each in user.json("status")] == ["t"]
    assert {(item["status"], item["approved_by"]) for item in board(user).values()} == {
        ("review", "review-agent")
    }

    assert "approved by review-agent" in task["gates"]
    assert "`delivery redirect t" in user.refused("mail", "send", "More", "--to", "backend-agent")

    user.run("merge", "t")
    assert {row["settled"] for row in user.sql("SELECT settled FROM tasks")} == {1}
    for number in (1, 2):
        user.run("board", "accept", number)
    assert "remove channel t" in user.run("cleanup").stdout
    assert len(user.git("worktree", "list").splitlines()) == 1


def test_teams_works_in_place_survives_a_timeout_and_resolves_a_conflict(user, team):
    team(
        """[ "$LAUNCH" = 1 ] && delegate frontend-agent A && delegate backend-agent B; echo My report""",
        frontend="""sed -i '/^[<=>]/d' shared.txt; grep -q front shared.txt || echo front >> shared.txt""",
        backend="""[ "$LAUNCH" = 1 ] && echo half > half.txt && reached half && sleep 600
        sed -i '/^[<=>]/d' shared.txt; grep -q back shared.txt || echo back >> shared.txt""",
        review="judge true",
    )
    user.write({"shared.txt": "mine\n"})
    running = user.start("teams", "Build it", "--format", "json")
    user.reached("half")
    running.terminate()
    assert "--resume" in running.communicate()[0]
    (task,) = user.json("status")
    assert (task["status"], (user.repo / "shared.txt").read_text()) == ("abandoned", "mine\n")
    assert "timed out" in user.refused("teams", "--resume", task["id"], "--timeout", "0.01")

    user.write({"README.md": "Edited meanwhile.\n"})
    shown = user.run("teams", "--resume", task["id"]).stdout
    assert all(part in shown for part in ("[backend-agent] ", "My report", "Files changed: 2"))
    assert sorted((user.repo / "shared.txt").read_text().split()) == ["back", "front", "mine"]
    assert user.git("status", "--short").splitlines() == ["M README.md", "?? half.txt", "?? shared.txt"]
    assert user.task(task["id"])["status"] == "merged"
    user.run("undo")
    assert (user.repo / "shared.txt").read_text() == "mine\n"


def test_work_that_nobody_approved_is_never_published(user, team):
    team(
        """[ "$LAUNCH" = 1 ] && delegate backend-agent API
        [ "$LAUNCH" = 2 ] && tool board_review '{"item": 1, "revision": 4, "approve": true, "findings": "Fine."}'
        grep -q "is not linked" "$PROMPT" && echo linked > link.txt
        grep -q "one JSON object" "$PROMPT" && echo '{"verdict": "approve"}'; true""",
        backend="echo 1 > api.txt; submit",
        review="echo Looks good to me",
    )
    user.configure(check_command="test -e link.txt || { echo 'error: it is not linked'; exit 1; }")
    assert "a review by review-agent" in user.refused("teams", "--pr", "Build it")
    (task,) = user.json("status")
    assert (task["pr_number"], len(user.prompts(f"{task['id']}.review-agent"))) == (None, 2)

    # Once the team is done, a red check is mended by one agent, and that commit is reviewed too.
    user.run("board", "review", "1", "--approve", "I read it.")
    user.run("monitor")
    user.until("ready_to_merge", task["id"], seconds=90)
    assert user.files(task["branch"]) == ["README.md", "api.txt", "link.txt"]
    assert "+linked" in user.prompts(task["id"])[-1]


def test_only_approved_work_is_published_whatever_becomes_of_the_rest(user, team):
    team(
        """case $LAUNCH in
        1) delegate backend-agent API;;
        2) delegate backend-agent Extra;;
        3) tool reassign '{"item": 2, "role": "frontend-agent"}';;
        esac; echo Done""",
        backend="""if [ "$LAUNCH" = 1 ]; then echo 1 > api.txt; submit
        else echo half > half.txt; tool board_fail '{"item": 2, "reason": "Too hard."}'; fi""",
        frontend="""$(grep -o 'git diff [0-9a-f.]*' "$PROMPT") > "$NOTES/left"; echo 1 > page.txt
        echo 'QUESTION: Which colour?'""",
        review="judge true",
    )
    assert "frontend-agent asks: Which colour?" in user.refused(
        "spawn", "Build", "--team", "--task-id", "t", "--wait"
    )
    assert "+half" in (user.notes / "left").read_text()
    assert "still needs its channel" in user.refused("channel", "archive", "t")
    assert "still needs its channel" in user.refused("channel", "delete", "t", "--confirm", "t")
    assert "part of the team's work" in user.refused("board", "cancel", "1", "Not wanted.")

    user.run("kill", "t")
    user.run("board", "cancel", "2", "Not wanted.")
    user.run("channel", "archive", "t")
    user.run("retry", "t")
    user.until("ready_to_merge", seconds=60)
    assert user.files("swarm/t") == ["README.md", "api.txt"]
    assert [len(user.prompts(f"t.{name}-agent")) for name in ("backend", "frontend", "review")] == [2, 1, 1]


def test_work_outside_any_item_is_not_dropped_in_silence(user, team):
    team(
        """[ "$LAUNCH" = 1 ] && delegate backend-agent API && delegate frontend-agent Page; echo Done""",
        backend="""if [ "$LAUNCH" = 1 ]; then echo 1 > api.txt; submit; else echo 1 > more.txt; fi""",
        frontend="""echo 'QUESTION: Which colour?'""",
        review="judge true",
    )
    user.refused("spawn", "Build", "--team", "--task-id", "t", "--wait")
    user.run("board", "accept", "1")
    user.run("redirect", "t.backend-agent", "--message", "Add more.")
    user.run("board", "cancel", "2", "Not wanted.")
    eventually(lambda: user.run("monitor") and "belong to no item" in user.task()["waiting_on"])
    user.run("kill", "t.backend-agent")
    user.run("monitor")
    user.until("ready_to_merge", seconds=60)
    assert user.files("swarm/t") == ["README.md", "api.txt"]


def test_the_gate_credits_the_operator_who_approved_in_the_reviewer_s_place(user, team):
    team('[ "$LAUNCH" = 1 ] && delegate backend-agent API', backend="echo 1 > api.txt; submit", review="true")
    user.refused("spawn", "--team", "--wait", "--task-id", "t", "Build it")
    user.run("board", "review", "1", "--approve", "I read it.")
    user.run("wait", "t")
    shown = user.run("show", "t").stdout
    assert "approved by operator" in shown
    assert "operator  approved" in shown
