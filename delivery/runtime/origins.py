"""Where a task's base comes from and where its branch goes, in git's terms."""

from dataclasses import replace

from delivery.core.errors import DeliveryError
from delivery.forges import registry
from delivery.forges.forge import Forge
from delivery.forges.registry import Site
from delivery.runtime.project import Project
from delivery.runtime.settings import Settings
from delivery.workspace import history, remote, user_checkout
from delivery.workspace.git import Git
from delivery.workspace.remote import Remote

_OPTIONAL_FETCH_SECONDS = 20


def locate(git: Git, settings: Settings) -> Site:
    remotes = remote.remotes(git)
    site = registry.locate(
        remotes,
        forge=settings.forge or None,
        forge_url=settings.forge_url or None,
        base_remote=settings.base_remote or None,
        push_remote=settings.push_remote or None,
    )
    # The local forge pushes nothing, but its tasks still start from what the remote has.
    return replace(site, base_remote="origin") if not site.base_remote and "origin" in remotes else site


class Origin:
    def __init__(self, project: Project, git: Git, site: Site, hosted: Forge | None) -> None:
        self._git, self._hosted = git, hosted is not None
        self.talking = talking = git.at(git.cwd, **hosted.git_environment()) if hosted else git
        lock = project.repository / "delivery-fetch.lock"
        self.upstream = Remote(talking, site.base_remote, lock)
        self.branches = Remote(talking, site.push_remote if hosted else None, lock)
        self.notes: list[str] = []

    def default_branch(self, settings: Settings) -> str:
        if named := settings.base_branch or (self.upstream.name and self.upstream.default_branch()):
            return named
        if self._hosted:
            found = self.upstream.ask_default_branch()
        else:
            have = self._git("for-each-ref", "--format=%(refname:strip=2)", "refs/heads").split("\n")
            usual = (self._git.ask("config", "init.defaultBranch"), "main", "master", "trunk")
            found = next((name for name in usual if name in have), None) or user_checkout.current_branch(
                self._git
            )
        if not found:
            raise DeliveryError("The default branch can't be told.", "Pass --base, or set base_branch.")
        return found

    def base(self, branch: str) -> str:
        """The commit to start from, freshly fetched."""
        if branch.startswith("-") or self._git.ask("check-ref-format", f"refs/heads/{branch}") is None:
            raise DeliveryError(f"{branch!r} is not the name of a base branch.")
        found = self.upstream.tip(branch) if self._hosted else self._further_ahead(branch)
        if found is None:
            where = f" on {self.upstream.name}" if self._hosted else ""
            raise DeliveryError(f"There is no branch {branch}{where}.", "Pass --base, or set base_branch.")
        return found

    def merge_target(self, branch: str) -> str | None:
        """The commit that a merge would go into."""
        return (self.upstream if self._hosted else self.branches).tip(branch)

    def _further_ahead(self, branch: str) -> str | None:
        local, name = self.branches.tip(branch), self.upstream.name
        if name is None:
            return local
        try:
            theirs = self.upstream.tip(branch, _OPTIONAL_FETCH_SECONDS)
        except DeliveryError as error:
            self.notes.append(f"{error.cause} Starting from what was last fetched.")
            theirs = history.resolve(self._git, f"refs/remotes/{name}/{branch}")
        if local is None and theirs:
            cause = f"{branch} is only on {name}, and the local forge merges into a local branch."
            raise DeliveryError(cause, f"Run `git branch {branch} {name}/{branch}`.")
        if not (local and theirs) or history.contains(self._git, local, theirs):
            return local
        if history.contains(self._git, theirs, local):
            return theirs
        self.notes.append(f"{branch} and {name}/{branch} have diverged; the task starts from {branch}.")
        return local
