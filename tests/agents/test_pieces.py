"""Text as it arrives, in a direct run."""

import json

import pytest

from delivery.agents import registry
from delivery.agents.acp.updates import Translator
from delivery.agents.events import Delta, Text
from delivery.evidence.masking import mask
from delivery.runtime.direct.conversation import Conversation, line_of
from delivery.runtime.direct.entries import Note
from delivery.runtime.direct.pieces import Pieces

SECRETS = ("hunter2-hunter2", "correct horse\nbattery staple")


@pytest.mark.parametrize(
    "secret",
    [
        *SECRETS,
        "ghp_" + "Z9" * 20,
        'password = "open up sesame"',
        "Authorization: Bearer Zz0123456789",
        "https://me:Zz01234@host.example/",
        "-----BEGIN PRIVATE KEY-----\nZZZZ ZZZZ\n" + "Z" * 64 + "\n-----END PRIVATE KEY-----",
        "hunter2-\x1b[0mhunter2",
    ],
)
def test_no_part_of_a_secret_shows_however_it_is_split(secret: str) -> None:
    message = f"So it is {secret} and\nno other. "
    whole = mask(message.replace("\x1b[0m", ""), SECRETS)
    assert "***" in whole
    for size in range(1, 12):
        pieces = Pieces(SECRETS)
        shown = "".join(pieces.add(message[at : at + size], now=at) for at in range(0, len(message), size))
        assert shown == ("So it is " if "BEGIN" in secret else whole)


def test_pieces_are_batched() -> None:
    pieces = Pieces(())
    batches = [batch for n in range(1000) if (batch := pieces.add("word ", now=n / 1000))]
    assert (batches[0], len(batches)) == ("word ", 7)


def test_a_message_without_end_is_not_held_whole() -> None:
    gemini, acp, piece = registry.load("gemini-cli", None).reader(), Translator(), "word " * 20_000
    line = json.dumps({"type": "message", "role": "assistant", "content": piece})
    update = {"session_update": "agent_message_chunk", "content": {"text": piece}}
    for read in (lambda: gemini.read(line), lambda: acp.update(update)):
        texts = [event.text for _ in range(25) for event in read() if isinstance(event, Text)]
        assert texts == [piece * 11] * 2


def test_only_a_message_that_is_not_whole_is_read_in_pieces(tmp_path) -> None:
    conversation = Conversation(tmp_path)
    entries = [Delta("A "), Text("A cat."), Delta("Cut "), Note("Stopped."), Delta("So "), Delta("far ")]
    with conversation.open_record() as record:
        record.writelines(f"{line_of(entry)}\n".encode() for entry in entries)
    assert [entry for _, entry in conversation.entries()] == entries[1:]


@pytest.mark.agents
@pytest.mark.slow
@pytest.mark.parametrize("driver", ["claudecode"])
def test_a_real_agents_pieces_are_recorded_and_a_split_secret_is_in_no_file(user, model) -> None:
    from tests.support.model_server import Say, steps

    model.script = steps(Say("It is so: quince01medlar02 and no other"))
    user.env["MY_TOKEN"] = "quince01medlar02"
    shown = user.run("plan", "-c", "talk", "Say it.").stdout

    folder = user.home / ".openclaw/delivery/conversations/talk"
    records = [json.loads(line) for line in (folder / "events.jsonl").read_text().split("\n") if line]
    said = [(record["type"], record["text"]) for record in records if record["type"] in ("Delta", "Text")]
    assert (said[0], said[-1]) == (("Delta", "It is so: "), ("Text", "It is so: *** and no other"))
    assert shown.count("It is so") == 1
    for name in ("events.jsonl", "transcript.log", "transcript.jsonl"):
        assert "quince" not in (folder / name).read_text()
