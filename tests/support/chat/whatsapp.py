"""An account's side of WhatsApp, made of neonize's real event objects."""

import json
import time
from itertools import count
from pathlib import Path

from neonize import events
from neonize.proto import Neonize_pb2 as wire
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message

from tests.support.chat.heard import Listener
from tests.support.user import eventually

_numbers = count(1000)


def jid(address):
    user, _, server = address.lstrip("+").partition("@")
    return wire.JID(User=user, Server=server or "s.whatsapp.net" * bool(user))


def serialized(message):
    """Go fills in every required field."""

    def fill(each):
        for field in each.DESCRIPTOR.fields:
            if field.message_type and (
                field.is_required or (not field.is_repeated and each.HasField(field.name))
            ):
                getattr(each, field.name).SetInParent()
                fill(getattr(each, field.name))
            elif field.is_required and not each.HasField(field.name):
                setattr(each, field.name, field.default_value)

    fill(message)
    return message.SerializeToString()


class Phone(Listener):
    def __init__(self, user, name="work", number="+15555550100"):
        self.user, self.name, self.folder = user, name, user.folder / "whatsapp" / name
        self.folder.mkdir(parents=True)
        self.private = user.home / f".openclaw/delivery/chat/whatsapp-{name}"
        self.become(number)
        user.env["PYTHONPATH"] = str(Path(__file__).with_name("whatsapp_site"))
        user.env["WHATSAPP_STAND_IN"] = str(self.folder.parent)

    def become(self, number):
        self.number, self.hidden = number, f"9{number[1:]}@lid"
        (self.folder / "me").write_bytes(serialized(wire.Device(JID=jid(number), LID=jid(self.hidden))))

    def emit(self, event):
        """Returns once our handler has."""
        self._pass(events.EVENT_TO_INT[type(event)], serialized(event))

    def rotate(self, code):
        self._pass(1, code.encode())

    def scan(self):
        self.emit(events.PairStatusEv(ID=jid(self.number), Status=wire.PairStatus.SUCCESS))
        self.emit(events.ConnectedEv(status=True))

    def log_in(self):
        self.user.run("whatsapp", "add", self.name)
        self.user.run("whatsapp", "login", self.name, "--no-wait")
        self.scan()

    def gets(self, sender, content, *, alt="", chat=None, age=0, **source):
        """A message to this account. Returns the event, to deliver it again."""
        where = wire.MessageSource(Chat=jid(chat or sender), Sender=jid(sender), SenderAlt=jid(alt), **source)
        at = int(time.time() - age) * 1000
        info = wire.MessageInfo(
            MessageSource=where, ID=f"3EB0{next(_numbers)}", Pushname="Tester", Timestamp=at
        )
        body = Message(conversation=content) if isinstance(content, str) else Message(**content)
        self.emit(event := events.MessageEv(Info=info, Message=body))
        return event

    def notes(self, content, **more):
        """The owner writes in their own chat."""
        return self.gets(self.hidden, content, IsFromMe=True, **more)

    def sent(self):
        file = self.folder / "sent"
        return (
            [tuple(json.loads(line)) for line in file.read_text().split("\n")[:-1]] if file.exists() else []
        )

    def status(self):
        return self.user.json("whatsapp", "status", self.name)[0]

    def story(self):
        return (self.private / "bridge.log").read_text()

    def _pass(self, code, data):
        (draft := self.folder / "draft").write_bytes(data)
        file = draft.rename(self.folder / f"{next(_numbers)}.{code}.event")
        eventually(lambda: not file.exists(), lambda: f"event {code} to be taken:\n{self.story()}")
