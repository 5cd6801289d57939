"""`spawn --race`: one task, one pull request, and nobody's work lost."""

import pytest

from tests.support.forges.fixtures import on
from tests.support.user import eventually

pytestmark = pytest.mark.slow

CHECK = 'echo ran >> "$NOTES/checks"; grep -x right answer.txt || { echo "error: not right"; exit 1; }'


def launches(user):
    return sorted(path.name for path in user.notes.glob("*.prompt.*"))


def test_the_first_to_pass_is_published_and_the_others_are_stopped_and_kept(user):
    user.configure(check_command=CHECK)
    user.agent("echo wrong > answer.txt", name="hasty")
    user.agent("await slow; await checks; echo right > answer.txt; echo My summary", name="good")
    user.agent("echo half > half.txt; reached slow; sleep 600", name="slow")
    task = user.deliver("--race", "hasty,good,slow")
    assert (task["driver"], task["attempt_count"], user.file("swarm/t", "answer.txt")) == ("good", 1, "right")
    assert launches(user) == ["t.good.prompt.1", "t.hasty.prompt.1", "t.slow.prompt.1"]
    assert (user.notes / "checks").read_text() == "ran\nran\n", "the winner is not checked again"
    assert [each["id"] for each in user.json("status")] == ["t"]
    assert ["My summary" in pull["body"] for pull in user.sql("SELECT body FROM local_pulls")] == [True]
    assert "t.hasty: The check failed" in user.run("show", "t").stdout
    assert "My summary" in user.run("logs", "t").stdout
    assert not list((user.repo / ".openclaw/tasks").glob("t.*/environment.json"))

    user.run("merge", "t")
    assert "refs/delivery/kept/t.slow/1" in user.run("cleanup").stdout
    assert user.file("refs/delivery/kept/t.slow/1", "half.txt") == "half"
    assert user.file("refs/delivery/kept/t.hasty/1", "answer.txt") == "wrong"
    assert len(user.git("worktree", "list").splitlines()) == 1


@on("github")
def test_when_none_passes_the_furthest_is_retried_with_its_evidence(member, repository):
    member.configure(check_command=CHECK)
    member.agent("echo QUESTION: what?", name="lost")
    member.agent('grep -q "not right" "$PROMPT" && echo right > answer.txt || echo wrong > answer.txt')
    member.spawn("--race", "lost,scripted")
    task = member.until("pr_created")
    assert (task["driver"], task["attempt_count"], len(launches(member))) == ("scripted", 2, 3)
    assert [pull.branch for pull in repository.pulls()] == ["swarm/t"]


def test_a_race_takes_a_redirect_a_kill_and_a_retry(user):
    user.agent('echo "$DELIVERY_TASK_ID" >> who.txt; [ "$DELIVERY_TASK_ID" = t ] || sleep 600')
    assert "the race between" in user.spawn("--race", "scripted,scripted")["waiting_on"]
    eventually(lambda: len(launches(user)) == 2)
    user.run("redirect", "t", "Use tabs")
    eventually(lambda: ["Use tabs" in "".join(user.prompts(f"t.scripted-{n}")) for n in (1, 2)] == [True] * 2)
    assert user.json("kill", "t")["kept_on"] == [f"swarm-attempt/t.scripted-{n}/1" for n in (1, 2)]
    assert {row["settled"] for row in user.sql("SELECT settled FROM tasks")} == {1}

    user.run("retry", "t")
    user.until("ready_to_merge")
    assert "Use tabs" in user.prompts()[0]
    assert user.file("swarm/t", "who.txt").startswith("t.scripted-")


@pytest.mark.parametrize(
    ("words", "code"),
    [(["scripted"], 2), (["scripted,scripted", "--model", "m"], 2), (["scripted,nobody"], 1)],
)
def test_a_bad_race_is_refused_before_anything_is_made(user, words, code):
    user.refused("spawn", "Do the work", "--race", *words, code=code)
    assert not (user.repo / ".openclaw").exists()
