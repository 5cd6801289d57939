"""Connecting to Temporal, and saying why that failed."""

import asyncio
import ipaddress
import re
from dataclasses import dataclass, field
from pathlib import Path

from temporalio.client import Client
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode, TLSConfig

from delivery.core.errors import DeliveryError, UnavailableError
from delivery.runtime.settings import Settings

PATIENCE_SECONDS = 10
_REFUSALS = (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED)
_QUIET = Runtime(telemetry=TelemetryConfig(logging=None), worker_heartbeat_interval=None)


@dataclass(frozen=True)
class Server:
    address: str
    namespace: str
    tls: bool
    files: tuple[str, str, str]  # the CAs, our certificate and its key
    api_key: str = field(repr=False)

    @classmethod
    def of(cls, settings: Settings, otherwise: str = "") -> "Server":
        if not (address := settings.temporal_address or otherwise):
            raise DeliveryError("temporal_address is not set.", "Set it in ~/.openclaw/delivery.conf.")
        files = (settings.temporal_tls_ca, settings.temporal_tls_cert, settings.temporal_tls_key)
        key, here = settings.temporal_api_key, _is_loopback(address.rpartition(":")[0].strip("[]"))
        tls = (any(files) or not here) if settings.temporal_tls is None else settings.temporal_tls
        if key and not (tls or here):
            raise DeliveryError("temporal_api_key is never sent without TLS.", "Remove temporal_tls=off.")
        if not (key.isascii() and key.isprintable()):
            raise DeliveryError("temporal_api_key has a character that no key has.", "Copy it again.")
        if bool(files[1]) != bool(files[2]):
            raise DeliveryError("temporal_tls_cert and temporal_tls_key go together.", "Set both.")
        if relative := [name for name in files if name and not Path(name).expanduser().is_absolute()]:
            raise DeliveryError(f"The path {relative[0]} is relative.", "Give temporal_tls_* full paths.")
        return cls(address, settings.temporal_namespace, tls, files, key)

    async def connect(self) -> Client:
        try:
            ca, certificate, key = (
                Path(name).expanduser().read_bytes() if name else None for name in self.files
            )
        except OSError as error:
            cause = f"{error.filename} can't be read: {error.strerror}."
            raise DeliveryError(cause, "Correct the temporal_tls_* settings.") from None
        tls = TLSConfig(server_root_ca_cert=ca, client_cert=certificate, client_private_key=key)
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                client = await Client.connect(
                    self.address,
                    namespace=self.namespace,
                    api_key=self.api_key or None,
                    tls=self.tls and tls,
                    runtime=_QUIET,
                )
                await client.count_workflows('WorkflowId = ""')  # proves the namespace and the key
        except (RuntimeError, ValueError, RPCError, TimeoutError) as error:
            raise self.explain(error) from None
        return client

    def explain(self, error: Exception) -> DeliveryError:
        text, status = str(error), getattr(error, "status", None)
        where = f"Temporal at {self.address}"
        if status in _REFUSALS or re.search("Unauthenticated|PermissionDenied", text):
            return DeliveryError(f"{where} refuses us.", "Check temporal_api_key and temporal_namespace.")
        if status == RPCStatusCode.NOT_FOUND:
            return DeliveryError(f"{where} has no namespace {self.namespace}.", "Check temporal_namespace.")
        if "InvalidCertificate" in text:
            return DeliveryError(f"{where} has a certificate that we don't trust.", "Set temporal_tls_ca.")
        if re.search("refused|dns error|unreachable", text, re.IGNORECASE):
            return UnavailableError(f"{where} can't be reached.", "Start it, or correct temporal_address.")
        fix = "Check that it runs, and that temporal_tls and the client certificate are as it wants."
        return UnavailableError(f"{where} does not answer{' over TLS' * self.tls}.", fix)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
