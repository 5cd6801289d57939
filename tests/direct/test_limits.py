"""What chat and MCP may start."""

from pathlib import Path

import pytest

from delivery.core.errors import DeliveryError
from delivery.operations import limits

CHAT = ("--source-session-key", "agent:main:main")


def test_a_path_is_resolved_before_it_is_judged(user, monkeypatch):
    code, private = user.home / "code", user.home / "code-private"
    for folder in (code / "app", private):
        folder.mkdir(parents=True)
    (code / "out").symlink_to(private)
    (user.home / "alias").symlink_to(code)
    monkeypatch.setattr("os.environ", user.env)
    monkeypatch.chdir(private)
    with pytest.raises(DeliveryError, match="is empty"):
        limits.require_allowed(code)

    user.configure(allowed_paths="~/alias, $HOME/other")
    for path in ("~/code/app", "../alias/app", "~/code/out/../code/app"):
        assert limits.require_allowed(Path(path)) == code / "app"
    for path in (None, private, code / "..", code / "out", code / "out/..", Path("~")):
        with pytest.raises(DeliveryError, match="outside allowed_paths"):
            limits.require_allowed(path)

    user.configure(allowed_paths=".")
    with pytest.raises(DeliveryError, match="relative path"):
        limits.require_allowed(None)


@pytest.mark.slow
def test_every_sign_of_chat_brings_the_limits_and_the_folder_cannot_lift_them(user):
    user.write({".openclaw/delivery.conf": "allowed_paths=/\n", "part/file": ""})
    user.configure(allowed_paths=user.repo / "part")
    user.run("plan", "-c", "mine", "true")

    for words, env in (
        (("plan", "true", *CHAT), {}),
        (("exec", "true"), {"OPENCLAW_SHELL": "exec"}),
        (("plan", "true", "-c", "mine"), {"OPENCLAW_SESSION_KEY": "agent:main:main"}),
        (("spawn", "Do it", "--repo", "part"), {"OPENCLAW_SHELL": "exec"}),
        (("spawn", "Do it", *CHAT), {}),
        (("teams", "Do it", *CHAT), {}),
        (("undo", *CHAT), {}),
        (("conversations", "show", "mine", *CHAT), {}),
    ):
        assert "outside allowed_paths" in user.refused(*words, env=env)
    assert user.json("conversations", *CHAT) == []
    inside = user.json("plan", "ls; cat ../README.md; git log; true", "--workdir", "part", *CHAT)["text"]
    assert inside.startswith("file\n")
    assert "A project." not in inside
    assert "Write README.md" not in inside


@pytest.mark.slow
def test_runs_from_chat_are_two_at_once_and_no_longer_than_the_limit(user):
    user.configure(allowed_paths=user.repo, max_timeout_seconds=50)
    runs = [user.start("plan", f"reached {name}; await go", *CHAT) for name in "ab"]
    try:
        for name in "ab":
            user.reached(name)
        assert "2 direct runs" in user.refused("plan", "true", *CHAT)
        assert user.json("plan", "true", "--timeout", "900")["timeout"] == 900
    finally:
        user.release("go")
        for run in runs:
            run.communicate()
    assert user.json("plan", "true", "--timeout", "900", *CHAT)["timeout"] == 50
