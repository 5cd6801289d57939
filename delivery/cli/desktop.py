"""The `desktop` commands."""

import base64
import os
import time
from collections.abc import Callable
from datetime import datetime
from enum import StrEnum
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from delivery.cli import output
from delivery.cli.options import Format, FormatOption, Repo
from delivery.core.errors import DeliveryError, UsageError

if TYPE_CHECKING:
    from delivery.operations.desktop.results import Result


class Screen(StrEnum):
    PRIVATE = "private"
    REAL = "real"


desktop = typer.Typer(
    help="Work a screen as computer-use-agent does, and answer its requests.", no_args_is_help=True
)

On = Annotated[Screen | None, typer.Option(help="Which screen; by default the setting desktop_screen.")]
Of = Annotated[str | None, typer.Option("--task-id", help="The private display of this member of a team.")]
Window = Annotated[str, typer.Option(help="Only this window: its id, or a part of its title.")]
Name = Annotated[
    str, typer.Argument(help="The element's name or label, or a part of it.", show_default=False)
]
Role = Annotated[str, typer.Option(help="Only elements of this role, such as button.")]
Index = Annotated[int | None, typer.Option(help="Which of several matches, counted from 1.")]
Button = Annotated[str, typer.Option(help="left, middle or right.")]
Wait = Annotated[float, typer.Option(help="Seconds to wait for its window.")]
Text = Annotated[str, typer.Argument(help="Any text.", show_default=False)]
File = Annotated[Path | None, typer.Option(help="Read the text from this file; - is standard input.")]
Request = Annotated[str, typer.Argument(metavar="ID", help="The request.")]


def _on_a_screen(command: Callable[..., None]) -> None:
    """Add a command, with the options that choose the screen. `_perform` finds them in its context."""
    shared = {"repo": Repo, "screen": On, "task_id": Of, "format": FormatOption}

    @wraps(command)
    def run(**given: object) -> None:
        command(**{name: value for name, value in given.items() if name not in shared})

    more = [
        Parameter(
            name, Parameter.KEYWORD_ONLY, default=Format.TEXT if name == "format" else None, annotation=kind
        )
        for name, kind in shared.items()
    ]
    run.__signature__ = Signature([*signature(command).parameters.values(), *more])  # type: ignore[attr-defined]
    run.__annotations__ = command.__annotations__ | shared
    desktop.command(command.__name__.rstrip("_").replace("_", "-"))(run)


def _perform(ctx: typer.Context, **changed: object) -> "Result":
    """The command's name is the operation's, and its parameters are the operation's arguments."""
    from delivery.operations.desktop import personal

    given: dict[str, Any] = ctx.params | changed
    repo, screen, task_id, *_ = (
        given.pop(name, None) for name in ("repo", "screen", "task_id", "format", "file")
    )
    where = personal.Where(Path(repo) if repo else None, screen, task_id)
    return personal.perform(where, (ctx.info_name or "").replace("-", "_"), given)


def _show(ctx: typer.Context, **changed: object) -> None:
    _print(ctx.params["format"], _perform(ctx, **changed))


def _print(format: Format, result: "Result", **more: object) -> None:
    if format == Format.JSON:
        output.as_json({"summary": result.summary, **result.data, **more})
    else:
        output.say("\n".join((result.summary, *result.lines)))
        output.pairs(more)


def _text(text: str, file: Path | None) -> str:
    from delivery.operations import texts

    if text and file:
        raise UsageError("Give the text once.", "As an argument, or with --file.")
    return texts.read(file, "text") if file else text


@_on_a_screen
def status(ctx: typer.Context) -> None:
    """Say whether the screen can be used, and how to get what is missing."""
    result = _perform(ctx)
    if result.data["ready"] or ctx.params["format"] == Format.JSON:
        _print(ctx.params["format"], result)
    if not result.data["ready"]:
        raise DeliveryError(result.summary)


@_on_a_screen
def snapshot(
    ctx: typer.Context,
    file: Annotated[
        Path | None, typer.Argument(help="Where to write it; by default a new file here.")
    ] = None,
    ocr: Annotated[bool, typer.Option("--ocr", help="Also print the words, with their places.")] = False,
    window: Window = "",
) -> None:
    """Save a picture of the screen."""
    result = _perform(ctx)
    moment = datetime.now().astimezone().strftime("%Y%m%d-%H%M%S-%f")  # several fit in a second
    path = file or Path(f"snapshot-{moment[:-3]}.{result.image_kind}")
    path.write_bytes(base64.b64decode(result.image))
    _print(ctx.params["format"], result, file=path)


@_on_a_screen
def mouse_move(ctx: typer.Context, x: int, y: int) -> None:
    """Move the pointer."""
    _show(ctx)


@_on_a_screen
def click(
    ctx: typer.Context,
    x: int,
    y: int,
    button: Button = "left",
    count: Annotated[int, typer.Option(help="2 is a double click.")] = 1,
) -> None:
    """Click at a point."""
    _show(ctx)


@_on_a_screen
def drag(ctx: typer.Context, x: int, y: int, to_x: int, to_y: int, button: Button = "left") -> None:
    """Drag from one point to another."""
    _show(ctx)


@_on_a_screen
def scroll(
    ctx: typer.Context,
    direction: Annotated[str, typer.Argument(help="up, down, left or right.")],
    x: Annotated[int | None, typer.Argument(help="By default where the pointer is.")] = None,
    y: Annotated[int | None, typer.Argument()] = None,
    amount: Annotated[int, typer.Option(help="Notches of the wheel.")] = 3,
) -> None:
    """Turn the mouse wheel."""
    _show(ctx)


@_on_a_screen
def type_(ctx: typer.Context, text: Text = "", file: File = None) -> None:
    """Type text into whatever has the focus."""
    _show(ctx, text=_text(text, file))


@_on_a_screen
def press_keys(
    ctx: typer.Context, keys: Annotated[list[str], typer.Argument(help="Chords, such as ctrl+a backspace.")]
) -> None:
    """Press keys and shortcuts."""
    _show(ctx, keys=" ".join(keys))


@_on_a_screen
def launch_app(
    ctx: typer.Context,
    program: str,
    arguments: Annotated[
        list[str] | None, typer.Argument(help="Put -- before any that is an option.")
    ] = None,
    wait: Wait = 20,
) -> None:
    """Start a program, and wait for its window."""
    _show(ctx)


@_on_a_screen
def open_(
    ctx: typer.Context, target: Annotated[str, typer.Argument(help="A URL or a file.")], wait: Wait = 20
) -> None:
    """Open a page or a file."""
    _show(ctx, target=os.path.abspath(target) if os.path.exists(target) else target)  # noqa: PTH100, PTH110


@_on_a_screen
def windows(ctx: typer.Context) -> None:
    """List the windows, the topmost first."""
    _show(ctx)


@_on_a_screen
def focus_window(
    ctx: typer.Context, window: Annotated[str, typer.Argument(help="Its id, or a part of its title.")]
) -> None:
    """Bring a window to the front."""
    _show(ctx)


@_on_a_screen
def ui_tree(ctx: typer.Context, window: Window = "") -> None:
    """List the buttons, fields and texts that show."""
    _show(ctx)


@_on_a_screen
def find_element(ctx: typer.Context, name: Name = "", role: Role = "", window: Window = "") -> None:
    """Find elements by name or role."""
    _show(ctx)


@_on_a_screen
def click_element(
    ctx: typer.Context, name: Name = "", role: Role = "", window: Window = "", index: Index = None
) -> None:
    """Click an element by its name."""
    _show(ctx)


@_on_a_screen
def type_into_element(
    ctx: typer.Context,
    name: Name,
    text: Text = "",
    file: File = None,
    role: Role = "",
    window: Window = "",
    index: Index = None,
    side: Annotated[
        str | None, typer.Option(help="With OCR, where the field is: on, right or below.")
    ] = None,
) -> None:
    """Replace what a field holds."""
    _show(ctx, text=_text(text, file))


@desktop.command()
def close(repo: Repo = None, format: FormatOption = Format.TEXT) -> None:
    """End your private display, with its programs."""
    from delivery.operations.desktop import personal

    _print(format, personal.close(repo))


@desktop.command()
def history(
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many at most.")] = 50,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """List the latest actions, by agents and by you."""
    from delivery.cli import views
    from delivery.operations.desktop import personal

    found = personal.history(repo, limit)
    if format == Format.JSON:
        output.as_json(found)
    elif found:
        views.grid([list(event.values()) for event in found], ("WHEN", "BY", "WHAT"))
    else:
        print("Nothing has been done on a screen from here.")


@desktop.command()
def approvals(format: FormatOption = Format.TEXT) -> None:
    """Show what an agent is waiting to do on the real screen."""
    from delivery.operations.desktop import personal

    found = personal.waiting()
    if format == Format.JSON:
        output.as_json(
            [{key: vars(each)[key] for key in ("id", "by", "action", "expires_at")} for each in found]
        )
        return
    for each in found:
        output.say(f"{each.id}: {each.asker} asks to {each.action}")
        print(
            f"Within {each.expires_at - time.time():.0f} s: delivery desktop approve {each.id}, or deny {each.id}"
        )
    if not found:
        print("Nothing waits for approval.")


@desktop.command()
def approve(request: Request) -> None:
    """Let an agent do one thing on the real screen, once."""
    from delivery.operations.desktop import personal

    output.say(f"Approved: {personal.answer(request, approve=True).action}")


@desktop.command()
def deny(request: Request, reason: Annotated[str, typer.Option(help="What to tell the agent.")] = "") -> None:
    """Refuse an agent's request."""
    from delivery.operations.desktop import personal

    output.say(f"Denied: {personal.answer(request, approve=False, reason=reason).action}")
