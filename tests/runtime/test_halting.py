"""`delivery stop` and `delivery resume`."""

import pytest

from tests.runtime.test_hosted_scenarios import green, opened, settled
from tests.support.forges.fixtures import on

pytestmark = pytest.mark.slow


def test_a_stop_outlasts_every_process_and_resume_lifts_only_what_it_paused(user):
    user.configure(max_attempts=1, auto_merge=True)
    user.agent(
        'case $DELIVERY_TASK_ID.$LAUNCH in asks.*) echo "QUESTION: why?"; exit ;; '
        "long.1) echo 1 > half.txt; reached long; sleep 600 ;; t.1) reached t; await go ;; esac\n"
        'echo 1 > "$DELIVERY_TASK_ID.txt"'
    )
    for name in ("asks", "t", "long"):
        user.spawn(task=name)
    user.until("failed", "asks")
    user.reached("t")
    user.reached("long")

    assert user.json("stop")["finishing"] == ["t", "long"]
    user.release("go")
    assert user.until("running", run=None)["pr_number"] is None
    assert user.json("stop", "--interrupt")["interrupted"] == ["long"]
    assert "delivery resume" in user.spawn(task="late")["waiting_on"]
    user.tmux("kill-server")
    user.run("monitor")
    assert [len(user.prompts(name)) for name in ("t", "long", "late")] == [1, 1, 0]
    assert user.sql("SELECT * FROM local_pulls") == []
    assert "delivery resume" in user.refused("merge", "t")
    assert "delivery resume" in user.refused("exec", "Edit it")

    user.run("resume")
    for name in ("t", "long", "late"):
        assert settled(user, "merged", name)["attempt_count"] == 1
    assert "half.txt" in user.files("main")
    assert user.task("asks")["waiting_on"].endswith("why?")
    assert user.run("resume").stdout == "Nothing was stopped.\n"


@on("github")
def test_a_token_that_stops_working_needs_a_person_and_retry_saves_a_new_one(member, repository):
    opened(member)
    tokens = {name: member.env.pop(name) for name in repository.tokens}
    saved = member.repo / ".openclaw/tasks/t/environment.json"
    for token in tokens.values():
        saved.write_text(saved.read_text().replace(token, "expired-0123456789"))
    task = member.monitor()
    assert (task["status"], task["needs_person"]) == ("pr_created", 1)
    member.run("retry", "t", env=tokens)
    green(member, repository)
    assert settled(member, "ready_to_merge")["attempt_count"] == 1
