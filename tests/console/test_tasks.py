"""Tasks, from the page."""

import os
import signal

import pytest
from playwright.sync_api import expect

from tests.support.console import MARKUP, confirm, press

pytestmark = pytest.mark.slow


def test_a_task_is_spawned_watched_through_a_retry_and_merged(user, console, page, inspect):
    user.configure(check_command="grep -q fixed work.txt || { echo 'error: work.txt is not fixed'; exit 1; }")
    user.agent(f"""case $LAUNCH in
        1) seq 30000; echo '{MARKUP}'; await first; echo broken > work.txt;;
        *) echo 'fixed {MARKUP}' > work.txt; echo Mending it; await second;;
        esac""")
    expect(page.get_by_text("No tasks yet")).to_be_visible()
    assert console.token not in page.url
    inspect("tasks-empty")

    page.keyboard.press("n")
    page.get_by_label("What should be done?").fill(f"Fix {MARKUP}")
    page.get_by_label("Base branch").fill("nowhere")
    page.tolerated.append("409")
    press(page, "Start task")
    expect(page.get_by_role("alert")).to_contain_text("no branch nowhere. Fill in “Base branch”, or")
    inspect("spawn", narrow=True)
    page.get_by_label("Base branch").fill("")
    page.keyboard.press("Control+Enter")

    expect(page.get_by_role("heading", level=1)).to_have_text(f"Fix {MARKUP}")
    log = page.get_by_role("log")
    expect(log).to_contain_text(f"30000\n{MARKUP}")
    page.reload()
    expect(log).to_contain_text(MARKUP)
    assert "\n15000\n" not in log.text_content()
    press(page, "Show earlier lines")
    expect(log).to_contain_text("14999\n15000\n")
    numbers = [int(word) for word in log.inner_text().split() if word.isdigit()]
    assert numbers == list(range(numbers[0], 30001))

    user.release("first")
    expect(log).to_contain_text("Mending it")
    expect(page.get_by_role("region", name="Timeline")).to_contain_text("CI failed")
    inspect("task")
    page.get_by_role("link", name="Changes").click()
    expect(page.locator(".diff .added")).to_contain_text(f"fixed {MARKUP}")  # not committed yet
    inspect("diff", narrow=True)
    page.get_by_role("link", name="Attempts").click()
    task = user.json("status")[0]["id"]
    given = page.get_by_label("What attempt 2 was given").text_content()
    assert "error: work.txt is not fixed" in given
    assert given in user.prompts(task)[1]

    user.release("second")
    page.keyboard.press("u")
    yours = page.get_by_role("region", name="Needs you")
    expect(yours).to_contain_text(f"Fix {MARKUP}")
    expect(yours.get_by_label("7 of 7 gates pass")).to_be_visible()
    expect(page).to_have_title("(1) my repö · delivery")
    assert "new commit" in console.call("merging.merge", status=409, task_id=task, commit="0" * 40)["error"]
    press(yours, "Merge")
    confirm(page, "Merge")
    expect(page.get_by_role("region", name="Finished")).to_contain_text("Merged")
    assert user.file("main", "work.txt") == f"fixed {MARKUP}"

    page.keyboard.press("4")
    expect(page.locator(".tiles")).to_contain_text("Merge rate100%1 of 1 finishedAttempts per merge2.0")
    inspect("stats")


def test_tasks_are_answered_reviewed_stopped_killed_and_cleaned_up(user, console, page, inspect):
    user.agent("""case $DELIVERY_TASK_ID.$LAUNCH in
        asks.1) echo 'Which colour should it be?';;
        asks.*) echo "$LAUNCH" > colour.txt;;
        *) echo half > half.txt; echo "Launch $LAUNCH"; await never;;
        esac""")
    user.spawn(task="slow", prompt="Take long")
    user.spawn(task="asks", prompt="Paint it")
    yours, slow = page.get_by_role("region", name="Needs you"), page.locator("[data-task=slow]")
    expect(yours).to_contain_text("Which colour should it be?")
    expect(slow).to_contain_text("Launch 1")
    inspect("tasks", narrow=True)
    press(yours, "Answer")
    page.get_by_label("Message").fill("Green")
    confirm(page, "Send")
    expect(yours).to_contain_text("Ready")
    assert "Green" in user.prompts("asks")[1]

    page.keyboard.press("j")
    page.keyboard.press("Enter")
    press(page, "Review")
    page.get_by_label("Comment").fill("Darker")
    confirm(page, "Submit review")
    page.keyboard.press("u")
    expect(yours).to_contain_text("to review again")
    assert "Darker" in user.prompts("asks")[2]
    press(yours, "Review")
    page.get_by_label("Verdict").select_option("approve")
    confirm(page, "Submit review")
    expect(yours).to_contain_text("Ready")

    press(page, "Stop everything")
    page.get_by_label("Reason").fill("Lunch")
    confirm(page, "Stop everything")
    expect(page.get_by_role("alert")).to_contain_text("Lunch")
    expect(slow).to_contain_text("Paused")
    assert (user.task("slow")["paused"], user.task("slow")["run"]) == (1, None)
    inspect("stopped")
    press(page, "Resume")
    expect(slow).to_contain_text("Launch 2")

    os.kill(user.runner("slow"), signal.SIGKILL)
    press(yours, "Recover")
    expect(slow).to_contain_text("Launch 3")

    page.get_by_label("Search tasks").fill("long")
    expect(page.locator("[data-task]")).to_have_count(1)
    slow.get_by_role("link").click()
    press(page, "Kill")
    confirm(page, "Kill")
    press(page, "Retry")
    confirm(page, "Retry")
    expect(page.get_by_role("log")).to_contain_text("Launch 4")
    user.run("kill", "slow")
    press(page, "Clean up")
    expect(page.get_by_role("dialog")).to_contain_text("kept on refs/delivery/kept/slow/")
    confirm(page, "Clean up")
    assert user.task("slow")["cleaned_at"]

    reason = "`delivery retry slow` takes a --message or another --driver. `delivery kill asks` ends that."
    user.sql("UPDATE tasks SET last_error_reason = ? WHERE id = 'slow'", reason)
    expect(page.locator("p.banner")).to_have_text(
        "“Retry” takes a message or another agent. delivery kill asks ends that."
    )
