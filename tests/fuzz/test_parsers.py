"""No input crashes a parser of ours. FUZZ_EXAMPLES=5000 makes a long run, with new inputs each time."""

import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from delivery.core.errors import DeliveryError
from tests.fuzz.parsers import PARSERS

LONG_RUN = int(os.environ.get("FUZZ_EXAMPLES", "0"))


def damaged(parser):
    """The sample, with a few of its parts replaced."""
    parts = parser.parts
    filling = st.lists(st.sampled_from(parser.words) | st.text(max_size=3), max_size=4).map("".join)
    edit = st.tuples(
        st.sampled_from(range(len(parts) + 1)), st.sampled_from([0, 1, 1, 2, 5, len(parts)]), filling
    )

    def apply(edits):
        changed = list(parts)
        for start, length, text in edits:
            changed[start : start + length] = [text]
        return "".join(changed)

    return st.lists(edit, min_size=1, max_size=4).map(apply)


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_gives_a_result_or_a_clear_error(name):
    parser = PARSERS[name]
    parser.parse(parser.sample)

    @settings(
        max_examples=LONG_RUN or 40,
        derandomize=not LONG_RUN,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(damaged(parser))
    def check(text):
        parser.bear(text)

    check()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hunk", f"@@ -{'9' * 5000} +1 @@"),
        ("verdict", '{"verdict": "request_changes", "summary": "\\ud83d"}'),
        ("plan", f"a = {'[' * 5000}"),
        ("plan", f"a = {'9' * 5000}"),
        ("plan", '[[task]]\nid = "a"\nprompt_file = "\\u0000"'),
        ("pieces", "hunter " * 2000),
        ("toml editor", f"{'a.' * 600}a = 1"),
        # Each of these would outlast the timeout of a test, if its time went by the square of its size.
        ("settings", f"a=b{' ' * 900_000}c"),
        ("remote", "@" * 900_000),
        ("last words", f"a{chr(10) * 900_000}b"),
    ],
    ids=lambda value: value[:12],
)
def test_input_that_once_crashed_or_stalled_a_parser(name, text):
    parser = PARSERS[name]
    try:
        parser.parse(text)
    except DeliveryError as error:
        assert len(str(error)) < 500  # noqa: PT017 - a result is as good as a short error
