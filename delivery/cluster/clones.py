"""A worker's own copy of a repository that its owner allows."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from delivery.cluster import protocol
from delivery.cluster.shelf import Shelf
from delivery.core.errors import DeliveryError
from delivery.forges import registry
from delivery.forges.remote import parse
from delivery.runtime import origins, project, settings_sources
from delivery.runtime.settings import Settings
from delivery.workspace.git import Git


class Clone:
    """It has no checkout. Its folder holds only what the owner puts there, such as a `.env` to include."""

    def __init__(self, folder: Path, url: str, env: Mapping[str, str]) -> None:
        url = os.path.abspath(Path(url).expanduser()) if parse(url).on_disk and "://" not in url else url  # noqa: PTH100 - a link must stay, as the coordinator spells it
        self.repository, self.env = protocol.repository_of(url), env
        root = folder / f"{self.repository.rpartition('/')[2]}-{protocol.digest(self.repository)[:6]}"
        root.mkdir(parents=True, exist_ok=True)
        self.git, self.worktrees = Git(root, env), folder / "worktrees"
        self.git("init", "--quiet", "--initial-branch=delivery-worker")
        self.git("config", "remote.origin.url", url)
        self.project = project.find(root)
        self.project.prepare()
        try:
            self.shelf().update()
        except DeliveryError as error:
            fix = "Give git on this machine a login that may fetch and push there."
            if parse(url).on_disk:  # as is `example.org/team/app`, the name that `delivery workers` shows
                fix = "Give --allow a repository's path, or its whole URL as `git remote -v` shows it."
            raise DeliveryError(f"{self.repository} can't be served. {error.cause}", fix) from None
        self.git.run("-c", "gc.auto=6700", "-c", "gc.autoDetach=false", "gc", "--auto", "--quiet")

    @property
    def settings(self) -> Settings:
        return settings_sources.load(self.project, self.env)

    def shelf(self) -> Shelf:
        """With the owner's token for the forge, if there is one; else git has its own ways to log in."""
        git = self.git
        with suppress(DeliveryError):
            if (site := origins.locate(git, self.settings)).forge != "local":
                git = git.at(git.cwd, **registry.connect(site, self.env).git_environment())
        return Shelf(git, "origin")
