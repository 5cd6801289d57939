"""What a direct run adds to the bare agent's time to its first words: python -m tests.bench.direct [FILES]

Run it where only loopback can be reached, as tests/run does with `unshare -n`.
"""

import json
import shutil
import statistics
import subprocess
import sys
import time

from tests.bench.measuring import someone
from tests.support import real_agents
from tests.support.model_server import ModelServer, Say, steps
from tests.support.user import COMMAND

ROUNDS = 7
WORDS = "^^^^"  # the model sends its text in pieces, so any piece must do
BARE = {
    "codex": ("codex", "exec", "--json", "--dangerously-bypass-approvals-and-sandbox", "Begin."),
    "claudecode": ("claude", "--print", "--output-format=stream-json", "--verbose", "Begin."),
}


def until_words(user, argv, talk=lambda agent: agent.stdin.close()):
    pipe = subprocess.PIPE
    started = time.perf_counter()
    with subprocess.Popen(
        argv, cwd=user.repo, env=user.env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
    ) as agent:
        talk(agent)
        assert any(WORDS[0] in line for line in agent.stdout), argv
        seconds = time.perf_counter() - started
        agent.stdin.close()
        agent.stdout.read()
    return seconds


def talk_acp(user, agent):
    def send(method, **params):
        print(
            json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}),
            file=agent.stdin,
            flush=True,
        )

    def result():
        return next(reply["result"] for reply in map(json.loads, agent.stdout) if "result" in reply)

    send("initialize", protocolVersion=1)
    result()
    send("session/new", cwd=str(user.repo), mcpServers=[])
    send("session/prompt", sessionId=result()["sessionId"], prompt=[{"type": "text", "text": "Begin."}])


def compare(user, driver, bare):
    def ours(mode):
        return until_words(user, [COMMAND, mode, "--driver", driver, "Begin."])

    def first_exec():
        shutil.rmtree(user.home / ".openclaw/delivery/restore", ignore_errors=True)
        return ours("exec")

    runs = {"first exec": first_exec, "exec": lambda: ours("exec"), "plan": lambda: ours("plan")}
    bare()  # an agent's first start fills its caches
    rounds = [{"bare": bare(), **{name: run() for name, run in runs.items()}} for _ in range(ROUNDS)]
    added = {name: statistics.median(each[name] - each["bare"] for each in rounds) for name in runs}
    columns = "".join(f"  {name} {seconds * 1000:+5.0f} ms" for name, seconds in added.items())
    print(
        f"{driver:<12}bare {statistics.median(each['bare'] for each in rounds) * 1000:5.0f} ms{columns}",
        flush=True,
    )


def main(files):
    with someone() as user, ModelServer(steps(Say(WORDS))) as model:
        user.git("init", "--quiet", "--initial-branch=main")
        user.write({f"src/{n // 100}/file{n}.py": f"value = {n}\n" * 200 for n in range(files)})
        user.git("add", "--all")
        user.git("commit", "--quiet", "-m", "Start")
        for name in (*BARE, "gemini-cli"):
            user.env |= real_agents.configure(name, user.home, model.url).env
            user.configure(**{f"driver_{name.replace('-', '_')}_enabled": True})
        print(f"{files} files, sandbox on; target: at most +700 ms")
        for driver, argv in BARE.items():
            compare(user, driver, lambda argv=argv: until_words(user, argv))
        gemini = ("gemini", "--acp", "--skip-trust")
        compare(user, "gemini-acp", lambda: until_words(user, gemini, lambda agent: talk_acp(user, agent)))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
