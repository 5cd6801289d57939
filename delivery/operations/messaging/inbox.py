"""Messages that were heard, from their arrival to their answer. Each is taken at most once."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.operations import halting, limits
from delivery.operations.messaging import receiving, replies
from delivery.runtime import project
from delivery.runtime.messaging import accounts
from delivery.store.chat import Account
from delivery.store.chat import Received as Received
from delivery.store.chat import Step as Step
from delivery.store.team.session import Store
from delivery.workspace.files import is_locked, locked


@dataclass(frozen=True)
class Taken:
    account: Account
    message: Received
    lock: int  # whoever holds this is at work on it


def unfinished(account: Account) -> list[Received]:
    with accounts.transaction() as store:
        clauses = "WHERE account = ? AND step IN (?, ?, ?, ?) ORDER BY id"
        return store.select(Received, clauses, account.id, Step.NEW, Step.QUEUED, Step.TAKEN, Step.CANCELLED)


def get(number: int) -> Received:
    with accounts.transaction() as store:
        if message := store.one(Received, id=number):
            return message
    raise DeliveryError("The message's account was removed.")


def queue(message: Received, verb: str, text: str, lane: str) -> int:
    """Returns how many are ahead of it."""
    with accounts.transaction() as store:
        ahead = sum(store.count(Received, lane=lane, step=step) for step in (Step.QUEUED, Step.TAKEN))
        query = "UPDATE received SET step = ?, verb = ?, text = ?, lane = ? WHERE id = ? AND step = ?"
        store.run(query, [Step.QUEUED, verb, text, lane, message.id, Step.NEW])
        return ahead


@contextmanager
def taking(lane: str, account: Account | None = None) -> Iterator[Taken | None]:
    """The lane's next message, if none of it is being worked on and it is this account's turn."""
    with ExitStack() as stack:
        with accounts.transaction() as store:
            _give_up_on_the_dead(store)
            mine = {"account": account.id} if account else {}
            waiting, taken = store.all(Received, lane=lane, step=Step.QUEUED, **mine), None
            if waiting and not store.count(Received, lane=lane, step=Step.TAKEN):
                (message := waiting[0]).step = Step.TAKEN
                store.save(message)
                taken = Taken(
                    store.get(Account, message.account), message, stack.enter_context(locked(_lock(message)))
                )
        yield taken


def settle(message: Received, answer: str, *, only_if: str | None = None) -> None:
    """End it and queue its answer, in one step."""
    with accounts.transaction() as store:
        found = store.one(Received, id=message.id)
        if found and found.step != Step.DONE and only_if in (None, found.step):
            found.finish()
            store.save(found)
            replies.add(store, found, answer)
            _lock(found).unlink(missing_ok=True)


def interrupt(asking: Received, verbs: Collection[str]) -> bool:
    """Stop the turns that came from the same chat, and drop those that wait. False if there are none."""
    with accounts.transaction() as store:
        same = {"account": asking.account, "chat": asking.chat, "thread": asking.thread}
        if store.count(Received, **same) == 1:  # typed outside any thread, where it means the sender's own
            same = {"account": asking.account, "chat": asking.chat, "sender": asking.sender}
        found = [
            each for step in (Step.TAKEN, Step.QUEUED) for each in store.all(Received, step=step, **same)
        ]
        turns = [each for each in found if each.verb in verbs]
        for each in turns:
            each.call_off()
            store.save(each)
        return bool(turns)


def is_listening(conversation: str) -> bool:
    return is_locked(receiving.session_file(conversation))


@contextmanager
def listening(conversation: str) -> Iterator[None]:
    """For an OpenCode session. Raises BlockingIOError if another OpenCode has it."""
    with locked(receiving.session_file(conversation), timeout=1):
        yield


def is_bound(conversation: str) -> bool:
    """Once it is not, OpenCode's plugin forgets the session."""
    with accounts.transaction() as store:
        if not (bound := bool(store.count(Account, conversation=conversation))):
            receiving.session_file(conversation).unlink(missing_ok=True)
        return bound


def require_runnable(account: Account) -> Path:
    """The account's folder, if it is still allowed and is not under `delivery stop`."""
    workdir, where = limits.require_allowed(Path(account.workdir)), None
    with suppress(DeliveryError):  # it need not be a repository
        where = project.find(workdir)
    if where:
        halting.require_going(where)
    return workdir


def give_up_on_the_dead() -> None:
    with accounts.transaction() as store:
        _give_up_on_the_dead(store)


def _give_up_on_the_dead(store: Store) -> None:
    """A message whose worker died may have run in part, so it is not run again."""
    for message in store.all(Received, step=Step.TAKEN):
        if not is_locked(_lock(message)):
            message.step, message.verb = Step.CANCELLED, "interrupted"
            store.save(message)


def _lock(message: Received) -> Path:
    return accounts.private(accounts.root() / "running") / str(message.id)
