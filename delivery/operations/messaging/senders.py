"""Who may write to an account: the allow-list, and pairing by a code."""

import re
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass

from delivery.core.errors import DeliveryError, UsageError
from delivery.operations.messaging import qr_codes
from delivery.runtime.messaging import accounts, bridges, people
from delivery.store.chat import Account, Code, Followed, Guess, Person, Received, Reply
from delivery.store.team.session import Store

PAIR = re.compile(r"\s*pair\s+([a-z\d]{4})[ -]?([a-z\d]{4})[.!\u3002]?\s*", re.IGNORECASE | re.ASCII)
_ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"  # without those that look alike
_GUESSES_EACH, _GUESSES_IN_ALL, _GUESS_SECONDS = 5, 25, 3600
_MOST_CODES, _LONGEST_MINUTES = 5, 60


@dataclass(frozen=True)
class Sender:
    account: str
    address: str
    name: str
    how: str  # allowed or paired


@dataclass(frozen=True)
class Invitation:
    account: str
    send: str  # the message that pairs
    link: str  # opens WhatsApp with that message written
    image: str  # the link as a QR code
    seconds_left: int


def listed(service: str, name: str | None = None) -> list[Sender]:
    with accounts.transaction() as store:
        account = accounts.named(store, service, name)
        return [_shown(account, each) for each in store.all(Person, account=account.id)]


def allow(service: str, name: str | None, sender: str) -> Sender:
    with accounts.changing(service, name) as (store, account):
        return _shown(account, enrol(store, account, [people.address(service, sender)], "allowed"))


def revoke(service: str, name: str | None, sender: str) -> Sender:
    """What they have waiting is dropped, their running turn is stopped, and they are told nothing more."""
    with accounts.changing(service, name) as (store, account):
        if not (found := people.known_as(store, account.id, [people.address(service, sender)])):
            cause = f"{sender} is not among the senders of the {account.title}."
            raise DeliveryError(cause, f"{account.command('senders')} lists them.")
        store.remove(person := found[0])
        for address in filter(None, (person.address, person.alias)):
            theirs = {"account": account.id, "sender": address}
            for row in (*store.all(Reply, **theirs), *store.all(Followed, **theirs)):
                store.remove(row)
            for message in store.all(Received, **theirs):
                message.call_off()
                store.save(message)
        return _shown(account, person)


def enrol(store: Store, account: Account, addresses: Sequence[str], how: str, name: str = "") -> Person:
    """One row a person, with every address that they are known by, so that one `revoke` is enough."""
    known = people.known_as(store, account.id, addresses)
    person = known[0] if known else store.add(Person(account=account.id, address=addresses[0], how=how))
    if len(addresses) > 1:
        person.address, person.alias = addresses[:2]
    person.name = " ".join(name.split())[:80] or person.name
    store.save(person)
    for twin in known[1:]:
        store.remove(twin)
    return person


def invite(name: str | None, minutes: float = 10) -> Invitation:
    if not 0 < minutes <= _LONGEST_MINUTES:
        raise UsageError(f"A code can't last {minutes:g} minutes.", f"Give up to {_LONGEST_MINUTES}.")
    bridges.require_extra("whatsapp")
    with accounts.changing("whatsapp", name) as (store, account):
        accounts.require_login(account)
        if len(_live(store, account)) >= _MOST_CODES:
            raise DeliveryError(f"{_MOST_CODES} codes are waiting already.", "Use one, or let them expire.")
        word = "".join(secrets.choice(_ALPHABET) for _ in range(8))
        code = store.add(Code(account=account.id, code=word, expires_at=time.time() + 60 * minutes))
    invitation = _invitation(account, code)
    qr_codes.save(invitation.link, qr_codes.image(account, code))
    bridges.ensure(account)
    return invitation


def pending(name: str | None) -> list[Invitation]:
    with accounts.changing("whatsapp", name) as (store, account):
        return [_invitation(account, code) for code in _live(store, account)]


def withdraw(name: str | None, given: str) -> None:
    with accounts.changing("whatsapp", name) as (store, account):
        word = given.upper().removeprefix("PAIR ")
        if not (found := [code for code in _live(store, account) if code.code == word]):
            raise DeliveryError(
                f"No code {given[:80]!r} is waiting.", f"{account.command('pending')} lists them."
            )
        _spend(store, account, found[0])


def redeem(store: Store, account: Account, word: str, addresses: Sequence[str], name: str) -> bool:
    """Whether this sender is paired now. One who has guessed too often is refused even the right code."""
    store.run("DELETE FROM guesses WHERE created_at < ?", [time.time() - _GUESS_SECONDS])
    live, guesses = _live(store, account), store.all(Guess, account=account.id)
    if (
        not live
        or sum(each.address in addresses or each.alias in addresses for each in guesses) >= _GUESSES_EACH
    ):
        return False
    if right := next((code for code in live if secrets.compare_digest(code.code, word)), None):
        _spend(store, account, right)
        if people.OWNER not in addresses:
            enrol(store, account, addresses, "paired", name)
        return True
    store.add(Guess(account=account.id, address=addresses[0], alias=addresses[-1]))
    for code in live:  # against guesses from many numbers
        if 1 + sum(each.created_at >= code.created_at for each in guesses) >= _GUESSES_IN_ALL:
            _spend(store, account, code)
    return False


def _live(store: Store, account: Account) -> list[Code]:
    for code in store.select(Code, "WHERE account = ? AND expires_at <= ?", account.id, time.time()):
        _spend(store, account, code)
    return store.all(Code, account=account.id)


def _spend(store: Store, account: Account, code: Code) -> None:
    store.remove(code)
    qr_codes.image(account, code).unlink(missing_ok=True)


def _invitation(account: Account, code: Code) -> Invitation:
    link = f"https://wa.me/{account.identity.lstrip('+')}?text=PAIR%20{code.code}"
    left = round(code.expires_at - time.time())
    return Invitation(account.name, f"PAIR {code.code}", link, str(qr_codes.image(account, code)), left)


def _shown(account: Account, person: Person) -> Sender:
    return Sender(account.name, person.address, person.name, person.how)
