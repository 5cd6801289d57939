"""Who is heard, and how their addresses are written."""

import re
import unicodedata
from collections.abc import Collection

from delivery.core.errors import UsageError
from delivery.store.chat import Person
from delivery.store.team.session import Store

OWNER = "me"  # in the chat that a WhatsApp account has with itself
# An address book also writes dashes of its own, and invisible marks of direction.
_LAYOUT = re.compile(r"\(0\)|[\s().\u2010-\u2015\u200e\u200f\u202a-\u202e\u2066-\u2069-]")


def address(service: str, given: str) -> str:
    """A WhatsApp number as +DIGITS, a hidden one as DIGITS@lid, or a Slack member id."""
    if service == "slack":
        if re.fullmatch(r"[UW](?=.*\d)[A-Z\d]{2,20}", given, re.ASCII):
            return given
        fix = "Copy it from the person's profile in Slack; it looks like U012AB3CD."
        raise UsageError(f"{given[:80]!r} is not a Slack member id.", fix)
    if re.fullmatch(r"\d{1,20}@lid", given, re.ASCII):
        return given
    number = re.sub(r"^(\d+)(?::\d+)?@(?:s\.whatsapp\.net|c\.us)$", r"+\1", given)
    number = _LAYOUT.sub("", unicodedata.normalize("NFKC", number))
    # Without the plus, a national number would be taken for a stranger's in another country.
    if found := re.fullmatch(r"(?:\+|00)([1-9]\d{6,14})", number, re.ASCII):
        return f"+{found[1]}"
    cause = f"{given[:80]!r} is not a phone number in international form."
    raise UsageError(cause, "Begin with + and the country code: +15555550123")


def known_as(store: Store, account: int, addresses: Collection[str]) -> list[Person]:
    listed = store.all(Person, account=account)
    return [each for each in listed if each.address in addresses or (each.alias and each.alias in addresses)]


def is_heard(store: Store, account: int, sender: str) -> bool:
    return sender == OWNER or bool(known_as(store, account, [sender]))
