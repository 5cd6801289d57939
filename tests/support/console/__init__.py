"""The installed `delivery console`, and Chromium in front of it."""

import os
import re
import shutil
import signal
from contextlib import contextmanager

import httpx

from tests.support.real_agents import tools_folder

MARKUP = "<script>alert(1)</script><img src=/x onerror=alert(2)>"
_QUIET = (
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
)


class Console:
    def __init__(self, user, *args, opening=False):
        self.user, self._opening = user, opening
        self.start(*args)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        assert "Traceback" not in self.end()

    def start(self, *args):
        self.process = self.user.start("console", *["--no-open"] * (not self._opening), *args)
        self.address = self.process.stdout.readline().strip()
        found = re.fullmatch(
            r"(http://127\.0\.0\.1:(\d+))/#(?:project=(\w+)&)?token=([\w-]{43})", self.address
        )
        assert found, self.address + self.end()
        self.origin, self.port, self.project, self.token = found.groups("")

    def end(self, number=signal.SIGTERM):
        """Returns the rest of what it printed."""
        if self.process.stdout.closed:
            return ""
        self.process.send_signal(number)
        return self.process.communicate(timeout=20)[0]

    def request(self, method, path, *, key=None, headers=None, **options):
        headers = ({"Authorization": f"Bearer {key}"} if key else {}) | (headers or {})
        with httpx.Client(trust_env=False, verify=False, timeout=60) as client:
            return client.request(method, self.origin + path, headers=headers, **options)

    def call(self, operation, /, status=200, **arguments):
        body = {"project": self.project, "arguments": arguments}
        reply = self.request("POST", f"/api/{operation}", key=self.token, json=body)
        assert reply.status_code == status, reply.text
        return reply.json()


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    program = shutil.which("chromium")
    assert program, "chromium is not on PATH; tests/run installs it."
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_QUIET, env={"PATH": os.defpath})
        yield browser
        browser.close()


@contextmanager
def visit(browser, console, **options):
    """A page that must log no error, ask no other host for anything, and raise no alert."""
    context = browser.new_context(**{"viewport": {"width": 1360, "height": 860}, **options})
    page, faults = context.new_page(), []
    page.set_default_timeout(60_000)
    page.tolerated = []  # parts of the errors that a test brings about on purpose
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.stack or str(error)))
    page.on("dialog", lambda dialog: (faults.append(f"alert: {dialog.message}"), dialog.dismiss()))
    page.on("request", lambda request: request.url.startswith(console.origin) or faults.append(request.url))
    try:
        page.goto(console.address)
        yield page
    finally:
        context.close()
        print(*faults, sep="\n")
    assert not [fault for fault in faults if not any(part in fault for part in page.tolerated)]


def audit(page):
    """No serious finding by axe-core, and nothing wider than the window."""
    if not page.evaluate("'axe' in window"):
        page.evaluate((tools_folder() / "console/node_modules/axe-core/axe.min.js").read_text())
    found = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
    assert not [
        (each["id"], [(node["html"][:200], node["failureSummary"]) for node in each["nodes"][:3]])
        for each in found
        if each["impact"] in ("serious", "critical")
    ]
    wide = "[...document.querySelectorAll('html, main, .scroll')].filter((e) => e.scrollWidth > e.clientWidth + 1)"
    assert page.evaluate(f"{wide}.map((e) => e.className || e.tagName)") == []


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def confirm(page, name):
    """Press a button of the dialog on top, and see that it is taken."""
    button = page.get_by_role("dialog").last.locator("form").get_by_role("button", name=name, exact=True)
    button.click()
    page.locator("dialog form").wait_for(state="detached")
