"""The real loop on a throwaway repository: a red check, evidence, a fix, a merge."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.operations import merging, reports, spawning, steering, waiting
from delivery.operations.orders import NewTask
from delivery.workspace import history, tmux
from delivery.workspace.files import remove_tree
from delivery.workspace.git import Git

_SAMPLE = Path(__file__).parents[1] / "demo"
_TASK = "demo"
_PROMPT = "Make slugify() in slug.py turn a title into lower-case words joined by hyphens."
_STORY = ("running", "ci_failed", "running", "ready_to_merge", "merged")


@dataclass(frozen=True)
class Demonstrated:
    driver: str
    attempts: int
    evidence: str
    patch: str


def demo(driver: str | None, tell: Callable[[str, str], None]) -> Demonstrated:
    """`tell` gets each state or kind of news, with a sentence. Raises unless the whole story happened."""
    with _throwaway() as repo:
        spawning.spawn(repo, [NewTask(_PROMPT, _TASK, driver or "scripted")])
        told = 0

        def catch_up() -> None:
            nonlocal told
            task = reports.show(repo, _TASK)
            for event in task["events"][told:]:
                tell(event["new_status"], event["message"])
                if event["new_status"] == "ci_failed":
                    tell("evidence", task["last_error_evidence"])
            told = len(task["events"])

        for _ in waiting.follow(repo, [_TASK], timeout=1800 if driver else 120):
            catch_up()
        waiting.require_success(reports.status(repo, _TASK))
        merging.merge(repo, _TASK)
        catch_up()
        return _verified(repo)


def _verified(repo: Path) -> Demonstrated:
    task = reports.show(repo, _TASK)
    states = iter(event["new_status"] for event in task["events"])
    if not all(state in states for state in _STORY):
        raise DeliveryError(f"The demo did not go through {', '.join(_STORY)}, so it shows too little.")
    evidence = task["last_error_evidence"]
    if not evidence or evidence.strip() not in task["attempts"][-1]["prompt_snapshot"]:
        raise DeliveryError("The check's output did not reach the agent.")
    patch = history.patch(Git(repo), task["base_commit"], "HEAD")
    if "slug.py" not in patch or (repo / "slug.py").read_bytes() == (_SAMPLE / "slug.py").read_bytes():
        raise DeliveryError("The merge did not bring the fix into the checkout.")
    return Demonstrated(task["driver"], task["attempt_count"], evidence, patch)


@contextmanager
def _throwaway() -> Iterator[Path]:
    """A repository with a tmux server of its own, apart from the user's settings."""
    folder, before = Path(tempfile.mkdtemp(prefix="delivery-demo-")).resolve(), dict(os.environ)
    repo, sockets = folder / "slugs", Path(tempfile.mkdtemp(dir="/tmp"))  # a socket's path must be short
    try:
        repo.mkdir()
        os.environ.pop("TMUX", None)
        os.environ.update(_environment(folder), TMUX_TMPDIR=str(sockets))
        shutil.copy(_SAMPLE / "slug.py", repo)
        git = Git(repo, os.environ)
        git("init", "--quiet", "--initial-branch=main")
        git("config", "commit.gpgSign", "false")
        git("add", "slug.py")
        git("update-ref", "HEAD", history.commit(git, git("write-tree"), [], "Add slugify"))
        yield repo
    finally:
        with suppress(DeliveryError):
            steering.kill(repo, _TASK)
        with suppress(OSError):
            subprocess.run(
                ["tmux", "-S", tmux.socket_for(os.environ, os.getuid()), "kill-server"], capture_output=True
            )
        os.environ.clear()
        os.environ.update(before)
        remove_tree(folder)
        remove_tree(sockets)


def _environment(folder: Path) -> dict[str, str]:
    python = shlex.quote(sys.executable)
    settings = {
        # The check lies outside the repository, where the agent's sandbox can't read it. So even a real
        # agent learns its last rule only by failing.
        "check_command": f"{python} -B {shlex.quote(str(shutil.copy(_SAMPLE / 'check.py', folder)))}",
        "driver_scripted_command": f"{python} {shlex.quote(str(_SAMPLE / 'agent.py'))}",
        "worktree_base": str(folder / "worktrees"),
        **dict.fromkeys(("setup_command", "required_reviews", "base_remote", "push_remote"), ""),
        "forge": "local",
        "base_branch": "main",
        "max_attempts": "3",
        "run_hooks": "false",
        "auto_merge": "false",
        "auto_monitor": "false",
        "notify_enabled": "false",
    }
    places = {"XDG_CACHE_HOME": str(folder / "cache")}
    return {**places, **{f"DELIVERY_{key.upper()}": value for key, value in settings.items()}}
