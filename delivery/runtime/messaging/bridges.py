"""Starting and ending an account's bridge, which runs for as long as the account has something to do."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from delivery import extras
from delivery.core.errors import DeliveryError
from delivery.runtime import environment
from delivery.runtime.messaging import accounts
from delivery.store.chat import SERVICES, Account, Code, Followed, Received, Reply, Standing, Step
from delivery.store.team.session import Store
from delivery.workspace.files import is_locked

_LIBRARIES = {"whatsapp": "neonize", "slack": "slack_sdk"}
_PATIENCE_SECONDS = 30
_LONGEST_LOG = 1 << 20


def require_extra(service: str) -> None:
    if not find_spec(_LIBRARIES[service]):
        cause = f"{SERVICES[service]} needs {_LIBRARIES[service]}, which is not installed."
        raise DeliveryError(cause, extras.advice(service))


def lock(account: Account) -> Path:
    return accounts.folder(account) / "bridge.lock"


def log(account: Account) -> Path:
    return accounts.folder(account) / "bridge.log"


def is_running(account: Account) -> bool:
    return is_locked(lock(account))


def has_work(store: Store, account: Account) -> bool:
    now = time.time()
    if not account.logged_in:
        return account.login_until > now or (account.standing == Standing.LOGGED_OUT and not account.reported)
    return bool(
        account.receiving_since
        or any(store.count(kind, account=account.id) for kind in (Reply, Followed))
        or any(store.count(Received, account=account.id, step=step) for step in (Step.TAKEN, Step.CANCELLED))
        or any(code.expires_at > now for code in store.all(Code, account=account.id))
    )


def environment_of(account: Account) -> dict[str, str]:
    """That of whoever switched receiving on, with its keys, whoever starts the process now."""
    return environment.kept(accounts.folder(account)) or dict(os.environ)


def command(module: str, account: Account) -> list[str]:
    python = environment.lasting_bin().resolve() / Path(sys.executable).name  # a bridge outlives an upgrade
    return [str(python), "-P", "-X", "utf8", "-m", f"delivery.chat.{module}", account.service, account.name]


def ensure(account: Account) -> None:
    if is_running(account):
        return
    require_extra(account.service)
    log(account).touch(0o600)
    with log(account).open("ab") as output:
        if output.tell() > _LONGEST_LOG:
            output.truncate(0)
        child = subprocess.Popen(
            command("bridge", account),
            env=environment_of(account),
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not is_running(account) and child.poll() != 0:
        if child.returncode or time.monotonic() > deadline:
            raise DeliveryError(f"The bridge of the {account.title} did not start.", f"See {log(account)}.")
        time.sleep(0.02)


def end(account: Account) -> None:
    """Turns that are running go on, and their answers wait for the next bridge."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while is_running(account):
        if time.monotonic() > deadline:
            raise DeliveryError(f"The bridge of the {account.title} has not ended.", f"See {log(account)}.")
        with suppress(ValueError, ProcessLookupError):
            os.kill(int(lock(account).read_text()), signal.SIGTERM)
        time.sleep(0.1)
