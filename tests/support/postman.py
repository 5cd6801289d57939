"""One sender or the receiver, for tests that kill them. Each notes in a file what it was told is safe."""

import os
import sys
from pathlib import Path

from delivery.operations import mail


def note(file, line):
    os.write(file, f"{line}\n".encode())


def send(caller, file, path, total):
    # The message after the last one noted may have been accepted too, which its request id settles.
    for number in range(len(path.read_text().split()), total):
        note(file, mail.mail_send(caller, f"{path.name}:{number}", to="sink", request_id=str(number)).id)


def receive(caller, file, *_):
    while claim := mail.claim(caller, wait=120):
        note(file, " ".join(f"{each.id}={each.text}" for each in claim.messages))
        mail.confirm(caller, claim.token)


def serve(database, total):
    """Forks a worker for each line of `job member path`, and prints its id: starting Python would take longer."""
    for line in sys.stdin:
        job, member, path = line.rstrip("\n").split(" ", 2)
        if job == "reap":
            print(os.waitpid(int(member), 0)[1], flush=True)
        elif child := os.fork():
            print(child, flush=True)
        else:
            file = os.open(path, os.O_WRONLY | os.O_APPEND)
            {"send": send, "receive": receive}[job](
                mail.Caller(database, int(member)), file, Path(path), total
            )
            os._exit(0)


if __name__ == "__main__":
    serve(Path(sys.argv[1]), int(sys.argv[2]))
