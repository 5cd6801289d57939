"""The process that holds an account's connection. It stores what comes in, and sends what waits."""

import os
import sys
import threading
import time
from importlib import import_module
from typing import NoReturn, Protocol

from delivery.operations.messaging import connection, replies
from delivery.operations.messaging.accounts import Account
from delivery.operations.messaging.connection import Standing
from delivery.operations.tools.answers import clip

_TICK_SECONDS = 0.2
_SECONDS_TO_CONNECT = 90  # a library that has not mended its connection by then gets a new start
_sending = threading.Lock()


class Transport(Protocol):
    """A module named after its service has one as `Client`, made from the account."""

    def listen(self) -> None:
        """Connect, and pass on what happens to `connection` and `admission`. It ends with the connection."""

    def send(self, chat: str, thread: str, text: str) -> None:
        """Return once the service has the message. The text mentions nobody."""


def log(text: str) -> None:
    print(time.strftime("%F %T"), clip(text, 1000), file=sys.stderr, flush=True)


def _listen(account: Account, transport: Transport) -> NoReturn:
    try:
        transport.listen()
    except Exception as error:
        _fail(account, error)
    os._exit(0)


def _fail(account: Account, error: Exception) -> NoReturn:
    try:
        log(f"The connection failed: {error}")
        connection.dropped(account, f"{str(error).rstrip('.')}.")
    finally:
        os._exit(1)


def _end_with_the_bridge() -> NoReturn:
    sys.stdin.buffer.read()
    _sending.acquire(timeout=5)  # or a message that was just sent would be sent again
    os._exit(0)


def _send(transport: Transport, reply: replies.Reply) -> None:
    try:
        transport.send(reply.chat, reply.thread, reply.text)
    except Exception as error:
        log(f"A message to {reply.chat} was not sent: {error}")
        replies.failed(reply, str(error))
    else:
        replies.sent(reply)


def _send_for_ever(account: Account, transport: Transport) -> NoReturn:
    well_at = time.monotonic()
    while time.monotonic() < well_at + _SECONDS_TO_CONNECT:
        account = connection.find(account.service, account.name)
        if account.standing in connection.OUTAGES:
            os._exit(0)
        if account.standing == Standing.CONNECTED or account.qr:
            well_at = time.monotonic()
        due = replies.due(account) if account.standing == Standing.CONNECTED else []
        for reply in due:
            with _sending:
                _send(transport, reply)
        time.sleep(0 if due else _TICK_SECONDS)
    raise TimeoutError("The service does not answer")


def _main(service: str, name: str) -> None:
    os.umask(0o077)  # for the files that a library keeps its login in
    threading.Thread(target=_end_with_the_bridge, daemon=True).start()
    with connection.linking(account := connection.find(service, name)):
        try:
            transport: Transport = import_module(f"delivery.chat.{service}").Client(account)
            threading.Thread(target=_listen, args=(account, transport), daemon=True).start()
            _send_for_ever(account, transport)
        except Exception as error:
            _fail(account, error)


if __name__ == "__main__":
    _main(*sys.argv[1:])
