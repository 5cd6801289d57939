"""From a send to a waiting receiver in another process, and what waiting costs: python -m tests.bench.mail"""

import multiprocessing
import random
import statistics
import sys
import time

from delivery.operations import channels, mail
from tests.bench.measuring import command_seconds, report, seconds, someone

MESSAGES, IDLE_SECONDS = 300, 5


def receive(database, member, results):
    caller, started = mail.Caller(database, member), time.process_time()
    mail.claim(caller, wait=IDLE_SECONDS)
    results.put((time.process_time() - started) / IDLE_SECONDS)
    for _ in range(MESSAGES):
        claim = mail.claim(caller, wait=60)
        arrived = time.time()
        mail.confirm(caller, claim.token)
        results.put(arrived - float(claim.messages[0].text))


def main():
    with someone() as user:
        user.git("init", "--quiet")
        user.run("channel", "create", "bench", "--set", "per_minute=100000")
        boss = channels.operator(user.repo)
        ann, bob = (
            channels.add_member(boss, "bench", channels.Profile(role)).caller for role in ("ann", "bob")
        )
        processes = multiprocessing.get_context("spawn")
        results = processes.Queue()
        receiver = processes.Process(target=receive, args=(bob.database, bob.member, results))
        receiver.start()
        idle, waits = results.get(timeout=60), []
        for _ in range(MESSAGES):
            time.sleep(random.uniform(0.01, 0.03))
            mail.mail_send(ann, repr(time.time()))
            waits.append(results.get(timeout=60))
        receiver.join()
        report("send to a waiting receiver, median", waits)
        report(
            "send to a waiting receiver, 95th percentile",
            statistics.quantiles(waits, n=20)[-1:],
            target="100 ms",
        )
        print(f"{'a receiver that waits':<48}{idle:9.1%} of a core")
        python = ("python -c pass", [seconds(user, sys.executable, "-c", "pass") for _ in range(5)])
        report("delivery mail log", [command_seconds(user, "mail", "log") for _ in range(5)], python)


if __name__ == "__main__":
    main()
