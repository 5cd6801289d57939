"""Which drivers a worker and the console offer, and what a task says when no worker fits."""

import os
from dataclasses import replace

import pytest

from delivery.cluster.protocol import Card
from delivery.cluster.roll import awaited
from delivery.core.errors import DeliveryError
from delivery.operations import choices, workers
from delivery.runtime import settings_sources

APP = "example.org/team/app"
ONE = Card("one", ["codex"], ["gpu"], [APP], 2)


@pytest.mark.parametrize(
    ("cards", "driver", "label", "said"),
    [
        ([ONE], "codex", "gpu", "a free slot on one"),
        ([replace(ONE, name=name) for name in "abcde"], "codex", "", "a free slot on a, b, c or 2 more"),
        ([ONE], "codex", "gpuu", "the label gpuu: those with codex have only gpu, one"),
        ([ONE, replace(ONE, name="two")], "mine", "", "with mine: the workers have only codex"),
        ([replace(ONE, draining=True)], "codex", "", f"all that serve {APP} are draining (one)"),
        ([replace(ONE, repositories=["alias/team/app"])], "codex", "", f"{APP}, only alias/team/app; start"),
        ([], "codex", "", f"none serves {APP}; start"),
    ],
)
def test_a_waiting_task_says_what_the_workers_have(cards, driver, label, said):
    assert said in awaited(cards, APP, driver, label)


def test_a_worker_offers_a_committed_script_but_no_program_that_it_lacks(tmp_path):
    env = {"HOME": str(tmp_path), "PATH": str(tmp_path)}
    commands = {
        "MINE": "./scripts/agent.sh --fast",
        "BARE": "absent",
        "FULL": "/absent",
        "HOMELY": "~/absent",
    }
    env |= {f"DELIVERY_DRIVER_{name}_COMMAND": command for name, command in commands.items()}
    settings = settings_sources.load(None, env)
    assert workers._drivers([], settings, tmp_path, env) == ["mine"]
    assert workers._drivers(["mine"], settings, tmp_path, env) == ["mine"]
    with pytest.raises(DeliveryError, match="not installed"):
        workers._drivers(["full"], settings, tmp_path, env)


def test_a_form_may_offer_a_task_an_agent_that_only_workers_have(user, monkeypatch):
    monkeypatch.setattr(os, "environ", user.env)
    user.configure(driver_mine_command="absent", driver_codex_enabled="false")
    assert not any(agent.away for agent in choices.agents(user.repo))
    user.configure(temporal_address="127.0.0.1:1")
    agents = {agent.name: agent for agent in choices.agents(user.repo)}
    assert agents["mine"].away
    assert "not installed" in agents["mine"].problem
    assert not agents["codex"].away
