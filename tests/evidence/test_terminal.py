import pytest

from delivery.evidence.terminal import plain


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\x1b[1;31mred\x1b(B\x1b[m", "red"),
        ("\x1b]0;title\x07text", "text"),
        ("\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("\x1b]52;never ended\nnext", "\nnext"),
        ("a\rb\x00c\x08d\x7fe\x9bf\u202eg\x1b", "abcdefg"),
        ("\x1b\x1b[0m[2J", "[2J"),
    ],
)
def test_nothing_is_left_that_a_terminal_acts_on(text, expected):
    assert plain(text) == expected


def test_text_keeps_its_newlines_tabs_and_letters():
    assert plain("naïve\t✓ [red]\n日本語") == "naïve\t✓ [red]\n日本語"
