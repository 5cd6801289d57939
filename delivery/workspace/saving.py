"""Turning what a worktree holds into commits: finished ones to publish, or unfinished ones to keep."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from delivery.workspace import history, own_commits, private_git, staging
from delivery.workspace.files import read_inside
from delivery.workspace.git import Git
from delivery.workspace.worktree import Worktree

# Runs a hook's command in the sandbox, with these paths writable. Returns its output if it failed.
HookRunner = Callable[[Sequence[str], tuple[Path, ...]], str | None]

_MARKERS = r"^(<{7}|>{7}) "


@dataclass(frozen=True)
class Saved:
    commit: str
    refusal: str = ""  # why the commit is unfinished
    evidence: str = ""
    ignored: tuple[str, ...] = ()  # what the agent made, and git ignores


def save_unfinished(git: Git, worktree: Worktree) -> str:
    return _Draft(git, worktree).keep_unfinished()


def save_finished(git: Git, worktree: Worktree, message: str, run_hook: HookRunner | None) -> Saved:
    draft = _Draft(git, worktree)
    if refusal := draft.objection():
        return Saved(draft.keep_unfinished(), refusal)
    if draft.is_empty():
        return Saved(draft.settle(draft.parents[0]), ignored=draft.staged.ignored)
    if run_hook:
        message, hook, output = draft.run_hooks(message, run_hook)
        if output is not None:
            return Saved(draft.keep_unfinished(), f"The {hook} hook refused the commit.", output)
    commit = history.commit(git, draft.staged.tree, draft.parents, message, sign=history.signs(git))
    return Saved(draft.settle(commit), ignored=draft.staged.ignored)


def save_everything(git: Git, worktree: Worktree) -> None:
    """Put all that the worktree holds on its kept ref, before it is removed."""
    draft = _Draft(git, worktree, everything=True)
    nested = [
        tip
        for folder in _inner_repositories(git, draft)
        for tip in own_commits.export_tips(git, worktree, folder)
    ]
    last = draft.parents[0] if draft.is_empty() else draft.unfinished()
    history.keep(git, worktree.kept_ref, last, worktree.opened_at, *nested)


def _inner_repositories(git: Git, draft: "_Draft") -> list[Path]:
    worktree = draft.worktree
    names = history.changed_paths(git, worktree.fork, draft.staged.tree)
    folders = {parent for name in names for parent in Path(name).parents[:-1]}
    return [path for folder in sorted(folders) if os.path.lexists(path := worktree.path / folder / ".git")]


class _Draft:
    """The worktree's files as a tree, and the parents that a commit of them must have."""

    def __init__(self, git: Git, worktree: Worktree, *, everything: bool = False) -> None:
        self.git, self.worktree = git, worktree
        start = worktree.opened_at
        self.secrets = own_commits.live_secrets(git, worktree)
        tips = own_commits.gather(git, worktree)
        clean = [
            tip for tip in tips if tip == start or not own_commits.leaks(git, worktree, tip, self.secrets)
        ]
        head = tips[0] if tips[0] in clean else start
        self.parents = history.foundation(git, start)
        # The agent's own commits stay where they can be published as they are. Otherwise they are
        # folded into ours, and the originals go on the kept ref.
        if head != start and self.parents == [start] and self._publishable(head):
            self.parents = [head]
        if spare := [tip for tip in clean if tip not in (start, *self.parents)]:
            history.keep(git, worktree.kept_ref, *spare)
        self.clerk = private_git.clerk(git, worktree)
        self.clerk("read-tree", "--reset", head)
        self.staged = staging.stage(self.clerk, self.secrets, everything=everything)

    def _publishable(self, head: str) -> bool:
        start = self.worktree.opened_at
        if history.signs(self.git) or not history.contains(self.git, head, start):
            return False
        if history.foundation(self.git, head) != [head]:  # ours, from a save that was cut short
            return False
        raw = self.git("log", "--format=", "--raw", f"{start}..{head}")
        return " 160000 " not in raw and not self.git("rev-list", "--merges", f"{start}..{head}")

    def is_empty(self) -> bool:
        return len(self.parents) == 1 and self.staged.tree == history.tree_of(self.git, self.parents[0])

    def objection(self) -> str:
        if names := ", ".join(self.staged.masked):
            return f"A secret from a copied file was in {names}, where it is now ***. Read it at run time."
        if names := ", ".join(self.staged.submodules):
            return f"Edits inside the submodule {names} can't be part of this branch."
        if len(self.parents) > 1 and (names := ", ".join(self._with_markers())):
            return f"Conflict markers remain in {names}."
        return ""

    def _with_markers(self) -> list[str]:
        search = ("diff-tree", "-r", "-z", "--name-only", "--text", f"-G{_MARKERS}")
        found = [set(self.git.names(*search, parent, self.staged.tree)) for parent in self.parents]
        return sorted(set.intersection(*found))

    def run_hooks(self, message: str, run_hook: HookRunner) -> tuple[str, str, str | None]:
        """The message as the hooks left it, and the name and output of one that refused."""
        folder, clerk = private_git.hooks_folder(self.git, self.worktree), self.clerk
        hooks = [name for name in ("pre-commit", "commit-msg") if os.access(folder / name, os.X_OK)]
        if not hooks:
            return message, "", None
        file = clerk.folder / "COMMIT_EDITMSG"
        file.unlink(missing_ok=True)
        file.write_text(message + "\n", encoding="utf-8", errors="replace")
        clerk.set_head(self.parents)
        for name in hooks:
            argv = clerk.argv("hook", "run", name, "--", *([str(file)] if name == "commit-msg" else []))
            for _ in range(2):  # a formatter mends the files and fails, then passes
                before, output = self.staged.tree, run_hook(argv, clerk.writable)
                self.staged = staging.stage(clerk, self.secrets)
                if output is None or self.staged.tree == before:
                    break
            if output is not None:
                return message, name, output
        edited = read_inside(clerk.folder, file.name, 1 << 20)
        return edited.decode(errors="replace") if edited else message, "", None

    def unfinished(self) -> str:
        start = self.worktree.opened_at
        if start not in self.parents and self.parents == history.foundation(self.git, start):
            unchanged = self.staged.tree == history.tree_of(self.git, start)
            if unchanged:
                return start
        return history.commit_unfinished(self.git, self.staged.tree, self.parents)

    def keep_unfinished(self) -> str:
        return self.settle(self.parents[0] if self.is_empty() else self.unfinished())

    def settle(self, commit: str) -> str:
        private_git.open_at(self.git, self.worktree, commit)
        return commit
