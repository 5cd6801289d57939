"""What watching hosted pull requests costs: python -m tests.bench.hosted

Gitea is the real one, on loopback. GitHub is the stand-in, which counts requests and points.
"""

import random
import socket
import statistics
import time
from contextlib import contextmanager

from delivery.core.pulls import CheckState
from delivery.forges.forge import Proposal
from tests.bench.measuring import command_seconds, import_seconds, mark, marked, report, someone
from tests.support.forges.gitea import GiteaHosting
from tests.support.forges.gitea_server import running_gitea
from tests.support.forges.github import GitHubHosting


@contextmanager
def member(hosting):
    with someone() as user:
        repository = hosting.create_repository()
        user.join(repository)
        yield user, repository


def adopt(user, repository, count):
    forge = repository.connect()
    for n in range(count):
        head = repository.push(f"topic-{n}", {f"{n}.txt": "1\n"})
        forge.open(Proposal(f"topic-{n}", "main", f"Topic {n}", ""))
        repository.set_check(head, "test", CheckState.PENDING if n % 2 else CheckState.PASSED)
    user.run(
        "spawn", "--from", "-", stdin="".join(f'[[task]]\nid="t{n}"\npr={n + 1}\n' for n in range(count))
    )
    user.run("monitor")


def github_requests(hosting):
    with member(hosting) as (user, repository):
        adopt(user, repository, 50)
        requests, points = len(repository.requests), repository.points
        user.run("monitor")
        spent = f"{len(repository.requests) - requests} requests, {repository.points - points} points"
        print(f"{'quiet pass, 50 pull requests on GitHub':<48}{spent:<40}target: 2 and 4", flush=True)


def quiet_pass(hosting):
    with member(hosting) as (user, repository):
        adopt(user, repository, 20)
        pairs = [(command_seconds(user, "monitor"), import_seconds(user, "sqlmodel")) for _ in range(10)]
        passes, orm = zip(*pairs, strict=True)
        report("quiet pass, 20 pull requests on Gitea", passes, ("import sqlmodel", orm), "1.5 s")
        return ("import sqlmodel", orm)


def reaction(hosting, unit, *, webhook):
    rounds, delays, dice = 8, [], random.Random(1)
    with member(hosting) as (user, repository), socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
        probe.close()
        user.configure(max_attempts=rounds + 1, webhook_secret="shared-secret")
        user.agent(f'{mark("began")}; echo "$LAUNCH" > work.txt')
        user.spawn()
        if webhook:
            repository.add_webhook(f"http://127.0.0.1:{port}/", "shared-secret")
        monitor = user.start("monitor", "--watch", *(["--webhook-port", port] if webhook else []))
        try:
            for number in range(1, rounds + 1):
                head = user.until("pr_created", attempt_count=number)["head_commit"]
                # Spread evenly over the polling period, so that the mean is a fair one.
                time.sleep(3 if webhook else 2 + 10 * (number - dice.random()) / rounds)
                repository.set_check(
                    head, "test", CheckState.FAILED, f"error: case {'abcdefghi'[number]} failed"
                )
                red = time.time()
                delays.append(marked(user, "began", number) - red)
        finally:
            monitor.terminate()
            monitor.communicate()
    if webhook:
        report("CI red to agent running, by webhook", delays, unit, "1.5 s")
    else:
        report("CI red to agent running, by polling (mean)", [statistics.mean(delays)], unit, "6 s")


def plan(hosting, unit):
    for limit in (4, 20):
        with member(hosting) as (user, _):
            user.configure(max_concurrent=limit)
            user.agent("sleep 600")
            user.run("init")
            text = "".join(f'[[task]]\nid="t{n}"\nprompt="Do part {n}"\n' for n in range(20))
            user.write({"plan.toml": text}, user.folder)
            each = command_seconds(user, "spawn", "--from", user.folder / "plan.toml") / 20
            report(f"spawn --from, each of 20 tasks, {limit} starting", [each], unit, "150 ms")


def main():
    with someone() as scratch:
        with GitHubHosting(scratch.folder / "github").running() as github:
            github_requests(github)
        with running_gitea() as url:
            gitea = GiteaHosting(url, scratch.folder / "gitea")
            unit = quiet_pass(gitea)
            plan(gitea, unit)
            reaction(gitea, unit, webhook=True)
            reaction(gitea, unit, webhook=False)


if __name__ == "__main__":
    main()
