"""A throwaway Gitea process on loopback, with SQLite."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support.forges.tools import tool

ADMIN = "operator"
PASSWORD = "test-password-1"

_SETTINGS = """\
RUN_USER = {user}
RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
LOCAL_ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[repository]
DEFAULT_BRANCH = main
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[actions]
ENABLED = true
DEFAULT_ACTIONS_URL = self
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
"""


@contextmanager
def running_gitea() -> Iterator[str]:
    """Yields the site's URL. Its one account is ADMIN."""
    # Not pytest's folder: Gitea refuses to run as root, and nobody else may enter that one.
    with tempfile.TemporaryDirectory(prefix="gitea-", dir="/tmp") as name:
        folder, port = Path(name), free_port()
        account = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        command, options = _prepare(folder, port, account)
        subprocess.run([*command, "migrate"], check=True, capture_output=True, **options)
        admin = ["--admin", "--username", ADMIN, "--password", PASSWORD, "--email", "admin@example.invalid"]
        create = ["admin", "user", "create", *admin, "--must-change-password=false"]
        subprocess.run([*command, *create], check=True, capture_output=True, **options)
        with (folder / "web.log").open("wb") as log:
            process = subprocess.Popen([*command, "web"], stdout=log, stderr=log, **options)
        try:
            yield _once_up(f"http://127.0.0.1:{port}", process, folder / "web.log")
        finally:
            process.kill()
            process.wait()


def _prepare(folder: Path, port: int, account: pwd.struct_passwd) -> tuple[list[str], dict]:
    binary, settings = folder / "gitea", folder / "app.ini"
    shutil.copy(tool("gitea/bin/gitea"), binary)
    settings.write_text(_SETTINGS.format(user=account.pw_name, port=port))
    path = f"{Path(shutil.which('git') or '/usr/bin/git').parent}:/usr/bin:/bin"
    options = {
        "cwd": folder,
        "stdin": subprocess.DEVNULL,
        "env": {"HOME": str(folder), "USER": account.pw_name, "PATH": path},
    }
    if account.pw_uid != os.getuid():
        for owned in (folder, binary, settings):
            os.chown(owned, account.pw_uid, account.pw_gid)
        options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    return [str(binary), "--work-path", str(folder), "--config", str(settings)], options


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _once_up(url: str, process: subprocess.Popen, log: Path) -> str:
    deadline = time.monotonic() + 90
    while process.poll() is None and time.monotonic() < deadline:
        try:
            httpx.get(f"{url}/api/healthz", trust_env=False, verify=False).raise_for_status()
        except httpx.HTTPError:
            time.sleep(0.1)
        else:
            return url
    raise RuntimeError(f"Gitea did not start:\n{log.read_text()[-2000:]}")
