"""Parcels on the remote.

A parcel is a commit whose first parent is the work, and whose one file is a sealed note. It has none of
the project's files, so it holds no CI configuration.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from delivery.cluster import protocol, sealing
from delivery.core.errors import DeliveryError
from delivery.workspace import history
from delivery.workspace.git import Git
from delivery.workspace.remote import Remote

_NOTE = "note"
_TIMEOUT_SECONDS = 600
FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
_PUSH = ("push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")


class Shelf(Remote):
    name: str

    def __init__(self, git: Git, name: str) -> None:
        """`git` must be able to talk to the remote. No two fetches here write one ref, so none is locked."""
        self._git, self.name = git, name

    def put(self, run: str, turn: str, parents: Sequence[str], sealed: str) -> str:
        """Only one process ever writes a given ref, so forcing it overwrites no one."""
        git = self._git
        blob = git("hash-object", "-w", "--stdin", stdin=sealed)
        tree = git("mktree", stdin=f"100644 blob {blob}\t{_NOTE}\n")
        parcel = history.commit(git, tree, parents, "A parcel of delivery's [skip ci]")
        self._push_large_files(parents[0])
        self._talk("The push to", *_PUSH, self.name, f"+{parcel}:{protocol.ref_of(run, turn)}")
        return parcel

    def get(self, run: str, turn: str, parcel: str) -> list[str]:
        """Fetch a parcel, and return its parents."""
        if not history.resolve(self._git, parcel):
            self._talk("Fetching from", *FETCH, self.name, protocol.ref_of(run, turn))
        if not (found := history.resolve(self._git, parcel)):
            raise DeliveryError(f"{protocol.ref_of(run, turn)} no longer holds the parcel.")
        parents = self._git("rev-parse", f"{found}^@").split()
        if self._has_large_files(parents[0]):
            self._talk("Fetching Git LFS files from", "lfs", "fetch", self.name, parents[0])
        return parents

    def note(self, parcel: str, key: str) -> dict[str, Any]:
        sealed = self._git("cat-file", "blob", "--end-of-options", f"{parcel}:{_NOTE}")
        note: dict[str, Any] = sealing.unseal(key, sealed)
        return note

    def listed(self, folders: Sequence[str]) -> dict[str, str]:
        """The refs in these folders, and their parcels."""
        found = self._talk(
            "Asking", "ls-remote", self.name, *(protocol.ref_of(each, "*") for each in folders)
        )
        return {ref: parcel for parcel, ref in map(str.split, found.splitlines())}

    def remove(self, refs: Mapping[str, str]) -> None:
        """Each only if it still holds that parcel."""
        leases = [f"--force-with-lease={ref}:{parcel}" for ref, parcel in refs.items()]
        try:
            self._talk("Removing refs from", *_PUSH, *leases, self.name, *(f":{ref}" for ref in refs))
        except DeliveryError:  # the dispatcher and `cleanup` may both be at it
            if self._talk("Asking", "ls-remote", self.name, *refs):
                raise

    def update(self) -> None:
        """Fetch every branch, and make sure that pushes are let in."""
        self._talk("Fetching from", *FETCH, "--prune", self.name, f"+refs/heads/*:refs/remotes/{self.name}/*")
        self._talk("A trial push to", *_PUSH, "--dry-run", self.name, f":{protocol.ref_of('trial', 'trial')}")

    def _talk(self, what: str, *args: str) -> str:
        reply = self._git.run(*args, timeout=_TIMEOUT_SECONDS)
        if reply.code:
            raise self._failure(f"{what} {self.name} failed", reply)
        return reply.out
