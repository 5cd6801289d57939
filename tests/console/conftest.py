import os
from pathlib import Path

import pytest

from tests.support.console import Console, audit, chromium, visit


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright runs, this thread can't start an event loop of its own."""
    with chromium() as running:
        yield running


@pytest.fixture
def console(user):
    with Console(user) as running:
        yield running


@pytest.fixture
def page(browser, console):
    with visit(browser, console) as opened:
        yield opened


@pytest.fixture
def inspect(page):
    """Audits the view. With CONSOLE_SHOTS=FOLDER it does so in four guises, and leaves a picture of each."""
    folder = os.environ.get("CONSOLE_SHOTS")

    def look(name, *, narrow=False):
        guises = [("dark", 390)] if narrow else [("light", 1360)]
        for theme, width in [(t, w) for t in ("light", "dark") for w in (1360, 390)] if folder else guises:
            page.emulate_media(color_scheme=theme)
            page.set_viewport_size({"width": width, "height": 860})
            if folder:
                page.screenshot(path=Path(folder, f"{name}-{theme}-{width}.png"))
            audit(page)
        page.set_viewport_size({"width": 1360, "height": 860})

    return look
