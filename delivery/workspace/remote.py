"""Fetching and pushing. With no remote, the repository itself stands in for one."""

import re
from pathlib import Path

from delivery.core.errors import DeliveryError, UnavailableError
from delivery.workspace import history, user_checkout
from delivery.workspace.files import locked
from delivery.workspace.git import Git, Reply

_TIMEOUT_SECONDS = 600
_PASSING_TROUBLE = re.compile(
    r"could not resolve|timed out|couldn't connect|failed to connect|connection (refused|reset|closed)"
    r"|network is unreachable|error: (5\d\d|429)|hung up|early eof|empty reply|cannot lock ref"
    # An answer that breaks off. What git says depends on where.
    r"|transfer closed|(recv|send) failure|unexpected disconnect|rpc failed; curl|broken pipe"
    r"|connection was non-properly terminated|unexpected eof while reading|ssl_error_syscall|no route to host",
    re.IGNORECASE,
)


class OvertakenError(DeliveryError):
    """The branch has a commit that ours lacks."""


def remotes(git: Git) -> dict[str, str]:
    """URLs as configured, before any `insteadOf`, which may hide the forge's host."""
    entries = (git.ask("config", "-z", "--get-regexp", r"^remote\..*\.url$") or "").split("\0")
    pairs = [entry.partition("\n") for entry in reversed(entries) if entry]
    return {key.removeprefix("remote.").removesuffix(".url"): url for key, _, url in pairs}


class Remote:
    def __init__(self, git: Git, name: str | None, lock: Path) -> None:
        self._git, self.name, self._lock = git, name, lock

    def tip(self, branch: str, timeout: float = _TIMEOUT_SECONDS) -> str | None:
        """The branch's commit at this moment, fetched; None if there is no such branch."""
        if self.name is None:
            return history.resolve(self._git, f"refs/heads/{branch}")
        # The user's own remote-tracking refs stay put: their `--force-with-lease` relies on them.
        ref = self.mirror(branch)
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
        with locked(self._lock):
            reply = self._git.run(
                "fetch", *options, self.name, f"+refs/heads/{branch}:{ref}", timeout=timeout
            )
        if "couldn't find remote ref" in reply.err:
            return None
        if reply.code:
            raise self._failure(f"Fetching {branch} from {self.name} failed", reply)
        return history.resolve(self._git, ref)

    def mirror(self, branch: str) -> str:
        # One level, so that a deleted branch `a` never stands in the way of a later `a/b`.
        return f"refs/delivery/fetched/{self.name}/{branch.replace('%', '%25').replace('/', '%2F')}"

    def default_branch(self) -> str | None:
        known = self._git.ask("symbolic-ref", "--quiet", f"refs/remotes/{self.name}/HEAD")
        return known and known.removeprefix(f"refs/remotes/{self.name}/")

    def ask_default_branch(self) -> str | None:
        assert self.name
        reply = self._git.run("ls-remote", "--symref", self.name, "HEAD", timeout=60)
        if reply.code:
            raise self._failure(f"The remote {self.name} did not answer", reply)
        found = re.match(r"ref: refs/heads/(.+)\tHEAD", reply.out)
        return found[1] if found else None

    def push(self, branch: str, commit: str) -> None:
        """Only ever forward, so that no one's commit is overwritten."""
        if self.name is None:
            tip = self.tip(branch)
            if tip and not history.contains(self._git, commit, tip):
                raise OvertakenError(f"{branch} has a commit that this task lacks.")
            user_checkout.fast_forward(self._git, branch, commit)
            return
        self._push_large_files(commit)
        options = ("--porcelain", "--no-follow-tags", "--recurse-submodules=no")
        ref = branch if branch.startswith("refs/") else f"refs/heads/{branch}"
        reply = self._git.run("push", *options, self.name, f"{commit}:{ref}", timeout=_TIMEOUT_SECONDS)
        if re.search(r"\[rejected\] \((fetch first|non-fast-forward)\)", reply.out):
            raise OvertakenError(f"{branch} on {self.name} has a commit that this task lacks.")
        if reply.code:
            verdict = " ".join(
                line.split("\t")[-1] for line in reply.out.splitlines() if line.startswith("!")
            )
            raise self._failure(
                f"{self.name} rejected the push", reply._replace(err=f"{reply.err} {verdict}")
            )

    def _push_large_files(self, commit: str) -> None:
        """Git LFS uploads from a hook, and ours are off."""
        assert self.name
        if self._has_large_files(commit):
            reply = self._git.run("lfs", "push", self.name, commit, timeout=3600)
            if reply.code:
                raise self._failure("The upload of Git LFS files failed", reply)

    def _has_large_files(self, commit: str) -> bool:
        return self._git.ask("grep", "-q", "filter=lfs", commit, "--", ":(glob)**/.gitattributes") is not None

    def _failure(self, what: str, reply: Reply) -> DeliveryError:
        passing = _PASSING_TROUBLE.search(reply.err) and "[remote rejected]" not in reply.err
        return (UnavailableError if passing else DeliveryError)(f"{what}: {reply.complaint.rstrip('.')}.")
