"""An attempt's worktree, the folders beside it, and how code is run there."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import IO

from delivery.core.errors import DeliveryError
from delivery.workspace import disk
from delivery.workspace.files import write_private
from delivery.workspace.sandbox.launch import confined
from delivery.workspace.sandbox.policy import AgentFiles, Command, Policy

_NO_AGENT = AgentFiles()


@dataclass(frozen=True)
class Access:
    """The user's sandbox settings, as they were when the worktree was last opened."""

    enabled: bool
    cache: str
    hidden: Sequence[str] = ()
    read: Sequence[str] = ()
    write: Sequence[str] = ()
    sockets: Sequence[str] = ()
    env: Sequence[str] = ()

    def policy(
        self, workdir: Path, private: Path, env: Mapping[str, str], user_command: Sequence[str]
    ) -> Policy:
        """A sandbox with what the settings open, for the caller to add to."""
        return Policy(
            *(workdir, private, Path(self.cache), env),
            read=tuple(map(Path, self.read)),
            write=tuple(map(Path, self.write)),
            sockets=tuple(map(Path, self.sockets)),
            pass_env=tuple(self.env),
            hidden=tuple(map(Path, self.hidden)),
            user_command=tuple(user_command),
        )


@dataclass
class Worktree:
    """Saved beside the worktree once that is whole, where no sandbox can change it."""

    location: str
    repository: str  # the common git directory
    branch: str
    kept_ref: str
    access: Access
    fork: str  # the commit that was checked out outside the sandbox; it holds nothing by an agent
    opened_at: str  # the commit that work goes on from
    shared: list[str] = field(default_factory=list)  # the parts of the repository that the sandbox reads
    submodules: list[str] = field(default_factory=list)
    copied: list[str] = field(default_factory=list)  # by .worktreeinclude
    secrets: list[str] = field(default_factory=list)  # found in those files
    set_up: bool = False
    home: str = "sandbox"  # the folder beside the worktree that holds the sandbox's own
    # What set-up or the check left, by size and time. It is not the agent's work unless it changes again.
    set_aside: dict[str, list[int]] = field(default_factory=dict)
    provided: list[str] = field(default_factory=list)  # the same, for what git ignores

    @classmethod
    def load(cls, path: Path) -> "Worktree | None":
        record = side_of(path) / "worktree.json"
        if not (record.exists() and path.is_dir()):
            return None
        fields = json.loads(record.read_bytes())
        return cls(**{**fields, "access": Access(**fields["access"])})

    def store(self) -> None:
        write_private(self.side / "worktree.json", json.dumps(asdict(self)))

    @property
    def path(self) -> Path:
        return Path(self.location)

    @property
    def side(self) -> Path:
        return side_of(self.path)

    @property
    def admin(self) -> Path:
        """Git's own folder for this worktree. The pointer in the worktree is never trusted to name it."""
        return Path(self.repository, "worktrees", self.path.name)

    @property
    def scratch(self) -> Path:
        return self.side / "scratch"

    @property
    def agent_git(self) -> Path:
        """The git directory that the sandbox sees, so that agents and tools may commit and stash."""
        return self.side / "git"

    def enter(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        *,
        agent: AgentFiles = _NO_AGENT,
        also_write: tuple[Path, ...] = (),
        user_command: Sequence[str] = (),
        interactive: bool = False,
        read_only: bool = False,
    ) -> AbstractContextManager[Command]:
        """`read_only` shuts the worktree and its git directory, unless the sandbox is off."""
        git_read, git_write = ((self.agent_git,), ()) if read_only else ((), (self.agent_git,))
        policy = self.access.policy(self.path, self.side / self.home, env, user_command)
        policy = replace(
            policy,
            agent=agent,
            read=(*map(Path, self.shared), *policy.read, *git_read),
            write=(self.scratch, *git_write, *also_write, *policy.write),
            frozen=tuple(self.path / name / ".git" for name in self.submodules),
            replaced={self.path / ".git": self.side / "pointer"},
            read_only=read_only,
        )
        return confined(policy, argv, enabled=self.access.enabled, interactive=interactive)

    def run(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        *,
        stdin: bytes = b"",
        stdout: IO[bytes] | int = subprocess.PIPE,
        also_write: tuple[Path, ...] = (),
    ) -> bytes:
        """The output of a short command of our own, run in the sandbox."""
        with self.enter(argv, env, also_write=also_write) as command:
            done = subprocess.run(
                command.argv,
                cwd=self.path,
                env=command.env,
                input=stdin,
                stdout=stdout,
                stderr=subprocess.PIPE,
                timeout=1800,
            )
        if done.returncode:
            complaint = " ".join(done.stderr.decode(errors="replace").split())[-1000:]
            disk.require_room(self.path, complaint=complaint)
            raise DeliveryError(f"git failed in {self.path}: {complaint}")
        return done.stdout or b""


def side_of(worktree: Path) -> Path:
    return worktree.parent / ".delivery" / worktree.name
