"""The outside world on the local forge: the user, with git and `delivery review`.

It has only the part of world.Repository that means something without a site.
"""

from pathlib import Path

from delivery.core.pulls import Verdict
from delivery.forges.local import LocalForge
from delivery.store.database import Database
from delivery.workspace.git import Git
from tests.support.forges.git import ENVIRONMENT, commit_files, git
from tests.support.forges.world import WRITER, Files


class LocalHosting:
    name = "local"

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def create_repository(self) -> "LocalRepository":
        return LocalRepository(self._folder)


class LocalRepository:
    def __init__(self, folder: Path) -> None:
        self._checkout, self._database = folder / "checkout", folder / "swarm.db"
        self._checkout.mkdir(parents=True)
        git(self._checkout, "init", "--quiet", "--initial-branch=main")
        git(self._checkout, "commit", "--quiet", "--allow-empty", "--message=Start")

    def connect(self) -> LocalForge:
        return LocalForge(Git(self._checkout, ENVIRONMENT), Database(self._database))

    def push(self, branch: str, files: Files) -> str:
        git(self._checkout, "checkout", "--quiet", *(() if self.tip(branch) else ("-b",)), branch)
        commit_files(self._checkout, files, f"Change {branch}")
        git(self._checkout, "checkout", "--quiet", "main")
        return self.tip(branch)

    def tip(self, branch: str) -> str:
        return git(self._checkout, "for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}")

    def git(self, branch: str, *arguments: str) -> str:
        git(self._checkout, "fetch", "--quiet", ".", branch)
        return git(self._checkout, *arguments)

    def review(self, number: int, verdict: Verdict, body: str = "", *, by: str = WRITER) -> None:
        self.connect().review(number, self.tip(self._branch(number)), by, verdict, body)

    def merge(self, number: int, *, squash: bool = False) -> None:
        git(self._checkout, "merge", "--no-commit", "--squash" if squash else "--no-ff", self._branch(number))
        git(self._checkout, "commit", "--quiet", "--message=Merge by hand")

    def close(self, number: int) -> None:
        git(self._checkout, "branch", "--delete", "--force", self._branch(number))

    def _branch(self, number: int) -> str:
        return self.connect().observe({number: None})[number].branch
