"""Finds what the user's programs need in order to run, and makes that readable and no more."""

import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from delivery.workspace.sandbox.credentials import is_secret_name
from delivery.workspace.sandbox.routes import entries, exists, is_folder, within, within_any
from delivery.workspace.sandbox.view import View

PACKAGE = Path(__file__).resolve().parents[2]

# Mounted whole anyway, and too large to look through each time.
_DISTRIBUTION = tuple(
    map(Path, ("/usr/bin", "/usr/sbin", "/usr/lib", "/usr/share", "/bin", "/sbin", "/nix/store"))
)
_PROGRAM_FOLDERS = frozenset({"bin", "sbin", "shims", "condabin", "libexec"})
# A folder with one of these in it is an installation and nothing else: a venv, conda, Go, a JDK, Homebrew.
_INSTALLATION_MARKS = frozenset({"pyvenv.cfg", "conda-meta", "go.env", "jmods", "Cellar"})
_INSTALLATION_PARTS = _PROGRAM_FOLDERS | {"lib", "lib32", "lib64", "include", "share", "node_modules"}
_MANAGER_PARTS = frozenset({"versions", "version", "installs", "plugins", "pyenv.d", "rbenv.d"})
_PREFIX_VARIABLES = ("VIRTUAL_ENV", "CONDA_PREFIX", "GOROOT", "JAVA_HOME", "PYENV_ROOT", "ASDF_DIR")
_FOLDER_VARIABLES = (
    *("RUSTUP_HOME", "DOTNET_ROOT", "ANDROID_HOME", "MAVEN_HOME", "GRADLE_HOME", "PLAYWRIGHT_BROWSERS_PATH"),
    *("LD_LIBRARY_PATH", "PYTHONPATH", "NODE_PATH", "PKG_CONFIG_PATH", "TERMINFO", "LOCALE_ARCHIVE"),
)
_IN_HOME = (
    *(".rustup", ".volta/tools", ".volta/layout.v4", ".tool-versions", ".terminfo"),
    *(".nvm/nvm.sh", ".nvm/alias", ".nvm/versions", ".sdkman/candidates"),
)
_INTERPRETER = re.compile(r"(?:python|pypy|node|ruby|perl|php|deno|bun|(?:ba|da|z|k)?sh)[\d.]*")


def trusted(name: str, search_path: str, untrusted: Sequence[Path]) -> str | None:
    """A program for us to run outside. PATH may well name a folder in the worktree, so those are skipped."""
    for folder in _absolute(search_path.split(os.pathsep)):
        program = folder / name
        if os.access(program, os.X_OK) and not is_folder(program):
            steps = (program, folder.resolve(), program.resolve())
            if not any(within_any(step, untrusted) for step in steps):
                return str(program)
    return None


class Programs:
    def __init__(self, view: View, home: Path, guarded: Iterable[Path]) -> None:
        """No folder in `guarded`, nor one above it, is ever made readable as a whole."""
        self._view = view
        self._home = home
        self._guarded = {folder for path in guarded for folder in (path, *path.parents)}
        self._seen: set[tuple[str, Path]] = set()

    def add_environment(self, env: Mapping[str, str]) -> None:
        for folder in _absolute(env.get("PATH", "").split(os.pathsep)):
            self.add_folder(folder)
        for prefix in _absolute(env.get(name, "") for name in _PREFIX_VARIABLES):
            self._add_prefix(prefix)
        for folder in _absolute(
            part for name in _FOLDER_VARIABLES for part in env.get(name, "").split(os.pathsep)
        ):
            self.offer(folder)
        for name in _IN_HOME:
            self.offer(self._home / name)

    def add_our_python(self) -> None:
        self.add_program(Path(sys.executable))
        self._add_prefix(Path(sys.base_prefix))
        self.offer(PACKAGE)

    def add_command(self, argv: Sequence[str]) -> None:
        """The program, and an interpreter's script. Other words may be anyone's text, and open nothing."""
        words = _past_env(argv)
        self.add_program(Path(words[0]))
        if _INTERPRETER.fullmatch(Path(words[0]).name):
            script = next(
                (word for word in words[1:] if not word.startswith("-") or word in ("-c", "-e")), ""
            )
            self.add_named([script])

    def add_named(self, words: Iterable[str]) -> None:
        for path in _absolute(word.rpartition("=")[2] for word in words):
            if "\0" not in str(path) and exists(path) and not is_folder(path):
                self.add_program(path)
                self._add_modules_beside(path)

    def add_folder(self, path: Path) -> None:
        """A folder of programs, as on PATH."""
        folder = self._new("folder", path)
        if folder is None or self._add_surroundings(folder):
            return
        self.offer(folder)
        for entry in entries(folder):
            if is_secret_name(entry.name):
                self._view.hide(Path(entry.path))
            elif not os.access(entry.path, os.X_OK) or entry.is_dir():
                continue
            elif entry.is_symlink() or folder in self._guarded:
                self.add_program(Path(entry.path))
            else:
                self._add_interpreter(entry.path)

    def add_program(self, path: Path) -> None:
        route = self._view.router.route(path)
        if route is None:
            return
        # A venv's python is a link to the real one, and the venv is found by where the link lies.
        for link, _ in route.links:
            if link.parent.name == "bin" and exists(link.parent.parent / "pyvenv.cfg"):
                self._add_prefix(link.parent.parent)
        if program := self._new("program", path):
            self._view.offer(program)
            self._add_surroundings(program.parent)
            self._add_interpreter(str(program))

    def offer(self, path: Path) -> None:
        route = self._view.router.route(path)
        if route and route.real not in self._guarded and exists(route.real):
            self._view.offer(path)

    def _new(self, role: str, path: Path) -> Path | None:
        """The real path, the first time that it is asked for, unless sandboxed code may have shaped it."""
        real = self._view.reach(path) if exists(path) else None
        if real is None or (role, real) in self._seen:
            return None
        self._seen.add((role, real))
        return None if within_any(real, (*_DISTRIBUTION, *self._view.router.untrusted)) else real

    def _add_surroundings(self, folder: Path) -> bool:
        """What programs in this folder load. True if that is an installation, complete in itself."""
        if "node_modules" in folder.parts:
            self.offer(Path(*folder.parts[: folder.parts.index("node_modules") + 1]))
        elif folder.name in _PROGRAM_FOLDERS:
            return self._add_prefix(folder.parent)
        elif within(folder.parent, self._home / ".local/share"):
            self.offer(folder)  # where installers unpack an application
        return False

    def _add_prefix(self, path: Path) -> bool:
        prefix = self._new("prefix", path)
        if prefix is None:
            return ("installation", path) in self._seen
        names = {entry.name for entry in entries(prefix)}
        if "pyvenv.cfg" in names:
            self._add_base_python(prefix / "pyvenv.cfg")
        if names & _INSTALLATION_MARKS and prefix not in self._guarded:
            self._add_installation(prefix, names)
            return True
        for name in names & self._parts(prefix, names):
            self.offer(prefix / name)
        return False

    def _add_installation(self, prefix: Path, names: set[str]) -> None:
        self._seen.add(("installation", prefix))
        self.offer(prefix)
        for name in names:
            if is_secret_name(name) or (name == "var" and "Cellar" in names):  # Homebrew's databases
                self._view.hide(prefix / name)

    def _parts(self, prefix: Path, names: set[str]) -> frozenset[str]:
        if "pyvenv.cfg" in names:
            return frozenset({"bin", "lib", "lib64", "pyvenv.cfg"})
        if prefix == self._home / ".local":
            return frozenset({"lib", "lib64", "libexec"})  # `share` is where programs keep the user's data
        if prefix in self._guarded:
            return frozenset()
        return _INSTALLATION_PARTS | _MANAGER_PARTS if "shims" in names else _INSTALLATION_PARTS

    def _add_base_python(self, config: Path) -> None:
        if home := re.search(r"^home\s*=\s*(.+)$", _head(str(config), 4096), re.MULTILINE):
            self._add_prefix(Path(home[1].strip()).parent)
        self.add_program(config.parent / "bin/python")

    def _add_interpreter(self, script: str) -> None:
        head = _head(script, 512)
        if not head.startswith("#!"):
            return
        # pip and uv start Python from a second line when its path is long or has a space in it.
        wrapped = re.search(r"""^'''exec' (?:"(/[^"]+)"|'(/[^']+)'|(/\S+))""", head, re.MULTILINE)
        named = [group for group in wrapped.groups() if group] if wrapped else head[2:].split()[:1]
        for interpreter in named:
            if not interpreter.startswith(("/usr/bin/", "/bin/")):
                self.add_program(Path(interpreter))

    def _add_modules_beside(self, script: Path) -> None:
        if script.suffix not in (".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".sh"):
            return
        folder = self._new(f"modules{script.suffix}", script.parent)
        if folder is not None and folder not in self._guarded:
            for entry in entries(folder):
                if entry.name.endswith(script.suffix) or entry.name in ("package.json", "node_modules"):
                    self.offer(Path(entry.path))


def _absolute(words: Iterable[str]) -> list[Path]:
    return [Path(word) for word in words if word.startswith("/")]


def _past_env(argv: Sequence[str]) -> Sequence[str]:
    if Path(argv[0]).name != "env":
        return argv
    return next((argv[n:] for n in range(1, len(argv)) if "=" not in argv[n] and argv[n][:1] != "-"), argv)


def _head(file: str, size: int) -> str:
    try:
        descriptor = os.open(file, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return os.fsdecode(os.read(descriptor, size)).partition("\0")[0]
        finally:
            os.close(descriptor)
    except OSError:
        return ""
