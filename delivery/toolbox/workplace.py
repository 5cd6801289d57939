"""Where a role works, and how the programs behind its tools are confined there."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from delivery.core.errors import DeliveryError
from delivery.workspace.files import remove_tree
from delivery.workspace.in_place.guard import Checkout, guarded
from delivery.workspace.in_place.survey import survey
from delivery.workspace.sandbox.launch import confined
from delivery.workspace.sandbox.policy import Command
from delivery.workspace.worktree import Access


class Launcher(Protocol):
    """`Worktree.enter` is one. The command is started in the workdir, inside the block."""

    def __call__(
        self, argv: Sequence[str], env: Mapping[str, str], *, user_command: Sequence[str], read_only: bool
    ) -> AbstractContextManager[Command]: ...


@dataclass(frozen=True)
class Workplace:
    """For a team member: `Workplace(worktree.path, env, worktree.enter, worktree.access)`."""

    workdir: Path
    env: Mapping[str, str]  # with the servers' keys, each of which goes to its own server alone
    launch: Launcher
    access: Access
    top: Path | None = None  # the checkout, where the workdir is only a part of one
    unfit: DeliveryError | None = None  # why no code may be touched here

    @contextmanager
    def apart(
        self, argv: Sequence[str], env: Mapping[str, str], passed: Sequence[str]
    ) -> Iterator[tuple[Command, Path]]:
        """A sandbox and an empty workdir that share nothing with the agent, for a program that holds a key."""
        with scratch() as folder:
            (workdir := folder / "work").mkdir()
            policy = self.access.policy(workdir, folder / "sandbox", env, argv)
            policy = replace(
                policy, cache=Path(f"{self.access.cache}-servers"), pass_env=(*policy.pass_env, *passed)
            )
            with confined(policy, argv, enabled=self.access.enabled) as command:
                yield command, workdir


@contextmanager
def in_place(
    workdir: Path, env: Mapping[str, str], access: Access, checkout: Checkout | None
) -> Iterator[Workplace]:
    """The user's own folder, for an agent that we did not start."""
    above = [each for each in workdir.parents if checkout and each.is_relative_to(checkout.top)]

    @contextmanager
    def launch(
        argv: Sequence[str], env: Mapping[str, str], *, user_command: Sequence[str], read_only: bool
    ) -> Iterator[Command]:
        policy = access.policy(workdir, folder / "sandbox", env, user_command)
        ignores = (each / ".gitignore" for each in above)
        policy = replace(policy, read=(*policy.read, *ignores), read_only=read_only)
        with ExitStack() as stack:
            if access.enabled:
                policy = stack.enter_context(guarded(policy, survey(workdir).controls, checkout, folder))
            yield stack.enter_context(confined(policy, argv, enabled=access.enabled))

    with scratch() as folder:
        yield Workplace(workdir, env, launch, access, above[-1] if above else None)


@contextmanager
def scratch() -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="delivery-tools-")).resolve()
    try:
        yield folder
    finally:
        remove_tree(folder)
