"""A screen, private or real, as the workers that serve it."""

import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from delivery.core.errors import DeliveryError
from delivery.toolbox.desktop import needs
from delivery.toolbox.desktop.link import Link
from delivery.toolbox.workplace import Workplace
from delivery.workspace import processes
from delivery.workspace.sandbox.policy import Command


class Screen:
    """Nothing starts until it is asked for something."""

    def __init__(
        self, env: Mapping[str, str], place: Workplace | None, *, real: bool, writes: bool = False
    ) -> None:
        """Programs run in `place`. With none, they are a person's own, and outlive us."""
        self.real, self._env, self._place, self._writes = real, env, place, writes
        self.turn = threading.Lock()  # held for an action, which may be many jobs
        folder = place.workdir if place else Path.cwd()
        if not real:
            self._worker = self._launcher = Link(self._inside, folder, lambda: {"kind": "private"})
        else:
            self._worker = Link(self._outside, Path("/") if place else folder, lambda: {"kind": "real"})
            self._launcher = Link(self._inside, folder, self._guest) if place else self._worker

    @property
    def started(self) -> bool:
        return self._worker.started

    def lacking(self) -> list[needs.Lack]:
        return needs.lacking(self._env, real=self.real)

    def ask(self, job: str, **arguments: object) -> Any:
        self._require()
        if not self._worker.started and self._launcher.started:  # the way to the screen went with the worker
            self._launcher.close()
            self._launcher = Link(self._inside, self._place.workdir, self._guest)  # type: ignore[union-attr]
        return self._worker.ask(job, **arguments)

    def ask_launcher(self, job: str, **arguments: object) -> Any:
        self._require()
        return self._launcher.ask(job, **arguments)

    def require_launching(self) -> None:
        if self._place and self._place.access.enabled and sys.platform != "linux":
            cause = "On this system a program with a window would run outside the sandbox."
            raise DeliveryError(cause, "Ask the user to start it.")

    def close(self) -> None:
        self._launcher.close()
        self._worker.close()

    def _require(self) -> None:
        if not self.started and (fatal := [lack for lack in self.lacking() if lack.fatal]):
            raise DeliveryError(" ".join(f"{lack.cause} {lack.fix}" for lack in fatal))

    def _guest(self) -> dict[str, object]:
        assert self._place
        return {"kind": "guest", **(self._worker.ask("admit_guests") if self._place.access.enabled else {})}

    def _outside(self, argv: Sequence[str]) -> AbstractContextManager[Command]:
        """PATH may name a folder that an agent can write, and the libraries run programs from it."""
        if not self._place:
            return nullcontext(Command(tuple(argv), self._env))
        access = self._place.access
        untrusted = (str(self._place.top or self._place.workdir), access.cache, *access.write)
        folders = [
            folder
            for folder in self._env.get("PATH", "").split(":")
            if folder.startswith("/") and not any(map(Path(folder).resolve().is_relative_to, untrusted))
        ]
        return nullcontext(Command(tuple(argv), {**self._place.env, "PATH": ":".join(folders)}))

    @contextmanager
    def _inside(self, argv: Sequence[str]) -> Iterator[Command]:
        assert self._place
        with self._place.launch(argv, self._env, user_command=(), read_only=not self._writes) as command:
            yield command if self._place.access.enabled else processes.kept(command)
