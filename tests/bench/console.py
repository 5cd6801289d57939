"""The console with many tasks and a long log: python -m tests.bench.console [TASKS] [ACTIVE]"""

import sys
import time
from contextlib import suppress

import psutil

from tests.bench.crowd import LOG_BYTES, append, fill
from tests.bench.measuring import report, someone
from tests.support.console import Console, chromium, visit

ROUNDS, IDLE_SECONDS = 10, 20

# Notes when a frame with this text in it has been drawn: the second animation frame comes after the first is painted.
WATCH = """(text) => {
  window.shown = new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!document.body?.textContent.includes(text)) return;
      observer.disconnect();
      requestAnimationFrame(() => requestAnimationFrame(() => resolve(Date.now() / 1000)));
    });
    observer.observe(document, { subtree: true, childList: true, characterData: true });
  });
}"""


def first_paint(page, address, text):
    """From asking for the page, with nothing cached, until the data is on screen."""
    times = []
    for _ in range(ROUNDS):
        with page.context.new_page() as fresh:
            page.context.new_cdp_session(fresh).send("Network.clearBrowserCache")
            fresh.add_init_script(f"({WATCH})({text!r})")
            fresh.goto(address)
            times.append(fresh.evaluate("shown.then((at) => at - performance.timeOrigin / 1000)"))
    return times


def event_to_screen(page, cause):
    times = []
    for number in range(2 * ROUNDS):
        page.evaluate(WATCH, text := f"News {number}.")
        time.sleep(0.3 + 0.007 * number)  # at every phase of the server's looks
        started = time.time()
        cause(text)
        times.append(page.evaluate("shown") - started)
    return times


def idle(name, console):
    def used(processes):
        total = 0
        for process in processes:
            with suppress(psutil.Error):
                total += sum(process.cpu_times()[:2])
        return total

    time.sleep(3)
    parts = [[psutil.Process(console.process.pid)]]
    parts.append([each for each in psutil.Process().children(recursive=True) if "chrom" in each.name()])
    before = [used(part) for part in parts]
    time.sleep(IDLE_SECONDS)
    server, browser = (
        100 * (used(part) - was) / IDLE_SECONDS for part, was in zip(parts, before, strict=True)
    )
    print(f"{name:<48}{server:7.1f} %   of a core; Chromium {browser:.1f} %   target: 2 %", flush=True)


def main(tasks=1000, active=100):
    with someone() as user:
        user.git("init", "--quiet", "--initial-branch=main")
        user.commit({"README.md": "A project.\n"})
        log = fill(user, tasks - active, active)
        print(f"{tasks} tasks, {active} of them active; a log of {LOG_BYTES >> 20} MB")

        def retitle(text):
            user.sql("UPDATE tasks SET title = ? WHERE id = 'long'", text)

        views = [
            ("overview", "tasks", "Write a long log", retitle),
            ("log", "tasks/long", "The last line", lambda text: append(log, f"{text}\n")),
        ]
        with Console(user) as console, chromium() as browser, visit(browser, console) as page:
            page.get_by_text("Write a long log").wait_for()
            for name, place, text, cause in views:
                address = f"{console.origin}/#/{console.project}/{place}"
                page.goto("about:blank")
                report(f"first paint, {name}", first_paint(page, address, text), target="1 s")
                page.goto(address)
                page.get_by_text(text).wait_for()
                report(f"event to screen, {name}", times := event_to_screen(page, cause), target="250 ms")
                report("  the slowest", [max(times)])
                idle(f"idle, {name}", console)
        user.run("stop", "--interrupt")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
