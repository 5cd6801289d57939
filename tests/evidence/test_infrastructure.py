import pytest

from tests.evidence.samples import TOOLS, chatter, digest_of, on_actions, output_of

OUTAGE = "curl: (6) Could not resolve host: packages.example.com\n"


@pytest.mark.parametrize(
    ("line", "word"),
    [
        ("##[error]The runner has received a shutdown signal.", "runner"),
        ("ERROR: Job failed (system failure): prepare environment", "runner"),
        ("tar: cache.tar: Cannot write: No space left on device", "disk"),
        ("Error response from daemon: toomanyrequests: You have reached your pull rate limit.", "rate"),
        ("npm error 503 Service Unavailable - GET https://packages.example.com/a", "down"),
        (OUTAGE + "make: *** [Makefile:2: setup] Error 6", "network"),
        (
            "WARNING: Retrying (Retry(total=0)) after 'Temporary failure in name resolution'\n"
            "ERROR: No matching distribution found for prices",
            "network",
        ),
    ],
)
def test_a_failure_of_the_machinery_is_named(line, word):
    assert word in digest_of(on_actions(line + "\n")).infrastructure


@pytest.mark.parametrize("tool", TOOLS)
def test_a_hiccup_before_a_real_failure_is_not_the_cause(tool):
    assert digest_of(on_actions(OUTAGE + output_of(tool))).infrastructure == ""


@pytest.mark.parametrize(
    "output",
    [
        "Error: 503 Service Unavailable from http://localhost:8000/cart\n",
        "warning: Could not resolve host: cache.example.com\nthe totals differ\n",
        "FAILED tests/test_disk.py::test_full - OSError: No space left on device\n",
        "##[error]The operation was canceled.\n",
        OUTAGE + chatter(100),
    ],
    ids=lambda output: output[:25],
)
def test_doubt_goes_to_the_code(output):
    assert digest_of(on_actions(output)).infrastructure == ""
