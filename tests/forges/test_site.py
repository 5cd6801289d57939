"""Finding the forge and the token, with no request."""

import subprocess
import sys

import pytest

from delivery.core.errors import DeliveryError
from delivery.forges.github.adapter import endpoints
from delivery.forges.registry import Site, connect, locate
from delivery.forges.tokens import find_token
from tests.support.forges.git import GitError, git

CLOUD = Site("github", "https://github.com", "origin", "origin", "o/r", "o/r")
ENTERPRISE = Site("github", "https://code.example.invalid", "origin", "origin", "o/r", "o/r")


def site_of(url, forge=None, forge_url=None):
    return locate({"origin": url}, forge=forge, forge_url=forge_url)


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/o/r",
        "https://user:p%40ss@GitHub.com:443/o/r.git/",
        "git@github.com:o/r.git",
        "github.com:/o/r",
        "ssh://git@github.com/o/r.git",
        "ssh://git@ssh.github.com:443/o/r.git",
        "git://github.com/o/r",
    ],
)
def test_every_spelling_of_a_remote_gives_the_same_site(url):
    assert site_of(url) == CLOUD


@pytest.mark.parametrize(
    ("url", "forge", "forge_url", "expected"),
    [
        ("git@gitlab.com:a/b/c.git", None, None, ("gitlab", "https://gitlab.com", "a/b/c")),
        ("https://codeberg.org/o/r", None, None, ("gitea", "https://codeberg.org", "o/r")),
        ("corp@corp.ghe.com:o/r.git", None, None, ("github", "https://corp.ghe.com", "o/r")),
        (
            "http://u:p@h.invalid:3000/git/o/r.git",
            "forgejo",
            None,
            ("gitea", "http://h.invalid:3000/git", "o/r"),
        ),
        ("ssh://git@h.invalid:2222/o/r.git", "gitea", None, ("gitea", "https://h.invalid", "o/r")),
        ("http://[::1]:3000/o/r", "gitea", None, ("gitea", "http://[::1]:3000", "o/r")),
        (
            "https://h.invalid/lab/a/b/c",
            "gitlab",
            "https://h.invalid/lab/",
            ("gitlab", "https://h.invalid/lab", "a/b/c"),
        ),
        (
            "git@h.invalid:lab/b/c",
            "gitlab",
            "https://h.invalid/lab",
            ("gitlab", "https://h.invalid/lab", "lab/b/c"),
        ),
        ("work-alias:o/r", None, "https://github.com", ("github", "https://github.com", "o/r")),
        ("/srv/o/r.git", "gitea", "http://h.invalid", ("gitea", "http://h.invalid", "o/r")),
    ],
)
def test_the_site_and_project_follow_from_the_remote_and_settings(url, forge, forge_url, expected):
    site = site_of(url, forge, forge_url)
    assert (site.forge, site.url, site.project) == expected


@pytest.mark.parametrize("url", ["/srv/r.git", "../r", "file:///srv/r.git", "./odd:name"])
def test_a_remote_on_disk_is_local(url):
    assert site_of(url) == Site("local", base_remote="origin", push_remote="origin")


def test_the_local_forge_serves_any_repository_and_assumes_no_hosted_remote():
    assert locate({}, forge=None, forge_url=None) == Site("local")
    assert site_of("git@unknown.invalid:o/r", "local") == Site("local")


@pytest.mark.parametrize(
    ("url", "forge", "forge_url", "said"),
    [
        (
            "https://u:hunter2@gitlab.h.invalid/o/r",
            None,
            None,
            "forge=gitlab and forge_url=https://gitlab.h.invalid",
        ),
        ("https://github.com.h.invalid/o/r", None, None, "Cannot tell which forge"),
        ("https://u:hunter2@h.invalid:port/o/r", "gitea", None, "bad host or port"),
        ("https://github.com/r", None, None, "no owner"),
        ("https://github.com/o/r", "bitbucket", None, "no forge named"),
        ("https://github.com/o/r", "gitea", "https://h.invalid", "but forge_url is on h.invalid"),
        ("git@h.invalid:o/r", "gitea", "h.invalid", "not a web address"),
        ("/srv/r.git", "github", None, "on disk"),
        ("https://github.com/o/r", "gitlab", None, "runs github"),
    ],
)
def test_what_cannot_be_placed_is_refused_with_a_fix_and_no_password(url, forge, forge_url, said):
    with pytest.raises(DeliveryError, match=said) as raised:
        site_of(url, forge, forge_url)
    assert raised.value.fix
    assert "hunter2" not in str(raised.value)


def test_with_a_fork_pull_requests_go_upstream_and_pushes_to_origin():
    remotes = {
        "origin": "git@github.com:me/r",
        "upstream": "https://github.com/o/r",
        "lab": "git@gitlab.com:o/r",
    }

    def chosen(remotes, **settings):
        site = locate(remotes, forge=None, forge_url=None, **settings)
        return site.base_remote, site.project, site.push_remote, site.push_project

    assert chosen(remotes) == ("upstream", "o/r", "origin", "me/r")
    assert chosen(remotes, base_remote="origin") == ("origin", "me/r", "origin", "me/r")
    assert chosen(remotes, base_remote="lab") == ("lab", "o/r", "lab", "o/r")
    assert chosen(remotes | {"upstream": remotes["lab"]}) == ("origin", "me/r", "origin", "me/r")
    with pytest.raises(DeliveryError, match="different sites"):
        chosen(remotes, base_remote="lab", push_remote="origin")
    with pytest.raises(DeliveryError, match="names no remote"):
        chosen(remotes, push_remote="typo")


def test_each_edition_of_github_has_its_own_endpoints():
    assert endpoints("https://github.com") == ("https://api.github.com", "https://api.github.com/graphql")
    assert endpoints("https://corp.ghe.com")[1] == "https://api.corp.ghe.com/graphql"
    assert endpoints("https://h.invalid") == ("https://h.invalid/api/v3", "https://h.invalid/api/graphql")


def test_a_github_com_token_never_goes_to_an_enterprise_host_nor_back(tmp_path):
    # Like the versions of gh that answer with GH_TOKEN whatever the host.
    (gh := tmp_path / "gh").write_text('#!/bin/sh\necho "${GH_TOKEN:-stored-for-$4}"\n')
    gh.chmod(0o755)
    cloud = {"GH_TOKEN": "cloud", "GITHUB_TOKEN": "second", "PATH": str(tmp_path)}
    enterprise = {"GH_ENTERPRISE_TOKEN": "enterprise", "PATH": str(tmp_path)}
    assert find_token(CLOUD, cloud).secret == "cloud"
    assert find_token(ENTERPRISE, enterprise).secret == "enterprise"
    assert find_token(ENTERPRISE, cloud).secret == "stored-for-code.example.invalid"
    assert find_token(CLOUD, enterprise).secret == "stored-for-github.com"


def test_a_missing_or_mangled_token_is_refused_with_the_fix(monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "not-from-the-given-environment")
    with pytest.raises(DeliveryError, match=r"Set GH_TOKEN .* `gh auth login"):
        connect(CLOUD, {"PATH": ""})
    with pytest.raises(DeliveryError, match="Copy it again") as raised:
        connect(CLOUD, {"GH_TOKEN": "hunter2\nmore"})
    assert "hunter2" not in str(raised.value)


def test_git_prefers_the_users_helper_and_gives_the_token_to_the_site_alone(tmp_path):
    def password(host, inherited):
        env = inherited | dict(
            connect(ENTERPRISE, inherited | {"GH_ENTERPRISE_TOKEN": "ours"}).git_environment()
        )
        assert not any("ours" in value for name, value in env.items() if name.startswith("GIT_CONFIG"))
        return git(tmp_path, "credential", "fill", env=env, stdin=f"url=https://{host}/o/r\n").split(
            "password="
        )[1]

    helper = "!f() { echo username=me; echo password=theirs; }; f"
    theirs = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "credential.helper", "GIT_CONFIG_VALUE_0": helper}
    assert password("code.example.invalid", {}) == "ours"
    assert password("code.example.invalid", theirs) == "theirs"
    with pytest.raises(GitError):
        password("other.example.invalid", {})


def test_locating_does_not_load_httpx():
    code = "import sys, delivery.forges.registry; print('httpx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"
