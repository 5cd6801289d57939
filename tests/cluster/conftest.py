import pytest

from tests.support.cluster.fleet import Fleet, on_disk
from tests.support.cluster.temporal import Temporal


@pytest.fixture
def temporal(tmp_path):
    with Temporal(tmp_path) as server:
        yield server


@pytest.fixture
def fleet(user, temporal):
    with Fleet(user, temporal, on_disk(user)) as machines:
        yield machines
