"""What one turn is to do, and what its sandbox may reach."""

import shlex
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from delivery.agents.driver import Driver, Permissions
from delivery.runtime import places
from delivery.runtime.direct.entries import Mode
from delivery.runtime.project import Project
from delivery.runtime.settings import Settings
from delivery.workspace.in_place.guard import Checkout, guarded
from delivery.workspace.sandbox.policy import Policy


@dataclass(frozen=True)
class Order:
    """A request with every choice made."""

    mode: Mode
    task: str
    workdir: Path
    project: Project | None
    settings: Settings
    env: Mapping[str, str]
    driver: str
    model: str | None
    reasoning: str | None
    permissions: Permissions
    timeout: float
    named: bool


def policy_for(
    order: Order, folder: Path, driver: Driver, controls: list[str]
) -> AbstractContextManager[Policy]:
    """`folder` is the conversation's. The sandbox's home lasts as long as that does."""
    workdir, project = order.workdir, order.project
    access = places.access(project or Project(workdir, workdir, workdir), order.settings, order.env)
    scratch = folder / "scratch"
    scratch.mkdir(exist_ok=True)
    command = shlex.split(order.settings.driver(order.driver).command)
    policy = access.policy(workdir, folder / "sandbox", order.env, command)
    policy = replace(
        policy,
        agent=driver.files(order.env),
        write=(scratch, *policy.write),
        read_only=order.mode == Mode.PLAN,
    )
    checkout = Checkout(project.here, project.repository) if project else None
    return guarded(policy, controls, checkout, folder) if access.enabled else nullcontext(policy)
