"""A real Temporal server on loopback, and what it has recorded."""

import asyncio
import socket
import subprocess

from tests.support.forges.gitea_server import free_port
from tests.support.forges.tools import tool
from tests.support.user import eventually


class Temporal:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        """It keeps nothing, so after a restart it has forgotten every run."""
        argv = [tool("temporal/bin/temporal"), "server", "start-dev", "--headless", "--ip", "127.0.0.1"]
        with (self.folder / "temporal.log").open("ab") as log:
            self.process = subprocess.Popen(
                [*argv, "--port", str(self.port), "--log-level", "error"],
                env={"HOME": str(self.folder), "TEMPORAL_VERSION_CHECK_DISABLED": "1"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        eventually(self._answers, lambda: (self.folder / "temporal.log").read_text())

    def kill(self):
        self.process.kill()
        self.process.wait()

    def ask(self, question):
        """`question` is a coroutine function that takes a client."""
        from temporalio.client import Client

        async def connected():
            return await question(await Client.connect(self.address))

        return asyncio.run(connected())

    def everything(self):
        """Each workflow's id, with its whole history and its present state, heartbeats included, as bytes."""

        async def read(client):
            found = {}
            async for listed in client.list_workflows():
                handle = client.get_workflow_handle(listed.id, run_id=listed.run_id)
                records = [(await handle.describe()).raw_description, *(await handle.fetch_history()).events]
                found[listed.id] = b"".join(record.SerializeToString() for record in records)
            return found

        return self.ask(read)

    def _answers(self):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", self.port)):
                return False
        try:
            return self.ask(lambda client: client.count_workflows())
        except Exception:
            return False
