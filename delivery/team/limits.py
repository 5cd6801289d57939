"""A channel's options: their defaults, their ranges and their meaning."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from delivery.core.errors import DeliveryError
from delivery.store.team.rows import Channel

T = TypeVar("T")
_MOST_MEMBERS = 64
_TRUTH = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


def _option(default: T, meaning: str, least: int = 0, most: int = 1_000_000) -> T:
    return field(default=default, metadata={"meaning": meaning, "range": range(least, most + 1)})


@dataclass(frozen=True)
class Limits:
    max_members: int = _option(8, "Members at once; the operator is not counted", 1, _MOST_MEMBERS)
    joinable: bool = _option(True, "Whether a running agent may join by itself")
    peer_mail: bool = _option(True, "Off, members write only to a lead or the operator")
    max_chars: int = _option(100_000, "The longest message", 1)
    per_minute: int = _option(20, "Messages from members in a minute; a broadcast counts once", 1)
    max_hops: int = _option(4, "Replies back and forth between two members", 1, 50)
    max_chain: int = _option(24, "Messages that follow one from another, among any members", 1, 1000)
    quiet_minutes: int = _option(30, "Silence after which hops count from zero; 0 is never")
    duplicate_seconds: int = _option(300, "How long the same text to the same members is refused")
    max_queued: int = _option(2000, "Messages that may wait for one member", 1)
    max_tries: int = _option(5, "Tries to hand a message over before it has failed", 1, 1000)
    max_messages: int = _option(0, "Messages from members in all; 0 is no limit")
    max_minutes: int = _option(0, "How long after the channel's start members may send; 0 is no limit")
    review_rounds: int = _option(3, "How often an item is sent back before the operator decides", 1, 20)
    start_on_approval: bool = _option(
        False, "On, an approved item frees its dependants before it is accepted"
    )
    max_moves: int = _option(40, "Changes that members make to one item before the operator must look", 1)
    max_items: int = _option(2000, "Items on the board", 1)
    max_records: int = _option(500, "Records that members may add", 1)

    def described(self) -> list[tuple[str, str, str]]:
        """Each option's name, value and meaning."""
        shown = {name: ("off", "on")[v] if isinstance(v, bool) else str(v) for name, v in vars(self).items()}
        return [(each.name, shown[each.name], each.metadata["meaning"]) for each in fields(self)]


def of(channel: Channel) -> Limits:
    return Limits(**channel.options)


def for_new_channel(peer_mail: bool, max_members: int) -> dict[str, int]:
    """The options that the settings of these names give."""
    return {"peer_mail": peer_mail, "max_members": min(max_members, _MOST_MEMBERS)}


def checked(options: Mapping[str, object]) -> dict[str, Any]:
    """Values may be typed, or text as a person gives it."""
    known = {each.name: each for each in fields(Limits)}
    parsed: dict[str, Any] = {}
    for given, value in options.items():
        name, text = given.strip().lower().replace("-", "_"), str(value).strip().lower()
        if name not in known:
            raise DeliveryError(f"A channel has no option {given[:80]!r}.", f"There are {', '.join(known)}.")
        allowed = known[name].metadata["range"]
        if known[name].type is bool:
            parsed[name], wanted = _TRUTH.get(text), "on or off"
        else:
            fits = text.isdecimal() and len(text) < 10 and int(text) in allowed
            parsed[name], wanted = int(text) if fits else None, f"a number from {allowed[0]} to {allowed[-1]}"
        if parsed[name] is None:
            raise DeliveryError(f"{name} can't be {text[:80]!r}.", f"Give {wanted}.")
    return parsed
