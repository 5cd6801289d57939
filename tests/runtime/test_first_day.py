"""What a newcomer's own set-up runs into."""

import pytest

from delivery.runtime import missing_programs
from tests.support.forges.fixtures import on

pytestmark = pytest.mark.slow


def test_a_mistyped_check_costs_one_turn_and_its_retry_none(user):
    user.configure(check_command="tesst -e work.txt")
    done = user.run("spawn", "--task-id", "t", "--wait", "Do the work", code=1)
    assert "check_command starts with tesst, which is not on your PATH" in done.stderr
    assert "check_command names tesst, which was not found" in done.stderr

    user.configure(check_command="test -e work.txt")
    user.run("retry", "t")
    assert (user.until("ready_to_merge")["attempt_count"], len(user.prompts())) == (1, 1)


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("npm test", "/bin/sh: 1: jest: not found"),
        ("./check", "/bin/bash: line 1: ./check: No such file or directory"),
        (". .venv/bin/activate && pytest", "/bin/bash: line 1: pytest: command not found"),
    ],
)
def test_a_program_that_the_agent_may_have_lost_is_the_agent_s_to_mend(command, output):
    assert missing_programs.reported(command, output) is None


def test_the_shell_s_own_words_are_no_missing_programs():
    commands = ("cd app && make", "if true; then make; fi", "CI=1 make", "f () { :; }; f", "tesst -e x")
    found = [missing_programs.foreseen(command, {"PATH": "/nowhere"}) for command in commands]
    assert found == [None, None, None, None, "tesst"]


def test_waiting_tells_of_each_failure_and_ends_with_the_last_one_s_lines(user):
    user.configure(check_command='cat work.txt; exit "$DELIVERY_ATTEMPT"', max_attempts=2)
    user.agent('[ "$LAUNCH" = 1 ] || await go; echo "error: number $LAUNCH" > work.txt')
    with user.start("spawn", "--task-id", "t", "--wait", "Do the work") as waiting:
        assert any(line.startswith("t: The check failed with exit code 1") for line in waiting.stdout)
        user.release("go")
        assert "Last failure (check_failed)\n  error: number 2\nerror: Task t" in waiting.stdout.read()


@on("github")
def test_the_pre_push_hook_runs_in_the_sandbox_and_can_stop_the_push(member, repository):
    hook = """#!/bin/sh
        read -r here commit there old; echo "$1 $there $old $(git rev-parse "$here") $commit" >> "$NOTES/pushes"
        echo "$here $commit $there $old" | git lfs pre-push "$@" || exit
        touch "$HOME/escaped"; ! git grep TODO "$commit"
    """
    member.write({".git/hooks/pre-push": hook})
    (member.repo / ".git/hooks/pre-push").chmod(0o755)
    member.git("lfs", "install", "--local", "--skip-repo")
    member.agent("""if [ "$LAUNCH" = 1 ]; then echo '*.bin filter=lfs' > .gitattributes
            echo TODO | tee a.bin > work.txt
        else rm .gitattributes a.bin; echo done > work.txt; fi""")
    member.spawn()
    head = member.until("pr_created", attempt_count=2)["head_commit"]
    assert member.states()[:3] == ["running", "failed", "running"]
    assert "The pre-push hook failed" in member.prompts()[1]
    assert "work.txt:TODO" in member.prompts()[1]
    last = (member.notes / "pushes").read_text().splitlines()[1]
    assert last == f"origin refs/heads/swarm/t {'0' * 40} {head} {head}"
    assert not (member.home / "escaped").exists()


@on("github")
def test_a_template_in_another_encoding_is_named_and_holds_nothing_up(member, repository):
    repository.push("main", {"pull_request_template.md": "# Change\n".encode("utf-16-le").decode()})
    member.spawn()
    member.until("pr_created")
    assert "pull_request_template.md is not UTF-8 text" in repository.pulls()[0].body
