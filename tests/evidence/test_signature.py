import re

import pytest

from tests.evidence.samples import TOOLS, digest_of, on_actions, on_travis, output_of


def signature(text, **options):
    return digest_of(text, **options).signature


def slower(text):
    return re.sub(r"\d(?= ?m?s\b)", "77", text)


@pytest.mark.parametrize("tool", TOOLS)
def test_the_same_failure_elsewhere_and_slower_has_the_same_signature(tool):
    first = signature(on_actions(output_of(tool)))
    assert first
    assert first == signature(on_actions(slower(output_of(tool, "moved")), seed=1), budget=300)
    assert first == signature(on_travis(output_of(tool, "moved")))
    assert first == signature(output_of(tool, "moved"))


@pytest.mark.parametrize("tool", TOOLS)
def test_another_wrong_value_changes_the_signature(tool):
    assert signature(output_of(tool)) != signature(output_of(tool, "changed"))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Error: connect ECONNREFUSED 127.0.0.1:40121", "Error: connect ECONNREFUSED 127.0.0.1:39555"),
        ("E   assert <Cart at 0x7f01aa22bb30> is None", "E   assert <Cart at 0x7fe3c4d5e6f0> is None"),
        ("--- FAIL: TestA (0.01s)\n--- FAIL: TestB (1s)", "--- FAIL: TestB (2s)\n--- FAIL: TestA (0.20s)"),
        ("FAILED a.py::t\n1 failed, 20 passed in 1.0s", "FAILED a.py::t\n1 failed, 23 passed in 1.2s"),
        ("OSError: no /tmp/pytest-3/t0/out", "OSError: no /tmp/pytest-41/t0/out"),
        ("D:\\a\\shop\\cart.cs(3,1): error CS1002: ;", "/srv/shop/cart.cs(9,1): error CS1002: ;"),
    ],
)
def test_what_varies_between_runs_leaves_the_signature_alone(one, other):
    assert signature(one) == signature(other) != ""


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("FAILED a.py::one\nFAILED a.py::two", "FAILED a.py::one"),
        ("a.py:1: error: no type\na.py:5: error: no type", "a.py:5: error: no type"),
        ("FAIL t\nExpected: 5s\nReceived: 3s", "FAIL t\nExpected: 5s\nReceived: 4s"),
        ("E   assert '/api/v1' == '/'", "E   assert '/api/v2' == '/'"),
        ("E   assert 'src/a.py' == 'a.py'", "E   assert 'lib/a.py' == 'a.py'"),
        ("AssertionError: wanted 3 files, saw 1", "AssertionError: wanted 3 files, saw 2"),
        ("not formatted:\na.js\nb.js\nerror: style", "not formatted:\na.js\nerror: style"),
        ("FAIL: t (a.B)\nKeyError: 'a'", "FAIL: t (a.B)\nKeyError: 'b'"),
        ("--- FAIL: TestA\n    a_test.go:3: took 3s", "--- FAIL: TestA\n    a_test.go:3: no reply"),
    ],
)
def test_progress_changes_the_signature(one, other):
    assert signature(one) != signature(other)


@pytest.mark.parametrize(
    "log", ["", "make: *** [Makefile:2: test] Error 1\n", "FAILED\n", on_actions("")], ids=len
)
def test_a_log_that_only_says_it_failed_has_no_signature(log):
    assert signature(log) == ""
