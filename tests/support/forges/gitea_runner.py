"""A stand-in Actions runner. It speaks the runner's protocol, so Gitea's jobs, statuses and logs are real.

It understands the workflows that `workflow` writes: jobs of one `run:` line, run on the host.
"""

import base64
import re
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import httpx

from tests.support.forges.git import ENVIRONMENT, git, with_login


def workflow(*, on: str = "pull_request", **scripts: str) -> dict[str, str]:
    """The files of a workflow named CI with one job for each shell script. Its checks are `CI / <job>`."""
    jobs = "".join(
        f"  {job}:\n    runs-on: host\n    steps:\n      - run: sh -e .gitea/{job}.sh\n" for job in scripts
    )
    files = {f".gitea/{job}.sh": f"{script}\n" for job, script in scripts.items()}
    return files | {".gitea/workflows/ci.yml": f"name: CI\non: [{on}]\njobs:\n{jobs}"}


class Runner:
    def __init__(self, url: str, registration_token: str) -> None:
        self._url = url
        self._headers: dict[str, str] = {}
        me = self._call("Register", name="stand-in", token=registration_token, labels=["host"])["runner"]
        self._headers = {"x-runner-uuid": me["uuid"], "x-runner-token": me["token"]}

    def run_one(self, *, cancel: bool = False) -> bool:
        """Run the next job. False if none is waiting."""
        task = self._call("FetchTask", tasksVersion=0).get("task")
        if not task:
            return False
        started = _now()
        result, lines = ("RESULT_CANCELLED", ["Cancelled."]) if cancel else self._execute(task)
        rows = [{"time": _now(), "content": line} for line in lines]
        self._call("UpdateLog", taskId=task["id"], index=0, rows=rows, noMore=True)
        outcome = {"result": result, "startedAt": started, "stoppedAt": _now()}
        step = {"id": 0, "logIndex": 0, "logLength": len(rows), **outcome}
        self._call("UpdateTask", state={"id": task["id"], "steps": [step], **outcome})
        return True

    def _execute(self, task: dict) -> tuple[str, list[str]]:
        context = task["context"]
        (command,) = re.findall(r"\brun: (.+)", base64.b64decode(task["workflowPayload"]).decode())
        source = with_login(f"{self._url}/{context['repository']}.git", "runner", context["token"])
        with tempfile.TemporaryDirectory() as name:
            git(Path(name), "init", "--quiet")
            git(Path(name), "fetch", "--quiet", source, context["sha"])
            git(Path(name), "checkout", "--quiet", context["sha"])
            done = subprocess.run(
                ["sh", "-c", f"{command} 2>&1"], cwd=name, env=ENVIRONMENT, capture_output=True, timeout=120
            )
        lines = [f"Run {command}", *done.stdout.decode(errors="replace").splitlines()]
        return "RESULT_FAILURE" if done.returncode else "RESULT_SUCCESS", lines

    def _call(self, method: str, **body: object) -> dict:
        url = f"{self._url}/api/actions/runner.v1.RunnerService/{method}"
        answer = httpx.post(url, json=body, headers=self._headers, trust_env=False, verify=False, timeout=60)
        return answer.raise_for_status().json()


def _now() -> str:
    return datetime.now(UTC).isoformat().replace("+00:00", "Z")
