"""A channel with members, driven in this process through the operations."""

import shutil
import subprocess
from contextlib import contextmanager

import pytest

from delivery.core.errors import DeliveryError
from delivery.operations import board, channels, mail
from delivery.store import schema


@contextmanager
def refused(words):
    with pytest.raises(DeliveryError) as caught:
        yield
    assert words in str(caught.value)


class Crew:
    """`crew.ann` is that member's Caller, and `crew.boss` the operator's."""

    def __init__(self, repo):
        self.repo, self.boss = repo, channels.operator(repo)

    def open(self, *roles, name="work", lead="", **options):
        channels.create(self.boss, name, options=options)
        for role in roles:
            profile = channels.Profile(role, mode="managed", lead=role == lead)
            setattr(self, role, channels.add_member(self.boss, name, profile).caller)

    def take(self, caller):
        """The texts of its new mail."""
        found = mail.claim(caller)
        if found:
            mail.confirm(caller, found.token)
        return [message.text for message in found.messages] if found else []

    def fates(self, number, channel=None):
        [found] = mail.mail_history(self.boss, 1, number + 1, channel)
        return {fate.role: fate.state for fate in found.to}

    def item(self, title="Log in", **plan):
        return board.board_add(self.boss, title, ("It works", "It is tested"), **plan).id

    def card(self, item):
        return board.board_show(self.boss, item)

    def submit(self, caller, item):
        return board.board_submit(caller, item, "Done", ("ran it", "tests pass"))

    def review(self, caller, item, approve=True):
        return board.board_review(caller, item, self.card(item).revision, approve, "Read it all")


@pytest.fixture(scope="session")
def empty_project(tmp_path_factory):
    repo = tmp_path_factory.mktemp("project")
    subprocess.run(["git", "init", "--quiet", "--template=", repo], check=True)
    (repo / ".openclaw").mkdir()
    schema.ensure_current(repo / ".openclaw/swarm.db")
    return repo


@pytest.fixture
def crew(empty_project, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return Crew(shutil.copytree(empty_project, tmp_path / "repö"))
