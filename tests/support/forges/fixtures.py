"""A pytest plugin, for `pytest_plugins`. Each site starts when a test first asks for it.

Tests import it before pytest loads it, which would earn a warning without PYTEST_DONT_REWRITE.
"""

from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.support.forges.gitea import GiteaHosting
from tests.support.forges.gitea_server import running_gitea
from tests.support.forges.stand_in import StandIn
from tests.support.forges.watched import Watched
from tests.support.forges.world import Hosting, Repository

GITEA = pytest.param("gitea", marks=[pytest.mark.gitea, pytest.mark.slow])
STAND_INS = ("github", "gitlab")
HOSTED = (GITEA, *STAND_INS)
EVERY_FORGE = ("local", *HOSTED)


def on(*forges: object) -> pytest.MarkDecorator:
    """Run a test that uses `hosting` or `repository` once on each of these, as in `@on(*HOSTED)`."""
    return pytest.mark.parametrize("hosting", forges, indirect=True)


@pytest.fixture(scope="session")
def gitea_site(tmp_path_factory: pytest.TempPathFactory) -> Iterator[GiteaHosting]:
    with running_gitea() as url:
        yield GiteaHosting(url, tmp_path_factory.mktemp("gitea"))


@pytest.fixture(scope="session")
def github_site(tmp_path_factory: pytest.TempPathFactory) -> Iterator[StandIn]:
    from tests.support.forges.github import GitHubHosting  # its schema libraries are slow to import

    with GitHubHosting(tmp_path_factory.mktemp("github")).running() as site:
        yield site


@pytest.fixture(scope="session")
def gitlab_site(tmp_path_factory: pytest.TempPathFactory) -> Iterator[StandIn]:
    from tests.support.forges.gitlab import GitLabHosting

    with GitLabHosting(tmp_path_factory.mktemp("gitlab")).running() as site:
        yield site


@pytest.fixture
def local_site(tmp_path: Path) -> Hosting:
    from tests.support.forges.local import LocalHosting  # as is the store

    return LocalHosting(tmp_path / "local")


@pytest.fixture
def hosting(request: pytest.FixtureRequest) -> Iterator[Hosting]:
    """The site that `on` names. The test fails if it sent a stand-in what the real forge would not take."""
    site = request.getfixturevalue(f"{request.param}_site")
    yield site
    if isinstance(site, StandIn):
        violations, site.violations = site.violations, []
        assert not violations, "\n".join(violations)


@pytest.fixture
def repository(hosting: Hosting) -> Repository:
    return hosting.create_repository()


@pytest.fixture
def watched(repository: Repository) -> Watched:
    return Watched(repository)
