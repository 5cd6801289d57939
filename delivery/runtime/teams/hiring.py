"""Who may be in a team, and adding one of them. The caller holds the team's task."""

from collections.abc import Mapping
from itertools import count
from pathlib import Path

from delivery.core import names
from delivery.core.decision import Decision, Event
from delivery.core.errors import DeliveryError
from delivery.core.task import Choice, Seat, Task
from delivery.runtime import environment, ledger
from delivery.runtime.context import Context
from delivery.runtime.settings import Settings
from delivery.runtime.teams import seats
from delivery.store.database import Transaction, timestamp
from delivery.store.tables import TaskRow
from delivery.team.config import TeamConfig
from delivery.team.roles import MASTER, REVIEWER, Role

_INHERITED = ("prompt_text", "repo_path", "base_branch", "base_commit", "site", "tmux_socket")


def cast(config: TeamConfig, template: str) -> dict[str, Role]:
    """By the name that each goes by. A template need not name a master or a reviewer."""
    roles = config.members(template) if template else dict(config.roles)
    given = {role.name for role in roles.values()}
    return roles | {name: config.roles[name] for name in (MASTER, REVIEWER) if name not in given}


def name_of(roles: Mapping[str, Role], role: str) -> str:
    return next(name for name, each in roles.items() if each.name == role)


def choice_for(role: Role, master: Choice, settings: Settings, root: Path, env: Mapping[str, str]) -> Choice:
    """A role with no driver of its own has the master's, so no code goes to a vendor that nobody picked."""
    if role.driver == "auto":
        return Choice(master.driver, role.model or master.model)
    driver = settings.choose_driver(role.driver, "", root, env)
    return Choice(driver, role.model or settings.driver(driver).model or None)


def crew_of(context: Context) -> dict[str, Context]:
    members = map(context.runtime.task, context.task.children)
    return {member.task.seat.name: member for member in members if member.task.seat}


def hire(context: Context, title: str, role: Role) -> Context:
    """A new member, named after `title`. It is idle until it has mail."""
    team, settings = context.task, context.settings
    choice = choice_for(role, Choice(team.driver, team.model), settings, context.project.root, context.env)
    with seats.at_table(context) as seat:
        present = [member.role.lower() for member in seat.members()]
        if len(present) >= seat.limits.max_members:
            raise DeliveryError(
                f"The team is full, with {len(present)} members.", "Wait for one, or remove one."
            )
    taken = {*present, *crew_of(context)}
    name = next(each for n in count(1) if (each := f"{title[:28]}-{n}" if n > 1 else title) not in taken)
    work = team.work_commit or context.row.base_commit
    task = Task(
        f"{team.id}.{name}",
        choice.driver,
        choice.model,
        waiting_on="mail",
        parent=team.id,
        seat=Seat(team.id, name, role.name, role.prompt, role.writes),
        max_attempts=team.budget,
        budget=team.budget,
        work_commit=work,
        judged_commit=work,
    )

    def record(team: Task, store: Transaction) -> Decision:
        if store.task(task.id):
            raise DeliveryError(f"{name} needs the task id {task.id}, which is taken.")
        row = TaskRow(
            id=task.id, status=task.status, **{key: getattr(context.row, key) for key in _INHERITED}
        )
        row.title, row.branch, row.created_at = context.row.title, names.pull_branch(task.id), timestamp()
        store.save(row, task, [Event("spawn", f"Joined the team of {team.id}.", task.status, task.status)])
        environment.keep(context.project.task_folder(task.id), context.env)
        decision = Decision(team)
        decision.set(children=(*team.children, task.id))
        decision.note("team", f"{name} joined, on {choice.driver}.")
        return decision

    ledger.commit(context, record)
    with seats.at_table(context) as seat:
        seats.admit(seat, task)
    return context.runtime.task(task.id)
