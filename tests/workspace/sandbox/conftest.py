import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.workspace.sandbox.machine import Machine


@pytest.fixture
def machine() -> Iterator[Machine]:
    # Not tmp_path: a socket's whole path must fit in 108 bytes.
    with tempfile.TemporaryDirectory(prefix="box") as root:
        yield Machine(Path(root).resolve())
