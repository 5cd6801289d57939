"""What to do about a driver that rests, or that keeps failing in the same way."""

from dataclasses import replace
from itertools import takewhile

from delivery.core.decision import Decision
from delivery.core.observation import Observation, Rules
from delivery.core.task import Choice, Task

# The first attempt has no evidence, and the second no word that its idea was wrong.
MOST_REPEATS = 3


def repeats(task: Task) -> int:
    """How many attempts in a row, up to the last one, have ended in the same failure."""
    recent = [past for past in reversed(task.setbacks) if past.attempt > task.heeded]
    if not (recent and recent[0].signature and recent[0].attempt == task.attempt_count):
        return 0
    return len(list(takewhile(lambda past: past.signature == recent[0].signature, recent)))


def escalate(decision: Decision, rules: Rules) -> bool:
    """Before another attempt. False if no driver is left that might do better."""
    task = decision.task
    count = repeats(task)
    tried = {task.driver, *(past.driver for past in task.setbacks if past.attempt > task.heeded)}
    fresh = next((choice for choice in rules.fallbacks if choice.driver not in tried), None)
    if count > 1 and fresh:
        _switch(decision, fresh, "The same failure came back")
        return True
    return count < MOST_REPEATS


def relieve(decision: Decision, seen: Observation, rules: Rules, now: float) -> None:
    """Hand the work of a driver that rests to one that does not, if the user has named any."""
    task = decision.task
    choices = (*rules.fallbacks, *([task.first_choice] if task.first_choice else []))
    awake = next((choice for choice in choices if seen.resting.get(choice.driver, 0) <= now), None)
    if awake and seen.resting.get(task.driver, 0) > now:
        _switch(decision, awake, f"{task.driver} rests")


def _switch(decision: Decision, choice: Choice, why: str) -> None:
    task = decision.task
    first = task.first_choice or Choice(task.driver, task.model)
    choice = replace(choice, model=first.model) if choice.driver == first.driver else choice
    decision.set(driver=choice.driver, model=choice.model, first_choice=first)
    decision.note("fallback", f"{why}, so {choice.driver} takes over.")
