"""The manual agrees with the code."""

import re

import pytest
import typer

from delivery.cli.commands import build
from tests.manual import PAGES, ROOT, refreshed

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_generated_parts_are_up_to_date(page):
    assert page.read_text() == refreshed(page.read_text()), "run python -m tests.manual"


@each_page
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]+))?\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@each_page
def test_quoted_commands_and_their_options_exist(page):
    root = typer.main.get_command(build())
    for name, rest in re.findall(r"(?m)(?:^|`)delivery ([a-z][\w-]*)([^`#\n]*)", page.read_text()):
        command = root.commands[name]
        family = [command, *getattr(command, "commands", {}).values()]
        known = {
            option for each in family for given in each.params for option in given.opts + given.secondary_opts
        }
        assert set(re.findall(r"(?<!\S)--[\w-]+", rest.partition(" | ")[0])) <= {*known, "--help"}, (
            name + rest
        )


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(reference/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in ROOT.glob("reference/*.md")}
