"""Sending through one of our own WhatsApp or Slack accounts."""

import re
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

from delivery.core.errors import DeliveryError, UsageError
from delivery.runtime.notices.chats import OWN_CHANNELS, chat_route
from delivery.runtime.notices.message import Message
from delivery.runtime.notices.sender import Route, Source
from delivery.runtime.settings import Settings

if TYPE_CHECKING:
    from delivery.store.chat import Account, Reply


class Bridge:
    def routes(self, source: Source, settings: Settings) -> list[Route]:
        route = chat_route(source, settings)
        return [route] if route and route.address["channel"] in OWN_CHANNELS else []

    def variables(self, env: Mapping[str, str]) -> set[str]:
        return {"PYTHONPATH", "PYTHONUSERBASE"}

    def check(self, route: Route, env: Mapping[str, str]) -> None:
        _addressed(route, "")

    def send(self, route: Route, message: Message, settings: Settings, env: Mapping[str, str]) -> None:
        from delivery.runtime.messaging import accounts, bridges
        from delivery.store.chat import Reply

        account, reply = _addressed(route, message.as_markdown())
        if settings.notify_dry_run:
            return
        with accounts.transaction() as store:
            store.add(reply)
        try:
            bridges.ensure(account)
            while True:
                with accounts.transaction() as store:
                    unsent = store.one(Reply, id=reply.id)
                    account = accounts.named(store, account.service, account.name)
                if not unsent:
                    return
                accounts.require_login(account)
                if unsent.error:
                    raise DeliveryError(unsent.error)
                time.sleep(0.1)
        finally:  # the outbox tries again, if the notice is still true then
            with accounts.transaction() as store:
                store.remove(reply)


def _addressed(route: Route, text: str) -> "tuple[Account, Reply]":
    from delivery.runtime.messaging import accounts, bridges, people
    from delivery.store.chat import Reply

    service, target = OWN_CHANNELS[route.address["channel"]], route.address["target"]
    bridges.require_extra(service)
    accounts.require_login(account := accounts.find(service, route.address["account"]))
    if service == "slack":
        if not (found := re.fullmatch(r"([CDGUW][A-Z\d]+)(?:/(\d+\.\d+))?", target)):
            raise UsageError(f"{target[:80]!r} is not the id of a Slack channel or member.", "Give one.")
        return account, Reply(account=account.id, chat=found[1], thread=found[2] or "", text=text)
    # A model may choose the target, and the message goes out in the user's own name.
    to = target if target == people.OWNER else people.address(service, target)
    with accounts.transaction() as store:
        if not people.is_heard(store, account.id, to):
            cause = f"{to} is neither allowed nor paired on the {account.title}."
            raise DeliveryError(cause, f"Run `delivery whatsapp allow {to}`, or send to `me`.")
    return account, Reply(account=account.id, chat=account.identity if to == people.OWNER else to, text=text)
