"""What the console keeps from one start to the next, where no sandbox can read it."""

import hashlib
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.runtime import project
from delivery.runtime.direct.places import state_folder
from delivery.runtime.project import Project
from delivery.workspace.files import is_locked, locked, write_private


@dataclass
class State:
    token: str = field(default_factory=lambda: secrets.token_urlsafe(32), repr=False)
    port: int = 0  # the last one served on
    projects: dict[str, str] = field(default_factory=dict)  # id -> main checkout


def file() -> Path:
    return state_folder(os.environ) / "console.json"


def load() -> State:
    try:
        return State(**json.loads(file().read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return State()


@contextmanager
def changing() -> Iterator[State]:
    with locked(file().with_suffix(".lock")):
        yield (state := load())
        write_private(file(), json.dumps(asdict(state)))


def serving(port: int) -> AbstractContextManager[int]:
    """Whoever else listens on the port is not a console of this user's, and is never sent the token."""
    return locked(_port_lock(port))


def is_served(port: int) -> bool:
    return is_locked(_port_lock(port))


def add_project(path: Path | None) -> str:
    root = project.find(path).root
    name = hashlib.sha256(bytes(root)).hexdigest()[:8]
    with changing() as state:
        state.projects[name] = str(root)
    return name


def add_surrounding_project() -> str | None:
    with suppress(DeliveryError):
        return add_project(None)
    return None


def forget_project(name: str) -> None:
    """Nothing in the repository changes."""
    with changing() as state:
        state.projects.pop(name, None)


def project_named(name: str) -> Project:
    if not (root := load().projects.get(name)):
        raise DeliveryError("The console does not know this project.", "Choose another, or add it.")
    if not Path(root, ".git").exists():
        raise DeliveryError(f"There is no repository at {root} any more.", "Remove it from the list.")
    return project.find(Path(root))


def _port_lock(port: int) -> Path:
    return file().with_name(f"console-{port}.lock")
