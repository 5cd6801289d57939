"""WhatsApp, through neonize."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from neonize import events
from neonize.client import NewClient
from neonize.exc import GetJIDFromStoreError
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message
from neonize.utils.jid import build_jid

from delivery.operations.messaging import admission, connection
from delivery.operations.messaging.accounts import Account
from delivery.operations.messaging.admission import OWNER, Incoming
from delivery.operations.messaging.connection import Standing

# By these we know our own words, whichever account or machine they come back from. The second is invisible.
_OPENING, _CLOSING = "\N{ROBOT FACE} ", "\N{INVISIBLE SEPARATOR}"
_PHONES = ("s.whatsapp.net", "c.us")
_MEDIA = (
    *("imageMessage", "videoMessage", "ptvMessage", "audioMessage", "documentMessage", "stickerMessage"),
    *("locationMessage", "contactMessage", "contactsArrayMessage"),
)


class Client:
    def __init__(self, account: Account) -> None:
        logging.getLogger().setLevel(logging.ERROR)
        self._account = account
        # The name becomes part of a URL, in which a home's own ? or # would count.
        database = connection.session_database(account)
        os.chdir(database.parent)
        self._client = NewClient(database.name, uuid=account.name)
        self._client.event.qr(lambda _, code: self._on_code(code))
        self._on(events.MessageEv, self._on_message)
        self._on(events.PairStatusEv, self._on_scan)
        self._on(events.ConnectedEv, lambda _: self._on_connected())
        self._on(events.KeepAliveRestoredEv, lambda _: self._on_connected())
        for kind, standing, detail in (
            (events.DisconnectedEv, Standing.CONNECTING, "The connection dropped."),
            (events.KeepAliveTimeoutEv, Standing.CONNECTING, "WhatsApp does not answer."),
            (events.ConnectFailureEv, Standing.CONNECTING, "WhatsApp refused the connection."),
            (events.StreamReplacedEv, Standing.BLOCKED, "Another program is using this login."),
            (events.TemporaryBanEv, Standing.BLOCKED, "WhatsApp has banned the number for a while."),
            (events.ClientOutdatedEv, Standing.BLOCKED, "WhatsApp wants a newer neonize; upgrade it."),
            (events.LoggedOutEv, Standing.LOGGED_OUT, "the device was unlinked"),
        ):
            self._on(kind, self._dropping(detail, standing))

    def listen(self) -> None:
        self._client.connect()

    def send(self, chat: str, thread: str, text: str) -> None:
        to = build_jid(chat[1:]) if chat.startswith("+") else build_jid(*chat.split("@"))
        # Given a string, neonize would look for mentions in it.
        self._client.send_message(to, Message(conversation=f"{_OPENING}{text}{_CLOSING}"))

    def _on(self, kind: object, handle: Callable[[Any], None]) -> None:
        self._client.event(kind)(lambda _, event: handle(event))

    def _dropping(self, detail: str, standing: Standing) -> Callable[[Any], None]:
        return lambda _: connection.dropped(self._account, detail, standing)

    def _on_code(self, code: bytes) -> None:
        if connection.is_logging_in(connection.find("whatsapp", self._account.name)):
            connection.show_code(self._account, code.decode())
        else:
            connection.dropped(self._account, "its login is gone", Standing.LOGGED_OUT)

    def _on_scan(self, event: Any) -> None:
        if event.Error:
            connection.dropped(self._account, event.Error)
        else:
            connection.connected(self._account, _address(event.ID), Standing.CONNECTING)

    def _on_connected(self) -> None:
        connection.connected(self._account, _address(self._client.get_me().JID))

    def _on_message(self, event: Any) -> None:
        source, content = event.Info.MessageSource, event.Message
        if source.IsGroup or not _address(source.Chat) or event.IsEdit or event.Info.Edit:
            return
        text, context = _text(content), content.extendedTextMessage.contextInfo
        is_media = any(map(content.HasField, _MEDIA))
        if not (text or is_media) or (text.startswith(_OPENING) and text.endswith(_CLOSING)):
            return
        if source.IsFromMe:
            me = self._client.get_me()
            if _address(source.Chat) not in (_address(me.JID), _address(me.LID)):
                return  # the owner, writing to someone else
        incoming = Incoming(
            key=f"{event.Info.ID} {int(source.IsFromMe)}",
            chat=_address(source.Chat),
            addresses=(OWNER,) if source.IsFromMe else self._addresses(source),
            text=text,
            sent_at=event.Info.Timestamp / 1000,
            name=event.Info.Pushname,
            quoted=_text(context.quotedMessage),
            flaw="media" if is_media else "forwarded" if context.isForwarded else "",
        )
        if incoming.addresses:
            admission.hear(self._account, incoming)

    def _addresses(self, source: Any) -> tuple[str, ...]:
        """A sender comes by number, by a hidden id, or both. The number sorts first."""
        ids = [source.Sender, source.SenderAlt]
        if source.Sender.Server == "lid" and not source.SenderAlt.User:
            with suppress(GetJIDFromStoreError):
                ids.append(self._client.get_pn_from_lid(source.Sender))
        return tuple(sorted(set(filter(None, map(_address, ids)))))


def _address(jid: Any) -> str:
    """Nothing for a group, a broadcast or a newsletter."""
    if jid.User and jid.Server == "lid":
        return f"{jid.User}@lid"
    return f"+{jid.User}" if jid.User and jid.Server in _PHONES else ""


def _text(content: Any) -> str:
    return str(content.conversation or content.extendedTextMessage.text)
