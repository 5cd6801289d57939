"""`delivery template apply`: a saved team, for agents that the user runs or that we start."""

from pathlib import Path

from delivery.cli import output
from delivery.cli.options import Format
from delivery.core.errors import UsageError


def apply(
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
        from delivery.cli.commands import build

        words = ["teams", f"--template={name}", f"--format={format.value}"]
        build("teams")([*words, *([f"--workdir={repo}"] if repo else []), "--", launch], prog_name="delivery")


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
