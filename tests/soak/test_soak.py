import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.soak.faults import SHARES


@pytest.mark.slow
@pytest.mark.gitea
@pytest.mark.timeout(900)
@pytest.mark.skipif(sys.platform != "linux" or os.getuid() != 0, reason="It makes Linux namespaces, as root.")
def test_a_short_soak_meets_every_kind_of_fault_and_breaks_no_invariant():
    argv = [sys.executable, "-m", "tests.soak", "--seed", "1", "--tasks", "3", "--faults", "10"]
    done = subprocess.run(argv, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    hits = dict(reversed(line.split(maxsplit=1)) for line in done.stdout.splitlines() if line[:2] == "  ")
    assert hits.keys() == SHARES.keys()
    assert min(map(int, hits.values())) >= 1
