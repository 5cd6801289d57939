"""The `delivery` command: which commands there are, and the one error handler."""

import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated

gc.disable()  # collecting during imports frees nothing, and costs a sixth of their time

import typer  # noqa: E402

from delivery import __version__  # noqa: E402
from delivery.core.errors import DeliveryError, UsageError  # noqa: E402

# Panel -> command -> its module. Only the command that was typed is built.
COMMANDS = {
    "Start": {"spawn": "starting", "init": "setting_up", "doctor": "setting_up", "demo": "setting_up"},
    "Look": dict.fromkeys(("status", "show", "logs", "diff", "wait", "evidence"), "looking"),
    "Steer": dict.fromkeys(("redirect", "attach", "retry", "kill", "review", "accept", "merge"), "steering"),
    "Keep up": dict.fromkeys(("monitor", "cleanup"), "upkeep"),
}


def _version(asked: bool) -> None:
    if asked:
        print(f"delivery {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Turn a prompt into a merge-ready pull request. Start with: delivery spawn "fix X" """


def build(typed: str = "") -> typer.Typer:
    known = any(typed in commands for commands in COMMANDS.values())
    app = typer.Typer(
        add_completion=not known,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for panel, commands in COMMANDS.items():
        for name, module in commands.items():
            if name == typed or not known:
                app.command(name, rich_help_panel=panel)(
                    getattr(import_module(f"delivery.cli.{module}"), name)
                )
    return app


def main() -> None:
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


def _complain(text: str, code: int) -> int:
    from delivery.cli.output import one_line

    print(f"error: {one_line(text)}", file=sys.stderr)
    return code
