"""One pull request of ours, watched as the monitor does: each look is given the one before."""

from delivery.core.errors import DeliveryError
from delivery.core.pulls import Check, CheckState, PullRequest
from delivery.forges.forge import Proposal
from tests.support.forges.world import Repository

BRANCH = "swarm/task"
FILE = "src/app.py"


def proposal(branch: str = BRANCH, *, draft: bool = False) -> Proposal:
    return Proposal(branch, "main", "Add the app", "It was missing.", draft)


class Watched:
    def __init__(self, repository: Repository, branch: str = BRANCH) -> None:
        self.repository, self.branch = repository, branch
        self.forge = repository.connect()
        self.head = repository.push(branch, {FILE: "first = 1\nsecond = 2\nthird = 3\n"})
        self.number, self.url = self.forge.open(proposal(branch))
        self._last: PullRequest | None = None

    def push(self) -> str:
        self.head = self.repository.push(self.branch, {"more.txt": self.head})
        return self.head

    def look(self) -> PullRequest:
        seen = self.forge.observe({self.number: self._last})[self.number]
        if isinstance(seen, DeliveryError):
            raise seen
        self._last = seen
        return seen

    def states(self) -> dict[str, CheckState]:
        return {check.name: check.state for check in self.look().checks}

    def check(self, name: str) -> Check:
        (found,) = (check for check in self.look().checks if check.name == name)
        return found
