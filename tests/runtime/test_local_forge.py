"""Merging and reviewing with no hosted forge."""

import pytest

pytestmark = pytest.mark.slow
OWN_FILE = 'echo "$DELIVERY_TASK_ID" > "$DELIVERY_TASK_ID.txt"'


@pytest.fixture
def remote(user):
    """A remote on disk, and someone else's clone of it."""
    bare, other = user.folder / "remote.git", user.folder / "other"
    user.git("clone", "--quiet", "--bare", user.repo, bare)
    user.git("remote", "add", "origin", bare)
    user.git("clone", "--quiet", bare, other)
    return other


def test_merge_moves_the_base_around_uncommitted_edits_and_pushes_nothing(user, remote):
    task = user.deliver()
    user.write({"README.md": "my edit\n", "staged.txt": "1\n"})
    user.git("add", "staged.txt")
    published = user.git("ls-remote", "origin")
    assert user.json("merge", "t")["status"] == "merged"
    assert user.git("rev-parse", "main") == task["head_commit"]
    assert user.git("status", "--porcelain") == "M README.md\nA  staged.txt"
    assert user.git("ls-remote", "origin") == published
    assert user.run("merge", "t").returncode == 0


@pytest.mark.parametrize("name", ["README.md", "work.txt"])
def test_merge_refuses_when_uncommitted_edits_overlap(user, name):
    user.agent("echo agent >> README.md; echo agent > work.txt")
    user.deliver()
    user.git("config", "merge.autoStash", "true")
    user.write({name: "mine\n"})
    assert name in user.refused("merge", "t")
    assert (user.repo / name).read_text() == "mine\n"
    assert user.monitor()["status"] == "ready_to_merge"
    user.git("stash", "--include-untracked")
    assert user.json("merge", "t")["status"] == "merged"


def test_merge_works_while_the_user_is_on_another_branch(user):
    user.deliver()
    user.git("checkout", "-qb", "feature")
    user.run("merge", "t")
    assert "work.txt" in user.files("main")
    assert not (user.repo / "work.txt").exists()


def test_when_the_base_has_moved_the_merged_result_is_checked_first(user):
    user.configure(check_command='ls *.txt | xargs >> "$NOTES/checked"')
    user.deliver()
    moved = user.commit({"base.txt": "1\n"})
    assert "checking the merged result" in user.run("merge", "t").stderr
    assert (user.notes / "checked").read_text() == "work.txt\nbase.txt work.txt\n"
    assert user.git("rev-parse", "main^1") == moved
    assert (user.task()["status"], len(user.prompts())) == ("merged", 1)


def test_a_merged_result_that_fails_the_check_is_not_merged(user):
    user.configure(check_command="! { test -e base.txt && test -e work.txt && echo they clash; }")
    user.agent('[ "$LAUNCH" = 1 ] && echo 1 > work.txt || mv work.txt renamed.txt')
    user.deliver()
    moved = user.commit({"base.txt": "1\n"})
    assert "was not merged" in user.refused("merge", "t")
    user.until("ready_to_merge", attempt_count=2)
    assert user.git("rev-parse", "main") == moved
    assert "they clash" in user.prompts()[1]


def test_two_merges_at_once_both_land(user):
    user.configure(check_command="true")
    user.agent(OWN_FILE)
    for name in "ab":
        user.deliver(task=name)
    merges = [user.start("merge", name) for name in "ab"]
    said = [process.communicate()[0] for process in merges]
    assert [process.returncode for process in merges] == [0, 0], said
    assert user.files("main") == ["README.md", "a.txt", "b.txt"]
    assert user.git("status", "--porcelain") == ""


def test_a_task_that_is_not_ready_is_not_merged(user):
    user.agent("sleep 600")
    user.spawn()
    assert "running, not ready to merge" in user.refused("merge", "t")


def test_a_commit_added_after_ready_is_checked_and_never_merged_unseen(user):
    user.configure(check_command="test ! -e bad.txt")
    user.agent("rm -f bad.txt; echo 1 > work.txt")
    user.deliver()
    user.git("checkout", "-q", "swarm/t")
    theirs = user.commit({"bad.txt": "1\n"})
    user.git("checkout", "-q", "main")
    user.refused("merge", "t")
    user.until("ready_to_merge", attempt_count=2)
    assert user.git("rev-parse", "swarm/t^") == theirs
    assert user.files("main") == ["README.md"]


def test_a_check_configured_after_ready_is_run(user):
    assert "delivery init --check" in user.run("spawn", "--task-id", "t", "Do the work").stderr
    user.until("ready_to_merge")
    user.configure(check_command="false", max_attempts=1)
    user.run("monitor")
    user.until("abandoned")


def test_a_conflict_goes_to_the_agent_with_both_sides_and_no_marker_is_published(user):
    user.configure(max_attempts=2)
    user.agent(
        "case $LAUNCH in 1) echo ours > README.md;; 2) touch other;;"
        ' 3) grep -q "<<<<" README.md && echo both > README.md;; esac'
    )
    user.deliver()
    base = user.commit({"README.md": "theirs\n"})
    user.run("monitor")
    user.until("ready_to_merge", attempt_count=3)
    assert "+theirs" in user.prompts()[1]
    assert "markers remain in README.md" in user.prompts()[2]
    assert user.git("rev-parse", "swarm/t^2") == base
    assert "<<<<" not in user.git("log", "-p", "-m", "swarm/t")
    user.run("merge", "t")
    assert (user.repo / "README.md").read_text() == "both\n"


@pytest.mark.parametrize("how", [["merge", "--no-ff", "-m", "By hand"], ["merge", "--squash"]])
def test_a_merge_by_hand_is_noticed_and_cleaned_without_complaint(user, how):
    user.deliver()
    user.git(*how, "swarm/t")
    user.git("commit", "-q", "--allow-empty", "-m", "Done")
    assert user.monitor()["status"] == "merged"
    assert user.run("cleanup").stderr == ""
    assert user.git("branch", "--format=%(refname:short)") == "main"


@pytest.mark.parametrize("ahead", ["remote", "local"])
def test_a_task_starts_from_whichever_base_is_ahead(user, remote, ahead):
    user.commit({"newer.txt": "1\n"}, remote if ahead == "remote" else None)
    user.git("push", "--quiet", cwd=remote)
    user.deliver()
    assert "newer.txt" in user.files("swarm/t")
    assert "newer.txt" not in user.run("diff", "t").stdout
    user.run("merge", "t")
    assert (user.repo / "newer.txt").exists()


def test_a_queued_task_starts_from_the_base_as_it_is_then(user):
    user.agent(OWN_FILE)
    user.deliver(task="a")
    assert "merge of a" in user.spawn("--after", "a", task="b")["waiting_on"]
    user.run("merge", "a")
    user.until("ready_to_merge", "b")
    assert user.files("swarm/b") == ["README.md", "a.txt", "b.txt"]


def test_an_unknown_host_is_refused_and_forge_local_serves_it(user):
    user.git("remote", "add", "origin", "http://127.0.0.1:1/team/project.git")
    assert "forge=local" in user.refused("spawn", "Do the work")
    user.configure(forge="local")
    user.deliver()


def test_a_change_request_goes_to_the_agent_then_waits_for_the_reviewer(user):
    user.configure(max_attempts=1, required_reviews="Developer")
    user.agent('echo "$LAUNCH" > work.txt')
    user.spawn()
    assert "approval of this commit by Developer" in user.until("ci_passed")["waiting_on"]
    user.run("review", "t", "--request-changes", "-m", "Rename the thing")
    assert "review again" in user.until("review_changes_requested", attempt_count=2)["waiting_on"]
    assert "Rename the thing" in user.prompts()[1]
    user.refused("merge", "t")
    assert user.json("review", "t", "--approve")["status"] == "ready_to_merge"
    assert len(user.prompts()) == 2


def test_auto_merge_carries_a_plan_through_in_order(user):
    user.configure(auto_merge=True, check_command="true")
    user.agent(f'ls *.txt | xargs > "$NOTES/$DELIVERY_TASK_ID.saw"; {OWN_FILE}')
    plan = [("c", '["a", "b"]'), ("a", "[]"), ("b", '"a"')]
    text = "".join(
        f'[[task]]\nid = "{name}"\nprompt = "Write {name}"\nafter = {after}\n' for name, after in plan
    )
    user.write({"plan.toml": text}, user.folder)
    tasks = user.json("spawn", "--from", user.folder / "plan.toml")
    assert [task["id"] for task in tasks] == ["a", "b", "c"]
    user.until("merged", "c")
    assert (user.notes / "c.saw").read_text() == "a.txt b.txt\n"


def test_a_change_that_a_conflict_has_emptied_is_not_ready(user):
    user.agent('[ "$LAUNCH" = 1 ] && echo ours > README.md || echo theirs > README.md')
    user.deliver()
    user.commit({"README.md": "theirs\n"})
    user.run("monitor")
    assert "no longer changes anything" in user.until("ci_passed", attempt_count=2)["waiting_on"]
