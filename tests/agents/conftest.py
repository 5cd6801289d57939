from collections.abc import Iterator
from pathlib import Path

import pytest

from delivery.agents.registry import BUILT_IN
from tests.agents.rig import Rig
from tests.support.model_server import ModelServer


@pytest.fixture(params=BUILT_IN)
def name(request: pytest.FixtureRequest) -> str:
    return str(request.param)


@pytest.fixture
def rig(name: str, tmp_path: Path) -> Iterator[Rig]:
    with ModelServer() as server:
        yield Rig(name, tmp_path, server)
