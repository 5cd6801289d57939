"""The `delivery` command's way in, and its one error handler."""

import gc
import os
import sys
from contextlib import suppress
from pathlib import Path

from delivery.core.errors import DeliveryError, UsageError
from delivery.core.managed import MARKS


def main() -> None:
    gc.disable()  # collecting during imports frees nothing, and costs a sixth of their time
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    code = _run()
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(
        code
    )  # everything is committed, and tearing the interpreter down would take longer than most commands


def _run() -> int:
    try:
        if not (_from_host(sys.argv[1:]) or _polled_status(sys.argv[1:])):
            from delivery.cli.commands import build

            build(sys.argv[1] if sys.argv[1:] else "")(prog_name="delivery")
    except SystemExit as stop:
        return int(stop.code or 0)
    except DeliveryError as error:
        return _complain(str(error), 2 if isinstance(error, UsageError) else 1)
    except BrokenPipeError:
        return 0
    except OSError as error:
        return _complain(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.", 1)
    except Exception as error:
        if os.environ.get("DELIVERY_TRACEBACK"):
            raise
        return _complain(f"Unexpected {error!r}. Run it again with DELIVERY_TRACEBACK=1, and report it.", 1)
    return 0


def _from_host(words: list[str]) -> bool:
    """Hooks run on every prompt, and the MCP server under every agent of a task, so neither waits for Typer."""
    managed = any(map(os.environ.get, MARKS))
    match words:
        case ["hook", _, _] if managed:
            sys.stdin.buffer.read()
        case ["hook", host, pid]:
            from delivery.operations import hooks

            gc.enable()
            hooks.handle(host, pid)
        case ["mcp"] if managed:
            from delivery.mcp import inert

            inert.serve()
        case _:
            return False
    return True


def _polled_status(words: list[str]) -> bool:
    """Scripts ask for `status --format json` in loops, and Typer's parsing would triple their wait."""
    active, words = "--active" in words, [word for word in words if word != "--active"]
    given = dict(zip(words[1::2], words[2::2], strict=False))
    plain = words[:1] == ["status"] and len(words) == 1 + 2 * len(given)
    if not (plain and given.pop("--format", "") == "json" and given.keys() <= {"--repo", "--task-id"}):
        return False
    from delivery.cli import output
    from delivery.operations import reports

    repo = Path(given["--repo"]) if "--repo" in given else None
    output.as_json(reports.status(repo, given.get("--task-id"), active_only=active))
    return True


def _complain(text: str, code: int) -> int:
    from delivery.cli.output import one_line

    with suppress(OSError):
        sys.stdout.flush()  # so that the error comes last where both go to one file
    print(f"error: {one_line(text)}", file=sys.stderr)
    return code
