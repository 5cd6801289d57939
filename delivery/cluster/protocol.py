"""All that goes through Temporal, and the names that both sides must agree on."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

from delivery.core.errors import DeliveryError
from delivery.forges.remote import parse

# In every queue's name. Raise it when these records or a parcel change, and old and new never meet.
VERSION = 1
RUN, PRESENCE = "delivery-run", "delivery-worker"  # each names a workflow and its one activity
MOST_TURNS = 10  # so that a task which brings down its worker does not go round for ever
SHORTEST_TIMEOUT = 3  # seconds, for heartbeats that come every one or two
SPENT = "TurnsSpent"  # the type of the failure that says so
ORDER = "order"
# The fields of an order that are sent, and the only ones that a worker takes. The rest are its owner's to say.
TRAVELLING = (
    *(
        "task_id",
        "attempt",
        "driver",
        "model",
        "reasoning",
        "conversation",
        "counters",
        "prompt",
        "corrections",
    ),
    *("subject", "judged", "conflicts", "setup_command", "check_command", "run_hooks", "timeout_seconds"),
    *("stall_seconds", "template", "screenshots", "read_only", "review", "cost_left", "checked", "push"),
)


@dataclass(frozen=True)
class Pointer:
    """A parcel on the remote."""

    turn: str
    commit: str


@dataclass(frozen=True)
class Assignment:
    """One run. Each worker that takes it up has a turn."""

    run: str  # the folder of its refs; it says nothing about the task
    queue: str
    order: str  # the parcel's commit
    seal: str  # random, and good only for this run's parcels, which only git has
    timeout_seconds: float
    checkpoint: Pointer | None = None  # where to go on from, if Temporal has forgotten the run


@dataclass(frozen=True)
class Beat:
    """A heartbeat. Temporal hands the last one that it accepted to the next turn."""

    worker: str = ""
    turn: str = ""
    turns: int = 0
    checkpoint: Pointer | None = None
    trouble: str = ""  # with the remote
    news: str = ""  # sealed with a key from the order, which Temporal never has


@dataclass(frozen=True)
class Card:
    """What a worker says of itself."""

    name: str
    drivers: list[str]
    labels: list[str]
    repositories: list[str]
    slots: int
    busy: int = 0
    draining: bool = False
    version: int = VERSION


def beat_from(fields: dict[str, Any]) -> Beat:
    """Temporal gives details back without their type."""
    return Beat(**{**fields, "checkpoint": fields["checkpoint"] and Pointer(**fields["checkpoint"])})


def repository_of(url: str) -> str:
    """One name for a repository, whether it is reached by ssh or https. It holds no credential."""
    remote = parse(url)
    name = "/".join((remote.host, *remote.path))
    return name if remote.on_disk else name.lower()


def queue_for(repository: str, driver: str, label: str) -> str:
    return f"delivery-{VERSION}/{digest(repository)}/{driver}/{label}".rstrip("/")


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:20]


def ref_of(run: str, turn: str) -> str:
    """Neither a branch nor a tag, so no forge shows it or runs CI for it."""
    if not re.fullmatch(r"[0-9a-z/*-]+", f"{run}/{turn}"):  # they come from another machine
        raise DeliveryError("Temporal named a ref that is not one of ours.")
    return f"refs/delivery/cluster/{run}/{turn}"
