"""Teams and projects, from the page."""

import json
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from delivery.operations import board, channels, mail
from tests.support.console import MARKUP, confirm, press
from tests.support.crew import Crew
from tests.support.toolbox import stand_ins

pytestmark = pytest.mark.slow


def tab(page, name):
    page.get_by_role("navigation", name="Parts of the team").get_by_role("link", name=name).click()


def test_mail_is_followed_and_a_work_item_is_accepted(user, browser, console, page, inspect, monkeypatch):
    page.get_by_role("link", name="Team").click()
    expect(page.get_by_text("No team yet")).to_be_visible()
    inspect("team-empty", narrow=True)
    monkeypatch.setenv("HOME", str(user.home))
    crew = Crew(user.repo)
    crew.open("builder")
    critic = channels.add_member(
        crew.boss, "work", channels.Profile("critic", "linked", "codex", model="big")
    ).caller
    expect(page.get_by_role("listitem", name="critic")).to_contain_text("linked · codex · bigNever seen")
    channels.report(critic, "working")
    expect(page.get_by_role("listitem", name="critic")).to_contain_text("Working, seen")

    press(page, "Add item")
    page.get_by_label("Title").fill(f"Log in {MARKUP}")
    page.get_by_label("Acceptance criteria").fill("It works\nIt is tested\n")
    page.get_by_label("Owner", exact=True).select_option("builder")
    confirm(page, "Add")
    board.board_submit(crew.builder, 1, "Done")
    board.board_evidence(critic, 1, 1, "I logged in")
    crew.review(critic, 1)
    expect(page.get_by_role("region", name="In review")).to_contain_text(MARKUP)
    inspect("board")

    board.board_add(crew.boss, "Log out", ("It works",))
    page.get_by_role("region", name="To do").get_by_role("link").click()
    expect(page.get_by_role("dialog").locator(".badge")).to_have_text("To do")
    page.keyboard.press("Escape")

    page.get_by_role("link", name="Tasks").click()
    page.get_by_role("region", name="Needs you").get_by_role("link", name="Inspect").click()
    expect(page.get_by_role("dialog")).to_contain_text(
        "It workscritic: I logged inIt is testedNo evidence yet"
    )
    inspect("item", narrow=True)
    press(page, "Accept")
    page.get_by_label("What shows that this holds? It is tested").fill("I ran the tests")
    confirm(page, "Accept")
    expect(page.get_by_role("dialog")).to_contain_text("operator: I ran the tests")
    assert crew.card(1).status == "verified_complete"
    page.keyboard.press("Escape")

    tab(page, "Mail")
    mail.mail_send(critic, MARKUP, to="builder")
    last = page.get_by_role("log").get_by_role("listitem").last
    expect(last).to_contain_text(MARKUP)
    expect(last).to_contain_text("to builder: queued")
    inspect("mail")
    crew.take(crew.builder)
    expect(last).to_contain_text("to builder: delivered")
    page.get_by_label("Write to the team").fill("Well done")
    page.keyboard.press("Enter")
    expect(last).to_contain_text("to critic: queued")
    assert crew.take(crew.builder) == ["Well done"]

    tab(page, "Context")
    press(page, "Add record")
    page.get_by_label("The point").fill("Sessions last a day")
    confirm(page, "Add")
    expect(page.get_by_role("main")).to_contain_text("DecisionSessions last a day")
    inspect("context")

    tab(page, "Templates")
    press(page, "New template")
    page.get_by_label("Name", exact=True).fill("pair")
    page.get_by_label("backend-agent").check()
    confirm(page, "Save")
    file = user.repo / ".openclaw/team.toml"
    assert "[templates.pair" in file.read_text()
    inspect("templates", narrow=True)

    probe = json.dumps([sys.executable, str(Path(stand_ins.__file__).with_name("probe.py"))])
    file.write_text(f'[servers.probe]\ncommand = {probe}\nroles = ["backend-agent"]\n')
    tab(page, "Integrations")
    expect(page.get_by_role("list", name="Agents and this machine")).to_contain_text("sandbox: Fine")
    press(page, "Test probe")
    expect(page.get_by_role("list", name="Tool servers")).to_contain_text("probe: FineConnected, with")
    inspect("integrations")

    user.git("init", "--quiet", other := user.folder / "other")
    press(page, "my repö")
    press(page, "Add a project")
    page.get_by_label("Folder").fill(str(other))
    confirm(page, "Add")
    expect(page).to_have_title("other · delivery")
    page.get_by_role("link", name="Team").click()
    expect(page.get_by_text("No team yet")).to_be_visible()
    assert not (other / ".openclaw").exists()

    with browser.new_context() as stranger:
        (blank := stranger.new_page()).goto(console.origin)
        expect(blank.get_by_text("no valid token")).to_be_visible()
