import pytest

from delivery.evidence.counts import tests_in as count_in
from delivery.evidence.terminal import plain
from delivery.evidence.weakening import weakened
from tests.evidence.samples import TOOLS, output_of

COUNTING = ("pytest", "unittest", "jest", "vitest", "mocha", "cargo-test", "rspec", "phpunit")


@pytest.mark.parametrize("tool", TOOLS)
def test_test_runners_give_a_count_and_other_tools_none(tool):
    counts = [count for line in output_of(tool).splitlines() if (count := count_in(plain(line))) is not None]
    assert (sum(counts) > 1) == (tool in COUNTING)


@pytest.mark.parametrize(
    ("line", "count"),
    [
        ("==== 2 failed, 7 passed, 3 skipped, 1 warning in 0.12s ====", 9),
        ("no tests ran in 0.01s", 0),
        ("Tests:       1 failed, 4 passed, 5 total", 5),
        ("Test Suites: 1 failed, 1 total", None),
    ],
)
def test_a_total_is_read(line, count):
    assert count_in(line) == count


@pytest.mark.parametrize(
    ("added", "is_sign"), [("+    return", True), ("+    if gone:\n+        return", False)]
)
def test_a_new_return_ahead_of_an_assertion_is_a_sign(added, is_sign):
    diff = f"diff --git a/test_a.py b/test_a.py\n@@ -1,2 +1,3 @@\n def test_a():\n{added}\n     assert a()\n"
    assert bool(weakened(diff)) == is_sign
