"""Which commands there are."""

from importlib import import_module
from typing import Annotated

import typer

from delivery import __version__

# Panel -> command -> its module. Only the command that was typed is built.
COMMANDS = {
    "Start": {"spawn": "starting", "init": "setting_up", "doctor": "setting_up", "demo": "setting_up"},
    "Without a pull request": {
        **dict.fromkeys(("plan", "exec"), "direct"),
        "teams": "teams",
        **dict.fromkeys(("undo", "conversations"), "direct_records"),
    },
    "Look": dict.fromkeys(("status", "show", "logs", "diff", "wait", "evidence"), "looking")
    | {"stats": "counting", "console": "browsing"},
    "Steer": dict.fromkeys(("redirect", "attach", "retry", "kill", "review", "accept", "merge"), "steering")
    | dict.fromkeys(("stop", "resume"), "halting"),
    "Teams": {"channel": "channels", "mail": "mail", "board": "board", "context": "records"},
    "Computer use": {"desktop": "desktop"},
    "Keep up": {"monitor": "upkeep", "cleanup": "upkeep", "notify": "unattended", "schedule": "unattended"},
    "Other machines": dict.fromkeys(("worker", "workers"), "working"),
    "Connect": dict.fromkeys(("install", "mcp"), "hosting")
    | dict.fromkeys(("mcp-profile", "roles"), "staffing")
    | {"template": "templates"}
    | {"whatsapp": "whatsapp", "slack": "slack"},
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
                found = getattr(import_module(f"delivery.cli.{module}"), name.replace("-", "_"))
                if isinstance(found, typer.Typer):
                    app.add_typer(found, name=name, rich_help_panel=panel)
                else:
                    app.command(name, rich_help_panel=panel)(found)
    return app
