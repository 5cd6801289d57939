"""What the coordinator keeps about a run that it has sent away, so that any later process can follow it."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from delivery.cluster.protocol import Pointer
from delivery.runtime.project import Project
from delivery.runtime.run_files import TICKET
from delivery.workspace.files import write_private

RECALLED = "recalled"  # a file in the run's folder: the run is to stop


@dataclass
class Ticket:
    """Written by the launch, and from then on by the dispatcher alone."""

    run: str
    address: str
    repository: str
    label: str
    seal: str
    news_key: str
    order: str = ""  # the parcel, once it is on the remote
    offered: bool = False  # Temporal may know of it
    turn: str = ""  # the latest that was heard of
    handed_on: bool = False  # or in trouble, so a worker may yet push something
    swept: bool = False  # nothing of it is on the remote, nor will be
    copied: tuple[int, int] = (0, 0)  # how much of that turn's log and raw stream is in ours
    checkpoint: Pointer | None = None  # the latest that was taken in
    taken: dict[str, str] = field(default_factory=dict)  # the same, for each turn

    @classmethod
    def load(cls, folder: Path) -> "Ticket":
        fields = json.loads((folder / TICKET).read_bytes())
        checkpoint = fields["checkpoint"] and Pointer(**fields["checkpoint"])
        return cls(**{**fields, "checkpoint": checkpoint, "copied": tuple(fields["copied"])})

    def store(self, folder: Path) -> None:
        write_private(folder / TICKET, json.dumps(asdict(self)))


def tray(project: Project) -> Path:
    """Has an empty file, named `<run>.<task>`, for each run that the dispatcher has to see to."""
    return project.state / "away"


def dispatcher_lock(project: Project) -> Path:
    return project.state / "dispatcher.lock"
