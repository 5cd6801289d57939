"""Who is heard, and how their addresses are written."""

import re
from collections.abc import Collection

from delivery.core.errors import UsageError
from delivery.store.chat import Person
from delivery.store.team.session import Store

OWNER = "me"  # in the chat that a WhatsApp account has with itself


def address(service: str, given: str) -> str:
    """A WhatsApp number as +DIGITS, a hidden one as DIGITS@lid, or a Slack member id."""
    if service == "slack":
        if re.fullmatch(r"[UW](?=.*\d)[A-Z\d]{2,20}", given, re.ASCII):
            return given
        fix = "Copy it from the person's profile in Slack; it looks like U012AB3CD."
        raise UsageError(f"{given[:80]!r} is not a Slack member id.", fix)
    if re.fullmatch(r"\d{1,20}@lid", given, re.ASCII):
        return given
    number = re.sub(r"(?::\d+)?@(?:s\.whatsapp\.net|c\.us)$|[ ().-]", "", given.replace("(0)", ""))
    if found := re.fullmatch(r"(?:\+|00)?([1-9]\d{6,14})", number, re.ASCII):
        return f"+{found[1]}"
    raise UsageError(f"{given[:80]!r} is not a phone number.", "Give it with its country code: +15555550123")


def known_as(store: Store, account: int, addresses: Collection[str]) -> list[Person]:
    listed = store.all(Person, account=account)
    return [each for each in listed if each.address in addresses or (each.alias and each.alias in addresses)]


def is_heard(store: Store, account: int, sender: str) -> bool:
    return sender == OWNER or bool(known_as(store, account, [sender]))
