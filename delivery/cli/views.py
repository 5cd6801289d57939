"""Tasks as a person sees them: Rich at a terminal, plain lines in a pipe."""

import gc
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from delivery.cli import output, table

Task = Mapping[str, Any]

_HEADINGS = ("TASK", "STATUS", "DRIVER", "ATTEMPT", "PR", "AGE", "NEXT")


def grid(rows: Sequence[Sequence[str]], headings: Sequence[str] = (), indent: int = 0) -> None:
    print(*table.lines(rows, headings, indent), sep="\n")


def tasks(records: Sequence[Task]) -> None:
    grid([_row(task) for task in records], _HEADINGS)


def live(updates: Iterable[Sequence[Task]]) -> Sequence[Task]:
    """Show each update as it comes, and return the last."""
    gc.enable()
    latest: Sequence[Task] = []
    updates = _telling_failures(updates)
    if sys.stdout.isatty():
        from rich.live import Live
        from rich.text import Text

        with Live(auto_refresh=False) as view:
            shown = None
            for latest in updates:
                if (rows := [_row(task) for task in latest]) != shown:
                    view.update(
                        Text.from_ansi("\n".join(table.lines(shown := rows, _HEADINGS))), refresh=True
                    )
        return latest
    said: dict[str, str] = {}
    for latest in updates:
        for task in latest:
            if said.get(task["id"]) != (line := output.headline(task)):
                said[task["id"]] = line
                output.say(line)
    return latest


def _telling_failures(updates: Iterable[Sequence[Task]]) -> Iterator[Sequence[Task]]:
    """A retry follows a failure so fast that no update shows the failed state."""
    known: dict[str, object] = {}
    for latest in updates:
        for task in latest:
            failure = (task["last_error_reason"], task["last_error_evidence"])
            if (
                known.setdefault(task["id"], failure) != failure
                and failure[0]
                and task["status"] != "abandoned"
            ):
                output.say(output.one_line(f"{task['id']}: {failure[0]}"))
            known[task["id"]] = failure
        yield latest


def last_failure(task: Task) -> None:
    if task["last_error_evidence"] and task["status"] not in ("ready_to_merge", "merged"):
        passage(f"Last failure ({task['last_error_code']})", task["last_error_evidence"])


def details(task: Task) -> None:
    output.say(output.headline(task) + "\n")
    fields = {
        "title": task["title"],
        "driver": " ".join(filter(None, (task["driver"], task["model"]))),
        "branch": f"{task['branch']} into {task['base_branch']}",
        "pull request": task["pr_url"],
        "commit": task["head_commit"],
        "worktree": None if task["cleaned_at"] else task["worktree_path"],
        "log": task["log_path"],
        "cost": None if task["cost_usd"] is None else f"${task['cost_usd']:.2f}",
    }
    grid([(name, str(value)) for name, value in fields.items() if value])
    section("Gates", [(gate["mark"], gate["name"], gate["reason"]) for gate in task["gates"]])
    section("A retry asks less of the checks", [(concern,) for concern in task["concerns"]])
    section("Reviews", [row for review in task["reviews"] for row in _review_rows(review)])
    section("Working for it", [(each["task_id"], *_attempt_row(each)[1:]) for each in task["child_attempts"]])
    section("Attempts", [_attempt_row(attempt) for attempt in task["attempts"]])
    section("History", [_event_row(event) for event in task["events"]])
    section("Notices", [notice_row(notice) for notice in task["notices"]])
    if summary := next((past["summary"] for past in reversed(task["attempts"]) if past["summary"]), None):
        passage("The agent's last words", summary)
    last_failure(task)


def notice_row(notice: Task) -> Sequence[str]:
    again = notice["detail"] and notice["next_try_at"]
    detail = notice["detail"] + (f" (try {notice['tries']}; the next is at {again})" if again else "")
    return notice["created_at"], notice["event"], notice["recipient"], notice["state"], detail


def section(title: str, rows: Sequence[Sequence[str]]) -> None:
    if rows:
        print(f"\n{title}", flush=True)
        grid(rows, indent=2)


def passage(title: str, text: str) -> None:
    output.say(f"\n{title}\n" + "\n".join(f"  {line}" for line in text.strip().splitlines()))


def _attempt_row(attempt: Task) -> Sequence[str]:
    used = []
    if attempt["input_tokens"] is not None:
        used.append(f"{attempt['input_tokens']:,} tokens in, {attempt['output_tokens'] or 0:,} out")
    if attempt["cost_usd"] is not None:
        used.append(f"${attempt['cost_usd']:.2f}")
    ending = (attempt["reason"] or "under way") + (f" ({', '.join(used)})" if used else "")
    return str(attempt["attempt_no"]), attempt["driver"] or "", ending


def _review_rows(review: Task) -> Iterable[Sequence[str]]:
    verdict = (review["verdict"] or "no verdict").replace("_", " ")
    yield (
        review.get("by") or review["reviewer"],
        f"{verdict} ({review['commit'][:8]}): {review.get('summary', '')}",
    )
    for finding in review.get("findings", ()):
        place = ":".join(str(finding[key]) for key in ("path", "line") if finding.get(key))
        yield "", f"{place}{place and ': '}{finding['body']}"


def _event_row(event: Task) -> Sequence[str]:
    moved = event["new_status"] != event["old_status"] and event["new_status"]
    return event["created_at"] or "", moved or event["event_type"] or "", (event["message"] or "")[:300]


def _row(task: Task) -> Sequence[str]:
    attempt = f"{task['attempt_count']}/{task['max_attempts']}"
    pull = f"#{task['pr_number']}" if task["pr_number"] else "-"
    situation = output.situation(task)
    short = situation if len(situation) < 400 else f"{situation[:200]} ... {situation[-150:]}"
    return task["id"], task["status"], task["driver"] or "", attempt, pull, _age(task["created_at"]), short


def _age(created: str | None) -> str:
    if not created:
        return "-"
    return duration(
        max(0, (datetime.now(UTC) - datetime.fromisoformat(created).astimezone(UTC)).total_seconds())
    )


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f}{unit}"
    return f"{seconds:.0f}s"
