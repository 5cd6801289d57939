import os
import random
import signal
import subprocess
import sys
import time

import pytest

from delivery.operations import channels, mail
from tests.support import postman
from tests.support.user import eventually

SENDERS = [f"s{number}" for number in range(8)]


@pytest.mark.slow
@pytest.mark.parametrize("share", [300, 1250])
def test_no_accepted_message_is_lost_or_reordered_whoever_is_killed(crew, tmp_path, share):
    crew.open(*SENDERS, "sink", max_members=9, per_minute=1_000_000, max_queued=10_000, max_tries=1000)
    notes = {role: tmp_path / role for role in (*SENDERS, "sink")}
    argv = [sys.executable, "-P", postman.__file__, crew.boss.database, str(share)]
    workers, kills = {}, 0
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:

        def ask(*words):
            print(*words, file=parent.stdin, flush=True)
            return int(parent.stdout.readline())

        def start(role):
            notes[role].touch()
            workers[role] = ask(
                "receive" if role == "sink" else "send", getattr(crew, role).member, notes[role]
            )

        def kill(role):
            os.kill(workers[role], signal.SIGKILL)
            status = ask("reap", workers.pop(role), "-")
            assert status in (0, signal.SIGKILL)
            return bool(status)

        try:
            for role in notes:
                start(role)
            while busy := [role for role in SENDERS if len(notes[role].read_text().split()) < share]:
                time.sleep(random.uniform(0, 0.2))
                kills += kill(role := random.choice([*busy, "sink"]))
                start(role)
            eventually(lambda: not channels.channel_status(crew.boss).members[-1].queued, seconds=90)
        finally:
            for role in list(workers):
                kill(role)

    # Mail that was handed over and not confirmed comes again, so only each one's first arrival counts.
    arrived = list(dict.fromkeys(notes["sink"].read_text().split()))
    accepted = {
        int(number): f"{role}:{place}"
        for role in SENDERS
        for place, number in enumerate(notes[role].read_text().split())
    }
    assert len(accepted) == 8 * share
    assert arrived == [f"{number}={text}" for number, text in sorted(accepted.items())]
    for role in SENDERS:
        assert [each.split("=")[1] for each in arrived if f"={role}:" in each] == [
            f"{role}:{n}" for n in range(share)
        ]
    assert [each.to[0].state for each in mail.mail_history(crew.boss, 20_000)] == ["delivered"] * 8 * share
    assert kills >= share // 60
    print(f"{kills} kills")
