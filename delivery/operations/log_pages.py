"""Reading a log a page at a time, from its end, so that its size does not matter."""

from dataclasses import dataclass
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.runtime import project
from delivery.runtime.project import Project
from delivery.store import reader

PAGE = 48_000  # bytes


@dataclass(frozen=True)
class Page:
    start: int
    end: int
    text: str


def path_of(where: Project, task_id: str, attempt: int) -> Path:
    for row in reader.attempts(where.database, task_id):
        if row["attempt_no"] == attempt and row["log_path"]:
            return Path(row["log_path"])
    raise DeliveryError(f"Task {task_id} has no log of attempt {attempt}.")


def earlier(repo: Path, task_id: str, attempt: int, before: int) -> Page:
    return read(path_of(project.find(repo), task_id, attempt), before=max(before, 0))


def read(path: Path, *, after: int = 0, before: int | None = None, size: int = PAGE) -> Page:
    """The last whole lines between two offsets. If `start` is beyond `after`, some were left out."""
    if not path.is_file():
        return Page(0, 0, "")
    with path.open("rb") as file:
        length = file.seek(0, 2)
        end = length if before is None else min(before, length)
        after = after if after <= end else 0
        start = file.seek(max(after, end - size))
        content = file.read(end - start)
    if start > after and 0 < (cut := content.find(b"\n") + 1) < len(content):
        start, content = start + cut, content[cut:]
    return Page(start, end, content.decode(errors="replace"))


def last_line(path: Path) -> str:
    """The latest thing said or done, rather than a tool's output or one of our headings."""
    said = [line for line in read(path, size=4000).text.split("\n") if line.strip() and line[0] != " "]
    return said[-1][:200] if said and not said[-1].startswith("== ") else ""
