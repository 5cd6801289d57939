"""An account's bridge: it keeps the link up, has messages carried out, and reports on their tasks."""

import os
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress

from delivery.chat import dispatch, news
from delivery.chat.link import log
from delivery.core.errors import DeliveryError
from delivery.operations.messaging import connection, following
from delivery.operations.messaging.accounts import Account
from delivery.operations.messaging.connection import Standing

_TICK_SECONDS, _NEWS_SECONDS = 0.2, 1
_LINGER_SECONDS = 60  # a new WhatsApp login needs a while to fetch its keys
_LONGEST_PAUSE_SECONDS, _BLOCKED_SECONDS = 60, 3600


class _Link:
    """The connection is a process of its own, so that whatever goes wrong in a library is mended by a new one."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._began = self._due = self._pause = 0.0

    def tend(self, account: Account) -> None:
        now = time.monotonic()
        if not (account.logged_in or connection.is_logging_in(account)):
            self.close()
            self._due = 0
            if account.qr:
                connection.dropped(account)
        elif self._child and self._child.poll() is not None:
            self.close()
            account = connection.find(account.service, account.name)
            lasted = now - self._began > _LONGEST_PAUSE_SECONDS
            self._pause = 1 if lasted else min(2 * self._pause or 1, _LONGEST_PAUSE_SECONDS)
            self._due = now + (_BLOCKED_SECONDS if account.standing == Standing.BLOCKED else self._pause)
            connection.dropped(account, account.detail or "The connection's process ended.")
        elif not self._child and now >= self._due:
            connection.connecting(account)
            self._began = now
            self._child = subprocess.Popen(connection.command("link", account), stdin=subprocess.PIPE)

    def close(self) -> None:
        if child := self._child:
            with child:
                with suppress(subprocess.TimeoutExpired):
                    child.communicate(timeout=10)  # it ends with its input
                child.kill()
            self._child = None


def serve(account: Account, *, stay: bool) -> None:
    needed_at = told_at = time.monotonic()
    with connection.bridging(account), closing(_Link()) as link:
        while stay or time.monotonic() < needed_at + _LINGER_SECONDS:
            account = connection.find(account.service, account.name)
            try:
                link.tend(account)
                dispatch.move_on(account)
                if account.standing in connection.OUTAGES and not account.reported:
                    for failure in connection.report_outage(account):
                        log(f"Could not report that the account is {account.standing}: {failure}")
                if time.monotonic() > told_at + _NEWS_SECONDS:
                    following.tell_news(account, news.of_task)
                    told_at = time.monotonic()
            except (DeliveryError, OSError) as error:  # such as a full disk, which may pass
                log(str(error))
                time.sleep(5)
            if connection.is_needed(account):
                needed_at = time.monotonic()
            time.sleep(_TICK_SECONDS)


def _main(service: str, name: str, *flags: str) -> None:
    def leave(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise KeyboardInterrupt

    signal.signal(signal.SIGTERM, leave)
    os.chdir("/")
    with suppress(BlockingIOError, KeyboardInterrupt):
        serve(connection.find(service, name), stay=bool(flags))
        # Look again after letting go: whoever brought work just before that saw the lock, and started no bridge.
        while connection.is_needed(account := connection.find(service, name)):
            serve(account, stay=False)


if __name__ == "__main__":
    try:
        _main(*sys.argv[1:])
    except DeliveryError as reason:
        sys.exit(f"error: {reason}")
