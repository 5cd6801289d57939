"""A repository, and where our files are in it. Light to import: `status` needs little else."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from delivery.core.errors import DeliveryError

# Set when we are called from a git hook or alias. They would send every git that we start to one place.
_GIT_PLACES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
)


@dataclass(frozen=True)
class Project:
    root: Path  # the main checkout
    repository: Path  # the common git directory
    here: Path  # the checkout that the user is in, which may be a linked worktree

    @property
    def state(self) -> Path:
        return self.root / ".openclaw"

    @property
    def database(self) -> Path:
        return self.state / "swarm.db"

    @property
    def watcher_lock(self) -> Path:
        return self.state / "watcher.lock"

    @property
    def watcher_log(self) -> Path:
        """Made with the first watcher."""
        return self.state / "watcher.log"

    @property
    def outbox(self) -> Path:
        """Made with the first notice, so a project that has none is spared every look for them."""
        return self.state / "outbox"

    def task_folder(self, task_id: str) -> Path:
        return self.state / "tasks" / task_id.replace("/", "%2F")

    def run_folder(self, task_id: str, run: int) -> Path:
        return self.task_folder(task_id) / f"run-{run}"

    def prepare(self) -> None:
        """Make the state folder, out of the sight of `git status`."""
        self.ignore(self.state)
        self.state.mkdir(mode=0o700, exist_ok=True)
        (self.state / "tasks").mkdir(mode=0o700, exist_ok=True)

    def ignore(self, folder: Path) -> None:
        exclude, line = self.repository / "info/exclude", b"/%s/" % bytes(folder.relative_to(self.root))
        exclude.parent.mkdir(exist_ok=True)
        with exclude.open("a+b") as file:
            file.seek(0)
            if line not in (text := file.read()).splitlines():
                file.write((b"\n" if text and not text.endswith(b"\n") else b"") + line + b"\n")


def find(start: Path | None = None) -> Project:
    for name in _GIT_PLACES:
        os.environ.pop(name, None)
    folder = (start or Path()).expanduser().absolute()
    if not folder.is_dir():
        raise DeliveryError(f"There is no folder {folder}.", "Check --repo.")
    query = ["git", "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir"]
    try:
        reply = subprocess.run(query, cwd=folder, capture_output=True, env={**os.environ, "LC_ALL": "C"})
    except FileNotFoundError:
        from delivery.workspace.packages import install_advice

        raise DeliveryError("git is not installed.", f"{install_advice('git')}.") from None
    if reply.returncode:
        complaint = " ".join(reply.stderr.decode(errors="replace").removeprefix("fatal: ").split())
        if "not a git repository" in complaint:
            raise DeliveryError(f"{folder} is not in a git repository.", "Run `git init`, or pass --repo.")
        raise DeliveryError(f"{folder} is not a checkout that git will work in: {complaint}")
    here, repository = (Path(line).resolve() for line in os.fsdecode(reply.stdout).splitlines()[-2:])
    return Project(repository.parent if repository.name == ".git" else here, repository, here)
