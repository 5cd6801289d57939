"""Questions about commits, and new commits, with no worktree involved."""

from collections.abc import Sequence
from dataclasses import dataclass

from delivery.workspace.git import Git, GitError

# An unfinished commit only keeps work safe. It is replaced, never built on, so it is never published.
_UNFINISHED = "Delivery-Unfinished: true"
NOBODY = {"user.name": "delivery", "user.email": "delivery@localhost"}


def resolve(git: Git, name: str) -> str | None:
    return git.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")


def tree_of(git: Git, commit: str) -> str:
    return git("rev-parse", f"{commit}^{{tree}}")


def contains(git: Git, commit: str, ancestor: str) -> bool:
    if commit == ancestor:
        return True
    reply = git.run("merge-base", "--is-ancestor", ancestor, commit)
    if reply.code > 1:
        raise GitError(f"git merge-base failed: {reply.complaint}")
    return reply.code == 0


def fork_point(git: Git, commit: str, *bases: str | None) -> str:
    """The newest part of `commit` that is already in any of the bases."""
    return commit if commit in bases else git("merge-base", commit, *(base for base in bases if base))


def changed_paths(git: Git, old: str, new: str) -> list[str]:
    return git.names("diff-tree", "-r", "-z", "--name-only", old, new)


def patch(git: Git, old: str, new: str, *options: str) -> str:
    return git("diff-tree", "-r", "-M", *(options or ["-p"]), old, new)


def foundation(git: Git, commit: str) -> list[str]:
    """The parents that further work on `commit` must have: itself, unless it is unfinished."""
    parents, _, message = git("show", "-s", "--format=%P%n%B", commit).partition("\n")
    return parents.split() if _UNFINISHED in message.splitlines() else [commit]


def signs(git: Git) -> bool:
    return git.ask("config", "--type=bool", "commit.gpgSign") == "true"


def identity(git: Git) -> dict[str, str]:
    """Settings that stand in for a name or address that the user never gave git."""
    return {key: value for key, value in NOBODY.items() if not git.ask("config", key)}


def commit(git: Git, tree: str, parents: Sequence[str], message: str, *, sign: bool = False) -> str:
    settings = [word for key, value in identity(git).items() for word in ("-c", f"{key}={value}")]
    options = [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
    text = message.replace("\0", "").strip() + "\n"
    return git(*settings, "commit-tree", *(["-S"] if sign else []), *options, tree, stdin=text)


def commit_unfinished(git: Git, tree: str, parents: Sequence[str], subject: str = "Unfinished work") -> str:
    return commit(git, tree, parents, f"{subject}\n\n{_UNFINISHED}")


def keep(git: Git, ref: str, *commits: str) -> None:
    """Make these commits reachable from the ref, beside all that it held. The first gives its files."""
    held = resolve(git, ref)
    tips = git("merge-base", "--independent", *commits, *([held] if held else [])).split()
    tree = tree_of(git, commits[0])
    if len(tips) > 1 or tree_of(git, tips[0]) != tree:
        tips = [commit(git, tree, sorted(tips, key=lambda tip: tip != commits[0]), "Kept work")]
    git("update-ref", ref, tips[0])


@dataclass(frozen=True)
class Merge:
    tree: str  # with conflict markers, where there are conflicts
    conflicts: tuple[str, ...]


def try_merge(git: Git, ours: str, theirs: str) -> Merge:
    reply = git.run("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
    if reply.code > 1 or not reply.out:
        raise GitError(f"git merge-tree failed: {reply.complaint}")
    tree, *conflicts = reply.out.strip("\0").split("\0")
    # Some conflicts, such as a folder renamed two ways, belong to no one file.
    return Merge(tree, tuple(conflicts or ["(renamed folders)"]) if reply.code else ())


def leans_on_driver(git: Git, ours: Sequence[str], fork: str, theirs: str) -> bool:
    """Whether one of our changed files, which `theirs` changed too, has a merge driver such as `union`."""
    fields = git("check-attr", "-z", "--stdin", "merge", stdin="\0".join(ours)).split("\0")
    plain = ("unspecified", "set", "unset", "text", "binary")
    driven = {path for path, driver in zip(fields[::3], fields[2::3], strict=False) if driver not in plain}
    return bool(driven) and not driven.isdisjoint(changed_paths(git, fork, theirs))


def bring_in(git: Git, work: str, other: str, message: str) -> tuple[str, tuple[str, ...]]:
    """`work` with `other` merged in, and the files in conflict. With any, the commit is unfinished."""
    if contains(git, work, other):
        return work, ()
    if contains(git, other, work):
        return other, ()
    merge = try_merge(git, work, other)
    parents = [*foundation(git, work), other]
    if merge.conflicts or parents[0] != work:
        return commit_unfinished(git, merge.tree, parents, message), merge.conflicts
    return commit(git, merge.tree, parents, message, sign=signs(git)), ()
