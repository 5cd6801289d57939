"""The desktop tools on a private display with a GTK form, timed at an MCP client: python -m tests.bench.desktop"""

import time

from tests.bench.measuring import import_seconds, report, someone
from tests.support.desktop import HARD, PYTHON, agent_of, program

ROUNDS = 15


def timed(call, **arguments):
    started = time.perf_counter()
    call(**arguments)
    return time.perf_counter() - started


def main():
    with someone() as user:
        user.git("init", "--quiet")
        with agent_of(user) as agent:
            start = timed(agent.status)
            agent.launch_app(program=PYTHON, arguments=program(user, "form"))
            agent.snapshot()
            calls = {
                "snapshot": (agent.snapshot, {}),
                "snapshot with OCR": (agent.snapshot, {"ocr": True}),
                "ui_tree": (agent.ui_tree, {}),
                "click_element": (agent.click_element, {"name": "Save"}),
                f"type {len(HARD)} characters, 3 not in the layout": (agent.type, {"text": HARD}),
            }
            unit, times = [], {name: [] for name in calls}
            for _ in range(ROUNDS):
                unit.append(import_seconds(user, "typer"))
                for name, (call, arguments) in calls.items():
                    times[name].append(timed(call, **arguments))
    report("starting the display; one run", [start], ("import typer", unit))
    for name, seconds in times.items():
        report(name, seconds, ("import typer", unit), "150 ms" * (name == "snapshot"))


if __name__ == "__main__":
    main()
