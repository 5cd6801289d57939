"""What other tasks mean for this one's decision."""

from dataclasses import replace

from delivery.core.observation import Observation
from delivery.core.states import State
from delivery.core.task import Task
from delivery.store.database import Transaction


class Neighbours:
    """Read in the deciding transaction, so that two tasks can't both take the last slot."""

    def __init__(self, store: Transaction) -> None:
        self._store = store
        self._running, self._resting, self._halted = store.running(), store.rests(), store.is_halted()

    def around(self, task: Task, seen: Observation) -> Observation:
        return replace(
            seen,
            busy=len(self._running - {task.id}),
            others={name: State(row.status) for name in task.after if (row := self._store.task(name))},
            entrants=self._store.entrants(task) if task.racing else (),
            resting=self._resting,
            halted=self._halted,
        )
