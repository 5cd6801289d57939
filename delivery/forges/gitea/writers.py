"""Who has write access to a Gitea repository. No one request says, least of all to a mere writer."""

from functools import cached_property

from delivery.forges.api import Api, Json, unless_refused
from delivery.forges.gitea.statuses import PAGE
from delivery.forges.hosted import Memo, segment

_WRITING = ("write", "admin", "owner")


class Writers:
    def __init__(self, api: Api, repository: str, owner: str) -> None:
        self._api = api
        self._repository = repository
        self._owner = segment(owner)
        self._known = Memo(self._look_up)

    def includes(self, user: Json | None, *, vouched: bool) -> bool:
        """`vouched` settles a doubt: Gitea called a verdict of theirs official."""
        if user is None or user["id"] <= 0:  # a deleted account, or Actions
            return False
        known = self._known(user["login"])
        return vouched if known is None else known

    def _look_up(self, login: str) -> bool | None:
        found = self._api.get_if_allowed(f"{self._repository}/collaborators/{segment(login)}/permission")
        # A no is not final: it says "read" for a team whose rights are set section by section.
        if found and found["permission"] in _WRITING:
            return True
        if login not in self._assignees:
            return False
        # Every writer can be assigned, but so can the members of a team that only reads pull requests.
        if all(_writes(team) for team in self._teams):
            return True
        if login in self._in_writing_teams:
            return True
        # We see all of an organisation's members only from inside one of its teams.
        return True if self._in_writing_teams and login not in self._members else None

    @cached_property
    def _assignees(self) -> set[str]:
        return {user["login"] for user in self._api.get(f"{self._repository}/assignees")}

    @cached_property
    def _teams(self) -> list[Json]:
        return self._api.get_if_allowed(f"{self._repository}/teams", absent=(405,)) or []  # 405: a person's

    @cached_property
    def _in_writing_teams(self) -> set[str]:
        logins: set[str] = set()
        for team in filter(_writes, self._teams):
            with unless_refused(403, 404):
                logins |= self._logins(f"/teams/{team['id']}/members")
        return logins

    @cached_property
    def _members(self) -> set[str]:
        return self._logins(f"/orgs/{self._owner}/members")

    def _logins(self, path: str) -> set[str]:
        return {user["login"] for user in self._api.items(path, limit=PAGE)}


def _writes(team: Json) -> bool:
    return (team["units_map"] or {}).get("repo.code", team["permission"]) in _WRITING
