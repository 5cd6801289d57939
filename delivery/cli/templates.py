"""The `template` command."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from delivery.cli import output
from delivery.cli.options import Format, FormatOption, Repo
from delivery.core.errors import UsageError


def template(
    action: Annotated[
        Literal["list", "show", "save", "delete", "apply"], typer.Argument(help="What to do.")
    ] = "list",
    name: Annotated[str | None, typer.Argument(help="The template.", show_default=False)] = None,
    role: Annotated[
        list[str] | None, typer.Option(metavar="[MEMBER=]ROLE", help="With save: a member. Give 1 to 8.")
    ] = None,
    driver: Annotated[list[str] | None, typer.Option(metavar="MEMBER=DRIVER", help="Its driver.")] = None,
    model: Annotated[list[str] | None, typer.Option(metavar="MEMBER=MODEL", help="Its model.")] = None,
    prompt: Annotated[list[str] | None, typer.Option(metavar="MEMBER=TEXT", help="Its prompt.")] = None,
    summary: Annotated[str | None, typer.Option(help="What the team is for.")] = None,
    max_minutes: Annotated[float | None, typer.Option(help="How long the team may run.")] = None,
    max_messages: Annotated[int | None, typer.Option(help="How many messages it may deliver.")] = None,
    max_cost_usd: Annotated[float | None, typer.Option(help="What it may cost.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite a template of this name.")] = False,
    user: Annotated[
        bool, typer.Option("--user", help="In ~/.openclaw/team.toml, for every project.")
    ] = False,
    link: Annotated[
        bool, typer.Option("--link", help="With apply: keep places for agents that you run.")
    ] = False,
    launch: Annotated[
        str | None, typer.Option(metavar="TASK", help="With apply: start the team on this.")
    ] = None,
    channel: Annotated[str | None, typer.Option(help="With --link; by default the template's name.")] = None,
    repo: Repo = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """List, show, save, delete or apply saved teams."""
    from delivery.operations import templates

    budgets = {"max_minutes": max_minutes, "max_messages": max_messages, "max_cost_usd": max_cost_usd}
    given = {key: value for key, value in {"summary": summary, **budgets}.items() if value is not None}
    if (action == "list") != (name is None):
        raise UsageError(
            "list takes no name, and the others take one.", "For example: delivery template show web"
        )
    if action != "save" and (given or role or driver or model or prompt or replace):
        raise UsageError("Members and budgets go with save.")
    if name is not None and action == "apply":
        _apply(name, repo, format, link=link, launch=launch, channel=channel)
        return
    if link or launch is not None or channel:
        raise UsageError("--link, --launch and --channel go with apply.")
    if name is None or action == "show":
        _show(templates.listed(repo, name), format, whole=name is not None)
        return
    if action == "save":
        seats = _seats(role or [], {"driver": driver, "model": model, "prompt": prompt})
        path = templates.save(repo, name, {**given, "roles": seats}, user=user, replace=replace)
    else:
        path = templates.delete(repo, name, user=user)
    if format == Format.JSON:
        output.as_json({"name": name.lower(), "file": path})
    else:
        output.say(
            f"Saved {name.lower()} in {path}" if action == "save" else f"Deleted {name.lower()} from {path}"
        )


def _seats(members: list[str], details: dict[str, list[str] | None]) -> dict[str, dict[str, str]]:
    if not members:
        raise UsageError(
            "A template needs members.", "Add --role backend-agent --role review-agent, or others."
        )
    seats: dict[str, dict[str, str]] = {}
    for member, _, role in (each.lower().partition("=") for each in members):
        if member in seats:
            raise UsageError(
                f"{member} is given twice.", f"Name the second, as in --role second={role or member}."
            )
        seats[member] = {"role": role} if role else {}
    for key, values in details.items():
        for member, equals, value in (each.partition("=") for each in values or ()):
            if not equals or member.lower() not in seats:
                raise UsageError(f"--{key} takes MEMBER=VALUE.", f"The members are {', '.join(seats)}.")
            seats[member.lower()][key] = value
    return seats


def _show(found: list[dict[str, Any]], format: Format, *, whole: bool) -> None:
    from delivery.cli import views

    if format == Format.JSON:
        output.as_json(found)
    elif whole:
        output.pairs({key: value for key, value in found[0].items() if key != "members"})
        for member in found[0]["members"]:
            print()
            output.pairs(
                {"member": member["name"], **{key: member[key] for key in ("role", "driver", "model")}}
            )
            output.say(member["prompt"])
    elif found:
        rows = [(it["name"], " ".join(each["name"] for each in it["members"]), it["summary"]) for it in found]
        views.grid(rows, ("TEMPLATE", "MEMBERS", "SUMMARY"))
    else:
        print("No templates. Save one: delivery template save pair --role backend-agent --role review-agent")


def _apply(
    name: str, repo: Path | None, format: Format, *, link: bool, launch: str | None, channel: str | None
) -> None:
    if link == (launch is not None):
        fix = "--link keeps places for agents that you run yourself; --launch TASK starts them."
        raise UsageError("Give either --link or --launch.", fix)
    if launch is None:
        _link(name, repo, format, channel)
    elif channel:
        raise UsageError("--channel goes with --link.")
    else:
        from delivery.cli.teams import teams

        teams(launch, workdir=repo, template=name, format=format)


def _link(name: str, repo: Path | None, format: Format, channel: str | None) -> None:
    from delivery.cli import views
    from delivery.operations import linking

    made = linking.invite(repo, name, channel)
    if format == Format.JSON:
        output.as_json(made)
        return
    output.say(f"Made the channel {made.channel}. Start an agent here for each place, and type its line:\n")
    rows = [
        (
            place.role + " (lead)" * place.lead,
            f"{'any' if place.driver == 'auto' else place.driver} {place.model}".strip(),
            f"/delivery-channel join {made.channel} {place.role}",
        )
        for place in made.places
    ]
    views.grid(rows, ("PLACE", "AGENT", "TYPE"))
    output.say(
        f"\nCodex has no such command: ask it to join the delivery channel {made.channel} as its role."
    )
    output.say("Each needs `delivery install HOST` once, and keeps its own model and permissions.")
    for note in made.notes:
        output.note(note)
