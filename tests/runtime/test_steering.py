"""What a person's word on a task may and may not carry."""

import os

import pytest

from delivery.operations import steering
from tests.support.crew import refused

pytestmark = pytest.mark.slow


def test_a_yes_is_for_the_commit_that_was_shown_and_a_model_is_no_option(user, monkeypatch):
    shown, holding = user.deliver()["head_commit"], steering.holding

    def move_head(commit):
        user.sql("UPDATE tasks SET machine = json_set(machine, '$.head', ?)", commit)

    def after_a_monitor_took_in_a_push(context):
        move_head("1" * 40)
        return holding(context)

    monkeypatch.setattr(os, "environ", user.env)
    monkeypatch.setattr(steering, "holding", after_a_monitor_took_in_a_push)
    with refused("has a new commit"):
        steering.accept(user.repo, "t", shown)
    move_head(shown)
    with refused("has a new commit"):
        steering.review(user.repo, "t", approve=True, commit=shown)
    with refused("not the name of a model"):
        steering.retry(user.repo, "t", model="--evil", message="More")


def test_a_teams_budget_of_under_a_minute_is_still_a_limit(user):
    user.write({".openclaw/team.toml": "[templates.quick]\nmax_minutes = 0.4\nroles.backend-agent = {}\n"})
    user.spawn("--template", "quick")
    assert user.json("channel", "set", "t")["max_minutes"] == 1
