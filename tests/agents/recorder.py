"""Records the real CLIs' output for test_readers.py. Run it again after changing a pinned version.

python -m tests.agents.recorder [DRIVER...]
"""

import re
import sys
import tempfile
from pathlib import Path

from delivery.agents.events import Started
from delivery.agents.registry import BUILT_IN
from tests.agents.rig import Rig, Run
from tests.support import model_server as model
from tests.support import real_agents

RECORDINGS = Path(__file__).with_name("recordings")
SCRIPTS = {
    "work": model.steps(
        model.Think("Let me see.", model.Plan((("Look", True), ("Fix", False)))),
        model.Shell("echo 'Invalid API key, status 401'; exit 3"),
        model.Say("I could not find the usage limit."),
    ),
    "login": model.steps(model.BadKey()),
    "model": model.steps(model.UnknownModel()),
    "usage_limit": model.steps(model.UsageLimit()),
    "outage": model.steps(model.HttpError(500)),
    "throttled": model.steps(model.HttpError(429)),
    "other": model.steps(model.HttpError(400)),
}
_TASKS = model.steps(
    model.Call("TaskCreate", {"subject": "Look", "description": "Look around."}),
    model.Call("TaskCreate", {"subject": "Fix", "description": "Fix it."}),
    model.Call("TaskUpdate", {"taskId": "1", "status": "completed"}),
    model.Call("TaskUpdate", {"taskId": "2", "status": "deleted"}),
)


def record(name: str, root: Path) -> None:
    with model.ModelServer() as server:
        rig = Rig(name, root, server)
        for case, server.script in SCRIPTS.items():
            _save(rig, case, run := rig.run(rig.turn(folder="work")))
        (started,) = run.all(Started)
        _save(rig, "resume", rig.run(rig.turn(conversation=re.sub(r"\d", "0", started.conversation))))
        if name == "claudecode":
            server.script, rig.env["CLAUDE_CODE_ENABLE_TASKS"] = _TASKS, "1"
            _save(rig, "tasks", rig.run(rig.turn(folder="work")))
    _save(rig, "unreachable", rig.run(rig.turn(folder="work")))


def _save(rig: Rig, case: str, run: Run) -> None:
    """The last line is the exit code, or None where the run was ended for its fault."""
    output = "\n".join([*run.lines, f"{run.exit_code}\n"])
    for path, stand_in in ((rig.root, "/project"), (real_agents.tools_folder(), "/tools")):
        output = output.replace(str(path), stand_in)
    file = RECORDINGS / rig.driver.name / f"{case}.txt"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(output)


if __name__ == "__main__":
    for driver in sys.argv[1:] or BUILT_IN:
        with tempfile.TemporaryDirectory() as folder:
            record(driver, Path(folder))
