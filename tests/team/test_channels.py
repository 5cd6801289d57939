from pathlib import Path

import pytest

from delivery.operations import board, channels, mail, records
from delivery.operations.channels import Profile
from delivery.team.limits import Limits
from tests.support.crew import refused


def join(crew, role, session, channel="work", **options):
    return channels.join(
        crew.repo, channel, Profile(role, host="opencode", lead=True), session=session, **options
    )


def test_roles_are_unique_whatever_their_case_and_a_channel_has_a_size(crew):
    crew.open("ann", max_members=2)
    for role, why in [("ANN", "is taken"), ("Operator", "reserved"), ("a\nb", "name of a role")]:
        with refused(why):
            join(crew, role, "1")
    join(crew, "bob", "1")
    with refused("is full"):
        join(crew, "cy", "2")
    with refused("exists already"):
        channels.create(crew.boss, "WORK")


def test_options_come_from_the_settings_and_bad_ones_change_nothing(crew, monkeypatch):
    monkeypatch.setenv("DELIVERY_PEER_MAIL", "off")
    assert not channels.create(crew.boss, "work").limits.peer_mail
    for options, why in [
        ({"hops": 1}, "no option"),
        ({"max_hops": 0}, "1 to 50"),
        ({"joinable": 2}, "on or off"),
    ]:
        with refused(why):
            channels.configure(crew.boss, "work", {"max_members": 3, **options})
    assert channels.channel_status(crew.boss).limits.max_members == 8


def test_separate_processes_find_one_member_by_pin_or_session(crew):
    joined = join(crew, "ann", "s1", create=True)
    assert join(crew, "ann", "s1").caller == joined.caller
    channels.bind(joined.caller, host="claude", session="s2")
    for key in (
        {"pin": joined.pin},
        {"host": "opencode", "session": "s1"},
        {"host": "claude", "session": "s2"},
    ):
        assert channels.identify(crew.repo, **key) == joined.caller
    for key in (
        {},
        {"pin": joined.pin[:-1]},
        {"host": "claude", "session": "s1"},
        {"host": "claude", "session": ""},
    ):
        assert channels.identify(crew.repo, **key) is None
    with refused("already ann in work"):
        join(crew, "ann", "s1", "other", create=True)
    assert [(each.role, each.lead) for each in join(crew, "bob", "s3").channel.members] == [
        ("ann", True),
        ("bob", False),
    ]


def test_a_status_is_only_what_was_seen(crew):
    crew.open("ann", "bob")
    channels.report(crew.ann, "idle", model="small")
    ann, bob = channels.channel_status(crew.boss).members
    assert (ann.activity, ann.model, bool(ann.seen_at)) == ("idle", "small", True)
    assert (bob.activity, bob.seen_at) == ("", None)


def test_a_member_reaches_neither_another_channel_nor_the_operators_acts(crew):
    crew.open("bob", name="other")
    item, sent = crew.item(), mail.mail_send(crew.boss, "Private")
    crew.open("ann", lead="ann")
    with refused("member of work only"):
        mail.mail_send(crew.ann, "Hello", channel="other")
    with refused("no item"):
        board.board_show(crew.ann, item)
    with refused("no message"):
        mail.mail_read(crew.ann, sent.id)
    for act, *arguments in [
        (channels.archive, "work"),
        (channels.configure, "work", {"max_hops": 50}),
        (channels.add_member, "work", Profile("twin")),
        (mail.show, sent.id),
        (board.spawn, item),
        (records.delete, 1),
    ]:
        with refused("Only the operator"):
            act(crew.ann, *arguments)


def test_a_kicked_member_is_out_at_once_and_its_mail_and_work_are_accounted_for(crew):
    crew.open("ann", "bob", lead="ann")
    cy = join(crew, "cy", "s").caller
    item, sent = crew.item(owner="cy"), mail.mail_send(crew.bob, "Hello", to="cy")
    with refused("may not remove"):
        channels.channel_kick(crew.bob, "cy")
    channels.channel_kick(crew.ann, "cy", "Off topic.")
    for act in (mail.mail_receive, board.board_list, records.record_search):
        with refused("were removed"):
            act(cy)
    with refused("may not join"):
        join(crew, "dee", "s")
    assert (crew.fates(sent.id), crew.card(item).status) == ({"cy": "failed"}, "ready")
    assert crew.take(crew.bob)[-1] == "cy was removed by ann. Off topic."


@pytest.mark.parametrize("resumed", [False, True])
def test_an_author_who_returns_under_another_role_is_still_the_author(crew, resumed):
    crew.open()
    builder = join(crew, "builder", "s").caller
    crew.submit(builder, item := crew.item(owner="builder"))
    channels.archive(crew.boss, "work") if resumed else channels.channel_leave(builder)
    name = channels.resume(crew.boss, "work").name if resumed else "work"
    with refused("can't review"):
        crew.review(join(crew, "reviewer", "s", name).caller, item)
    assert crew.review(join(crew, "other", "t", name).caller, item).approved_by == "other"


def test_an_archive_can_be_read_and_resumed_with_its_work_and_a_short_handoff(crew):
    crew.open("ann", "bob", max_hops=9)
    done, running = crew.item(owner="ann"), crew.item("Log out", owner="bob")
    waiting = crew.item("Profile", after=(done, running))
    crew.submit(crew.ann, done)
    crew.review(crew.bob, done)
    board.accept(crew.boss, done)
    for number in range(14):
        records.record_add(crew.ann, "decision", f"Choice {number}", "word " * 1000)
    sent = mail.mail_send(crew.ann, "Unread")
    with refused("still open"):
        channels.resume(crew.boss, "work")
    channels.archive(crew.boss, "work")
    with refused("is archived"):
        mail.mail_send(crew.ann, "More")
    assert crew.fates(sent.id, "work") == {"bob": "failed"}

    new = channels.resume(crew.boss, "work")
    assert (new.name, new.members, new.limits.max_hops) == ("work-2", [], 9)
    [handoff] = crew.take(join(crew, "cy", "s", "work-2").caller)
    assert len(handoff) < 8000
    assert all(
        part in handoff for part in ("Choice 13", "and 2 more", "Log out (bob)", "(never delivered): Unread")
    )

    with refused("for good"):
        channels.delete(crew.boss, "work", confirm="yes")
    channels.delete(crew.boss, "work", confirm="work")
    with refused("no longer exists"):
        mail.mail_receive(crew.ann)
    left = [(each.id, each.status, each.after) for each in board.board_list(crew.boss, True)]
    assert left == [(running, "ready", []), (waiting, "ready", [running])]
    assert len(records.record_search(crew.boss, limit=99)) == 14


def test_the_manual_gives_every_option_with_its_default():
    page = (Path(__file__).parents[2] / "reference/mail.md").read_text()
    for name, default, meaning in Limits().described():
        assert f"| `{name}` | {default} | {meaning} |" in page
