"""Git directories for use inside the sandbox. They borrow the repository's objects and hold no credentials.

Git is never run on one from outside, since its settings and hooks are the sandbox's to write.
Objects leave it only as a pack, which git checks on the way in.
"""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from delivery.workspace import history
from delivery.workspace.files import read_inside, remove_tree
from delivery.workspace.git import Git
from delivery.workspace.sandbox.credentials import is_git_credential
from delivery.workspace.sandbox.gitconfig import as_text
from delivery.workspace.worktree import Worktree

_HARMLESS_SETTING = re.compile(
    r"core\.(autocrlf|eol|safecrlf|filemode|symlinks|ignorecase|precomposeunicode|hookspath|whitespace)"
    r"|user\.(name|email)|extensions\.objectformat|(filter|diff|merge|i18n|hook)\..*|remote\..*\.url"
)
# What tools leave behind even in a project that forgot to ignore it.
_LITTER = "__pycache__/ .pytest_cache/ .mypy_cache/ .ruff_cache/ .DS_Store /node_modules/ /.venv/ /.openclaw/"


class PrivateGit:
    """Runs git in the sandbox, on the worktree's files and one private git directory."""

    def __init__(self, outside: Git, worktree: Worktree, folder: Path) -> None:
        self.outside = outside
        self.worktree = worktree
        self.folder = folder

    def __call__(self, *args: str, stdin: str = "") -> str:
        out = self.worktree.run(
            self.argv(*args), self.outside.env, stdin=os.fsencode(stdin), also_write=self.writable
        )
        return os.fsdecode(out).removesuffix("\n")

    @property
    def writable(self) -> tuple[Path, ...]:
        return (self.folder,) if self.folder.parent == self.worktree.side else ()

    def argv(self, *args: str) -> list[str]:
        place = (f"GIT_DIR={self.folder}", f"GIT_WORK_TREE={self.worktree.path}")
        return ["env", *place, "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "git", *args]

    def set_head(self, parents: Sequence[str]) -> None:
        self("update-ref", "HEAD", parents[0])
        if len(parents) > 1:
            self("update-ref", "MERGE_HEAD", parents[1])

    def export(self, *names: str, known: str | None = None) -> None:
        """Bring these commits or trees, and what they need, into the repository."""
        wanted = "".join(f"{name}\n" for name in (*names, *([f"^{known}"] if known else [])))
        # A partial clone lacks old files. What matters is checked as the pack is unpacked.
        argv = self.argv("pack-objects", "--quiet", "--revs", "--local", "--missing=allow-any", "--stdout")
        with tempfile.TemporaryFile(dir=self.worktree.side) as pack:
            self.worktree.run(
                argv, self.outside.env, stdin=wanted.encode(), stdout=pack, also_write=self.writable
            )
            pack.seek(0)
            self.outside("unpack-objects", "-q", "--strict", stdin=pack)
        self._export_large_files()

    def _export_large_files(self) -> None:
        store = Path(self.worktree.repository, "lfs", "objects")
        for file in self.folder.glob("lfs/objects/*/*/*"):
            target = store / file.name[:2] / file.name[2:4] / file.name
            name = str(file.relative_to(self.folder))
            content = None if target.exists() else read_inside(self.folder, name, 1 << 33)
            if content is not None and hashlib.sha256(content).hexdigest() == file.name:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content)


def clerk(git: Git, worktree: Worktree) -> PrivateGit:
    """A git directory that no agent has touched, for staging what the worktree holds."""
    folder = worktree.side / f"{worktree.home}-clerk"
    _make(git, worktree, folder)
    return PrivateGit(git, worktree, folder)


def lay_over(git: Git, worktree: Worktree, commit: str) -> None:
    """Turn a fresh checkout's files into those of `commit`."""
    open_at(git, worktree, worktree.fork, whole=False)
    clerk(git, worktree)("read-tree", "--reset", "-u", commit)


def open_at(git: Git, worktree: Worktree, commit: str, *, whole: bool = True) -> None:
    """Make git, inside and outside, take the worktree's files for `commit` and changes to it."""
    if commit != worktree.opened_at or worktree.shared:
        _move_head(git, worktree, commit)
    worktree.opened_at = commit
    worktree.shared = _make(git, worktree, worktree.agent_git)
    (worktree.side / "pointer").write_bytes(b"gitdir: %s\n" % bytes(worktree.agent_git))
    if whole:
        worktree.store()


def hooks_folder(git: Git, worktree: Worktree) -> Path:
    chosen = _settings(git).get("core.hookspath")
    return worktree.path / Path(chosen).expanduser() if chosen else Path(worktree.repository, "hooks")


def _move_head(git: Git, worktree: Worktree, commit: str) -> None:
    # From its own folder git sees none of the worktree's files, so no filter can run.
    admin = git.at(worktree.admin, GIT_DIR=str(worktree.admin), GIT_WORK_TREE=str(worktree.admin))
    ref, index = f"refs/heads/{worktree.branch}", worktree.admin / "index"
    for stale in (worktree.admin / "index.lock", Path(worktree.repository, f"{ref}.lock")):
        with suppress(NotADirectoryError):  # with reftable, a ref is no file
            stale.unlink(missing_ok=True)  # left by a process that was killed
    admin("update-ref", ref, commit)
    admin("symbolic-ref", "HEAD", ref)
    written = index.stat().st_mtime_ns if index.exists() else 0
    admin("read-tree", "--reset", commit)
    # Git trusts a file's time only if the index is newer, and it compared no files just now.
    os.utime(index, ns=(written, written or 1))


def _make(git: Git, worktree: Worktree, folder: Path) -> list[str]:
    """Returns the paths that the sandbox must be able to read for it."""
    repository, settings = Path(worktree.repository), _settings(git)
    remove_tree(folder)
    for name in ("objects/info", "refs/heads", "info"):
        (folder / name).mkdir(parents=True)
    refs = git("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes")
    ours = re.compile(r" refs/heads/swarm-attempt/")
    lines = [line for line in refs.splitlines() if not ours.search(line)]
    lines.append(f"{worktree.opened_at} refs/heads/{worktree.branch}")
    files = {
        "HEAD": f"ref: refs/heads/{worktree.branch}",
        "packed-refs": "\n".join(lines),
        "objects/info/alternates": str(repository / "objects"),
        "config": _config(settings),
        "info/exclude": "\n".join([*_LITTER.split(), *_exclusions(git, worktree, settings)]),
    }
    for name, text in files.items():
        (folder / name).write_bytes(os.fsencode(text) + b"\n")
    for source in (worktree.admin / "index", repository / "shallow", repository / "info/attributes"):
        if source.exists():
            shutil.copy2(source, folder / ("info" if source.name == "attributes" else "") / source.name)
    (folder / "hooks").symlink_to(repository / "hooks")

    alternates = repository / "objects/info/alternates"
    borrowed = alternates.read_text().splitlines() if alternates.exists() else []
    hooks = Path(settings.get("core.hookspath", "")).expanduser()
    shared = [repository / name for name in ("objects", "hooks", "lfs/objects")]
    shared += [worktree.admin / "modules", *(repository / "objects" / line for line in borrowed)]
    shared += [hooks] if hooks.is_absolute() else []
    shared += [] if os.uname().sysname == "Linux" else _behind_pointer(git, worktree)
    return [os.path.normpath(path) for path in shared if path.exists()]


def _behind_pointer(git: Git, worktree: Worktree) -> list[Path]:
    """With no mounts the worktree's own pointer stays, and git stops at any of these that it can't read."""
    repository = Path(worktree.repository)
    names = ["refs", "packed-refs", "reftable", "shallow", "info"]
    entries = git.names("config", "--file", repository / "config", "--list", "-z")
    if not any(is_git_credential(*entry.partition("\n")[::2]) for entry in entries):
        names.append("config")
    return [worktree.admin, *(repository / name for name in names)]


def _settings(git: Git) -> dict[str, str]:
    fields = git("config", "--list", "-z", "--show-scope").split("\0")
    entries = (entry.partition("\n") for entry in fields[1::2])
    # Our own `-c` switches hooks off; it is not the user's choice.
    return {key: value for key, _, value in entries if (key, value) != ("core.hookspath", "/dev/null")}


def _config(settings: dict[str, str]) -> str:
    chosen = {key: value for key, value in settings.items() if _HARMLESS_SETTING.fullmatch(key)}
    fixed = {"core.repositoryformatversion": "1", "core.logallrefupdates": "true", "gc.auto": "0"}
    return as_text(
        (key, re.sub(r"://[^/@]*@", "://", value) if key.startswith("remote.") else value)
        for key, value in {**history.NOBODY, **chosen, **fixed}.items()
    )


def _exclusions(git: Git, worktree: Worktree, settings: dict[str, str]) -> list[str]:
    home = Path(git.env.get("XDG_CONFIG_HOME") or Path(git.env.get("HOME") or Path.home(), ".config"))
    personal = Path(settings.get("core.excludesfile") or home / "git/ignore").expanduser()
    files = (personal, Path(worktree.repository, "info/exclude"))
    patterns = [os.fsdecode(file.read_bytes()) for file in files if file.is_file()]
    copied = (name for name in worktree.copied if not name.startswith(("node_modules/", ".venv/")))
    return [*patterns, *("/" + re.sub(r"([*?\[\\ ])", r"\\\1", name) for name in copied)]
