"""Whether the `cluster` extra is installed, found out without loading it."""

from importlib.util import find_spec

from delivery import extras
from delivery.core.errors import DeliveryError


def require() -> None:
    for package in ("temporalio", "cryptography"):
        if find_spec(package) is None:
            raise DeliveryError(f"Workers need {package}, which is not installed.", extras.advice("cluster"))
