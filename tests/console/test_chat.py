"""Chat, from the page."""

import shlex
import signal
import sys
import threading

import pytest
from playwright.sync_api import expect

from tests.support.acp import agent
from tests.support.console import MARKUP, confirm, press
from tests.support.model_server import Hang, Plan, Say, Shell, Think, server, steps

pytestmark = pytest.mark.slow

ANSWER = f"""The first half comes **early**, and these words fill it up to the middle of the whole answer, {"la " * 40}

| File | State |
|---|---|
| `note.txt` | written |

{MARKUP}

![a picture](/picture.png) [a trap](javascript:alert(3)) and the end."""


@pytest.fixture
def second_half(monkeypatch):
    """The model holds back the second piece of ANSWER until this is set."""
    released, send = threading.Event(), server._Handler._send

    def slowly(handler, response):
        write = handler.wfile.write

        def in_two(data):
            cut = max(0, data.rfind(b"event: content_block_delta"))
            write(data[:cut])
            released.wait(120 if cut else 0)
            write(data[cut:])

        handler.wfile.write = in_two if "and the end." in response.body else write
        send(handler, response)
        handler.wfile.write = write

    monkeypatch.setattr(server._Handler, "_send", slowly)
    yield released
    released.set()


def say(page, text):
    page.get_by_label("Message the agent").fill(text)
    press(page, "Send")


@pytest.mark.agents
@pytest.mark.parametrize("driver", ["claudecode"])
def test_a_real_agent_streams_shows_its_tools_and_outlasts_a_restart(
    user, model, second_half, console, page, inspect
):
    def script(request):
        attached = shlex.quote(next(line[2:] for line in request.text.splitlines() if "/attached-" in line))
        plan = Plan((("Read the brief", True), ("Write the note", False)))
        return steps(
            plan, Think("The brief says what to write.", Shell(f"tee note.txt < {attached}")), Say(ANSWER)
        )(request)

    model.script = script
    page.get_by_role("link", name="Chat").click()
    expect(page.get_by_text("No chats yet")).to_be_visible()
    inspect("chat-empty")
    press(page, "Exec")
    page.locator("[type=file]").set_input_files(
        {"name": "the brief.txt", "mimeType": "text/plain", "buffer": b"be brief\n"}
    )
    say(page, f"Write a note {MARKUP}")

    messages, work = page.get_by_role("log"), page.get_by_role("complementary")
    expect(messages.locator(".draft strong")).to_have_text("early")
    expect(work).to_contain_text("Outputbe brief")
    expect(work).to_contain_text("The brief says what to write.")
    expect(work.get_by_role("region", name="To-do list")).to_contain_text(
        "1 of 2Read the brief (done)Write the note"
    )

    page.tolerated.append("net::ERR_")
    page.get_by_label("Message the agent").fill("Half a thought")
    console.end(signal.SIGKILL)
    expect(page.get_by_role("alert")).to_contain_text("Not connected")
    console.start()
    expect(page.get_by_role("alert")).to_have_count(0)
    second_half.set()
    expect(messages.get_by_role("region", name="Files changed")).to_contain_text("note.txtadded")
    expect(messages.get_by_role("cell", name="written")).to_have_count(1)
    assert messages.inner_text().count(MARKUP) == 2
    assert messages.locator("img, script, a, .draft").count() == 0
    inspect("chat")

    page.reload()
    expect(page.get_by_label("Message the agent")).to_have_value("Half a thought")
    model.script = steps(Hang())
    say(page, "And then?")
    expect(page.get_by_role("button", name="Stop", exact=True)).to_be_visible()
    asked = model.wait_for(lambda request: "And then?" in request.text)
    assert "Write a note" in asked.text
    assert "<earlier_conversation>" not in asked.text  # its own session goes on
    press(page, "Stop")
    expect(messages).to_contain_text("Stopped · Exec · claudecode")

    press(messages, "Undo")
    confirm(page, "Undo")
    assert not (user.repo / "note.txt").exists()
    expect(messages).to_contain_text("Undone")


@pytest.fixture
def asking_agent(user):
    user.configure(
        driver_mine_acp_command=shlex.join([sys.executable, agent.__file__]), default_driver="mine-acp"
    )


def test_permission_is_given_in_place_and_a_chat_becomes_a_task(user, asking_agent, page, inspect):
    page.get_by_role("link", name="Chat").click()
    press(page, "Exec")
    page.get_by_label("Ask first").check()
    say(page, "touch denied")
    request, messages = page.get_by_role("region", name="Permission request"), page.get_by_role("log")
    expect(request).to_contain_text("touch denied")
    inspect("permission")
    press(request, "Deny")
    expect(messages).to_contain_text("I heard of 0 earlier turns.")

    page.reload()
    say(page, "touch allowed")
    expect(request).to_be_visible()
    page.get_by_role("link", name="Tasks").click()
    page.get_by_role("region", name="Needs you").get_by_role("link", name="Decide").click()
    press(request, "Allow once")
    expect(messages).to_contain_text("allowedadded")
    assert sorted(path.name for path in user.repo.glob("[a-z]*")) == ["allowed"]

    press(page, "Rename")
    page.get_by_label("Title").fill("Touching")
    confirm(page, "Rename")
    user.run("stop")  # so that the task is only recorded
    press(page, "Make it a task")
    confirm(page, "Start task")
    expect(page.get_by_role("heading", level=1)).to_have_text("touch denied")
    assert "<user>\ntouch allowed\n</user>" in user.json("status")[0]["prompt_text"]

    page.get_by_role("link", name="Chat").click()
    page.get_by_role("link", name="Touching").click()
    press(page, "Delete")
    confirm(page, "Delete")
    expect(page.get_by_text("No chats yet")).to_be_visible()


def test_a_team_is_stopped_from_the_chat_and_goes_on_with_the_next_message(user, page, inspect):
    servers = "".join(f"[servers.{name}]\nenabled = false\n" for name in ("context7", "tavily", "composio"))
    user.write({".openclaw/team.toml": servers}, user.home)
    user.agent(
        '[ "$LAUNCH" = 1 ] && { echo Reading the code; await never; }; echo "Nothing needs to **change**."'
    )
    page.get_by_role("link", name="Chat").click()
    press(page, "Team")
    say(page, "Tidy up")
    messages = page.get_by_role("log")
    expect(messages).to_contain_text("[master] Reading the code")
    messages.get_by_role("link", name="Board").click()
    expect(page.get_by_role("listitem", name="master")).to_contain_text("managed · scriptedWorking")
    inspect("managed")

    page.go_back()
    press(page, "Stop")
    expect(messages).to_contain_text("Stopped · Team")
    say(page, "Only look")
    expect(messages.locator("strong")).to_have_text("change")
    [task] = user.json("status")
    assert "Only look" in user.prompts(task["id"])[1]
