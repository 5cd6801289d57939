"""The parts of the manual that come from the code. `python -m tests.manual` writes them."""

import re
from dataclasses import fields
from pathlib import Path

import typer

from delivery.cli.commands import COMMANDS, build
from delivery.core import sizes
from delivery.core.states import TRANSITIONS, State, Trigger
from delivery.runtime.settings import DriverSettings, Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("reference/*.md"))]


def table(*rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]))


def settings():
    def default(value):
        if isinstance(value, bool):
            return f"`{str(value).lower()}`"
        return f"{value:g}" if isinstance(value, int | float) else f"`{value}`" if value else ""

    keys = [(key.name, key) for key in fields(Settings) if key.metadata]
    keys += [(f"driver_<name>_{key.name}", key) for key in fields(DriverSettings)]
    rows = [
        (f"`{name}`{' (T)' * key.metadata['trust']}", default(key.default), key.metadata["meaning"])
        for name, key in keys
    ]
    return table(("Key", "Default", "Meaning"), *rows)


def commands():
    root = typer.main.get_command(build())
    panels = (
        table((panel, ""), *((f"`{name}`", root.commands[name].help.split("\n")[0]) for name in names))
        for panel, names in COMMANDS.items()
    )
    return "\n\n".join(panels)


def limits():
    return table(("What", "At most"), *((limit.covers, str(limit)) for limit in sizes.ALL))


def kept():
    return table(("What is kept", "Up to"), *((limit.covers, str(limit)) for limit in sizes.KEPT))


def diagram():
    """Without the moves that every active state has."""
    everywhere = (Trigger.MERGE, Trigger.ABANDON, Trigger.QUEUE)
    lines = [
        f"    {old} --> {new}: {trigger}"
        for old, moves in TRANSITIONS.items()
        for trigger, new in moves.items()
        if new != old
        and (
            trigger not in everywhere
            or (old, new) in ((State.READY, State.MERGED), (State.FAILED, State.ABANDONED))
        )
        and (
            Trigger.GREEN not in moves
            or old == State.PR_CREATED
            or trigger in (Trigger.START, Trigger.READY, Trigger.MERGE)
        )
    ]
    return "\n".join(["```mermaid", "stateDiagram-v2", "    [*] --> queued", *lines, "```"])


def refreshed(text):
    parts = {"settings": settings, "commands": commands, "diagram": diagram, "limits": limits, "kept": kept}
    block = r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)"
    return re.sub(block, lambda found: f"{found[1]}{parts[found[2]]()}\n{found[3]}", text, flags=re.DOTALL)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(refreshed(page.read_text()))
