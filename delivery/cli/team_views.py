"""Channels, mail, work items and records as a person sees them."""

import time
from collections.abc import Callable
from typing import Annotated, TypeVar

import typer

from delivery.cli import output, views
from delivery.cli.options import Format
from delivery.core.cutting import to_line
from delivery.operations.board import Card, Line
from delivery.operations.channels import Overview, Presence
from delivery.operations.mail import Fate, Mail
from delivery.operations.records import Record

T = TypeVar("T")
ChannelOption = Annotated[
    str | None, typer.Option("--channel", "-c", help="The channel; by default the only open one.")
]


def group(about: str) -> typer.Typer:
    return typer.Typer(help=about, no_args_is_help=True)


def show(format: Format, value: T, as_text: Callable[[T], object]) -> None:
    output.as_json(value) if format == Format.JSON else as_text(value)


def channels(found: list[Overview]) -> None:
    rows = [
        (
            each.name,
            _state(each),
            str(len(each.members)),
            str(each.open_items),
            str(each.unread),
            each.purpose,
        )
        for each in found
    ]
    if not rows:
        return print("No channel is open. `delivery channel create NAME` makes one; --all lists archives.")
    return views.grid(rows, ("CHANNEL", "STATE", "MEMBERS", "ITEMS", "FOR YOU", "PURPOSE"))


def channel(found: Overview) -> None:
    origin = f", resumed from {found.resumed_from}" if found.resumed_from else ""
    output.say(f"{found.name}: {_state(found)}{origin}. {found.purpose}".strip())
    print(f"Unfinished items: {found.open_items}. Messages for you: {found.unread}.\n", flush=True)
    if found.members:
        views.grid([_member(each) for each in found.members], ("ROLE", "MODE", "AGENT", "QUEUED", "STATUS"))
    else:
        print(f"No members yet. An agent can join it, or run `delivery channel add {found.name} ROLE`.")


def mails(found: list[Mail]) -> None:
    rows = [
        (str(each.id), _ago(each.created_at), each.sender, fates(each.to), to_line(each.text, 80))
        for each in found
    ]
    views.grid(rows, ("NO", "SENT", "FROM", "TO", "TEXT")) if rows else print("No mail.")


def mail(found: Mail) -> None:
    inbox([found])
    views.section("To", [(fate.role, fate.state, fate.detail) for fate in found.to])


def inbox(found: list[Mail]) -> None:
    for each in found:
        facts = [f"Message {each.id} from {each.sender}", _ago(each.created_at)]
        facts += [each.kind] if each.kind not in ("message", "system") else []
        facts += [f"in reply to {each.reply_to}"] if each.reply_to else []
        views.passage(", ".join(facts), each.text)
    if not found:
        print("No new mail.")


def fates(found: list[Fate]) -> str:
    states = dict.fromkeys(fate.state for fate in found)
    return ", ".join(f"{' '.join(f.role for f in found if f.state == state)} ({state})" for state in states)


def board(found: list[Line]) -> None:
    rows = [
        (str(each.id), each.status, each.owner or each.task or "-", to_line(each.title, 32), each.waiting_on)
        for each in found
    ]
    if not rows:
        return print(
            "No items. `delivery board add TITLE --criterion TEXT` adds one; --all lists finished ones."
        )
    return views.grid(rows, ("NO", "STATUS", "OWNER", "TITLE", "WAITS ON"))


def headline(card: Card) -> None:
    waits = f"; waits on {card.waiting_on}" if card.waiting_on else ""
    output.say(output.one_line(f"Item {card.id}: {card.status} (revision {card.revision}){waits}"))


def card(found: Card) -> None:
    headline(found)
    fields = {
        "title": found.title,
        "channel": found.channel,
        "owner": found.owner,
        "task": found.task,
        "reviewer": found.reviewer,
        "after": ", ".join(map(str, found.after)),
        "files": ", ".join(found.files),
        "artifacts": ", ".join(found.artifacts),
    }
    print(flush=True)
    views.grid([(name, value) for name, value in fields.items() if value])
    for title, text in (("Description", found.description), ("Summary", found.summary)):
        if text:
            views.passage(title, text)
    criteria = []
    for number, text in enumerate(found.criteria, 1):
        its = [each for each in found.evidence if each["criterion"] == number]
        mark = "pass" if number not in found.unproven else "fail" if its else "wait"
        criteria.append((str(number), mark, text))
        criteria += [("", "", f"{e['by']}{'' if e['passed'] else ' (fails)'}: {e['text']}") for e in its]
    views.section("Criteria", criteria)
    verdicts = {True: "approved", False: "sent back"}
    views.section(
        "Reviews", [(each["by"], verdicts[each["approved"]], each["findings"]) for each in found.reviews]
    )
    changes = [
        (str(c.revision), _ago(c.created_at), c.actor, c.action, to_line(c.note, 80)) for c in found.history
    ]
    views.section("History", changes)


def records(found: list[Record]) -> None:
    rows = [(str(each.id), each.kind, each.author, each.title + _replaced(each)) for each in found]
    views.grid(rows, ("NO", "KIND", "BY", "TITLE")) if rows else print("No records found.")


def record(found: Record) -> None:
    where = f" in {found.channel}" if found.channel else ""
    output.say(
        f"Record {found.id}: {found.kind} by {found.author}{where}, {_ago(found.created_at)}{_replaced(found)}"
    )
    views.passage(found.title, found.text)


def _replaced(found: Record) -> str:
    return f" (replaced by {found.superseded_by})" if found.superseded_by else ""


def _state(found: Overview) -> str:
    return "archived" if found.archived_at else "stopped" if found.halted else "open"


def _member(each: Presence) -> tuple[str, ...]:
    seen = f"seen {_ago(each.seen_at)}" if each.seen_at else "never seen"
    agent = " ".join(filter(None, (each.host or each.driver, each.model))) or "-"
    status = ", ".join(filter(None, (each.activity, seen)))
    return each.role + " (lead)" * each.lead, each.mode, agent, str(each.queued), status


def _ago(then: float) -> str:
    return f"{views.duration(max(0, time.time() - then))} ago"
