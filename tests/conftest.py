import re
from pathlib import Path

import pytest

pytest.register_assert_rewrite("tests.support.user")
pytest_plugins = ["tests.support.forges.fixtures", "tests.support.crew"]
LONGEST = re.compile(r"test_soak|test_fleet|test_openclaw\.py|test_real_team|test_killed")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    lines = Path(__file__).with_name("extended.txt").read_text().splitlines()
    extended = re.compile("|".join(line for line in lines if line and not line.startswith("#")))
    for item in items:
        if extended.search(item.nodeid):
            item.add_marker(pytest.mark.extended)
    # Workers take tests in this order, so that none is left with a long one at the end.
    items.sort(key=lambda item: (not LONGEST.search(item.nodeid), not item.get_closest_marker("slow")))


@pytest.fixture
def newcomer(tmp_path):
    """Someone with a fresh home and no repository yet."""
    from tests.support.user import User

    with User(tmp_path) as user:
        yield user


@pytest.fixture
def user(newcomer):
    """Someone in a repository with one commit on `main`, and no remote."""
    newcomer.git("init", "--quiet", "--initial-branch=main")
    newcomer.commit({"README.md": "A project.\n"})
    return newcomer


@pytest.fixture
def member(newcomer, repository):
    """Someone in a clone of `repository`, who runs `delivery monitor` by hand."""
    newcomer.join(repository)
    return newcomer


@pytest.fixture
def model(user, driver):
    """The scripted model, with the real CLI of `driver` pointed at it as the user's default."""
    from tests.support import real_agents
    from tests.support.model_server import ModelServer, Say, steps

    with ModelServer(steps(Say("Nothing to do."))) as server:
        user.env |= real_agents.configure(driver, user.home, server.url).env
        user.configure(default_driver=driver, **{f"driver_{driver.replace('-', '_')}_enabled": True})
        yield server
