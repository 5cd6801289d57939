"""Against a real site. It pushes a branch, opens a pull request and comments; it never merges.

LIVE_REMOTE=https://github.com/you/scratch GH_TOKEN=... pytest -m live tests/forges/test_live.py
"""

import os
import time
import uuid

import pytest

from delivery.core.errors import DeliveryError
from delivery.core.pulls import CheckState, Comment, PullState
from delivery.forges.forge import Proposal
from delivery.forges.registry import connect, locate
from tests.support.forges.git import git

pytestmark = pytest.mark.live
ENV = dict(os.environ)  # before any fixture takes the tokens out


def look(forge, number):
    for _ in range(30):
        seen = forge.observe({number: None})[number]
        if not isinstance(seen, DeliveryError):
            return seen
        time.sleep(2)
    raise seen


def test_a_pull_request_is_opened_read_and_answered_on_a_real_site(tmp_path):
    remote = ENV.get("LIVE_REMOTE") or pytest.fail("Set LIVE_REMOTE to a scratch repository's https URL.")
    site = locate({"origin": remote}, forge=ENV.get("LIVE_FORGE"), forge_url=ENV.get("LIVE_FORGE_URL"))
    forge, branch = connect(site, ENV), f"swarm/live-{uuid.uuid4().hex[:8]}"
    env = ENV | dict(forge.git_environment())
    git(tmp_path, "clone", "--depth=1", remote, ".", env=env)
    base, base_head = git(tmp_path, "branch", "--show-current"), git(tmp_path, "rev-parse", "HEAD")
    (tmp_path / "live-test.txt").write_text(branch)
    git(tmp_path, "add", "live-test.txt")
    git(tmp_path, "commit", "--message=Test delivery's forge adapter")
    git(tmp_path, "push", "origin", f"HEAD:refs/heads/{branch}", env=env)
    try:
        proposal = Proposal(branch, base, "A test of delivery", "Safe to close.")
        number, url = forge.open(proposal)
        assert (forge.open(proposal), forge.find(branch)) == ((number, url), number)
        forge.describe(number, "Still safe to close.")
        forge.reply(number, Comment("", "", "", can_write=True), "A comment.")
        seen = look(forge, number)
        assert (seen.state, seen.body) == (PullState.OPEN, "Still safe to close.")
        assert (seen.head, seen.base_head) == (git(tmp_path, "rev-parse", "HEAD"), base_head)
        assert any(c.body == "A comment." and (c.can_write or c.bot) for c in seen.comments)
        assert all(
            forge.log(check) for check in forge.checks(base_head) if check.state is not CheckState.PENDING
        )
        with pytest.raises(DeliveryError, match="is now at"):
            forge.merge(number, base_head)
    finally:
        git(tmp_path, "push", "origin", "--delete", branch, env=env)
