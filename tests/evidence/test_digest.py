import io
import random
import re
import subprocess
import tracemalloc

import pytest

from delivery.evidence.digest import MOST_NAMES, Digest, clean_copy, digest
from tests.evidence.samples import (
    TOOLS,
    chatter,
    digest_of,
    lost,
    noisy,
    on_actions,
    on_gitlab,
    on_jenkins,
    on_travis,
    output_of,
    travis_command,
)

TOKEN = "gh" + "p_" + "a1B2" * 9
KEY_LINE = "Ab3/" * 16
KEY = "-----BEGIN RSA PRIV" + "ATE KEY-----\n" + f"{KEY_LINE}\n" * 25 + "-----END RSA PRIV" + "ATE KEY-----\n"
BLOCK = 128 * 1024


def copy_of(text, secrets=()):
    out = io.BytesIO()
    clean_copy(io.BytesIO(text.encode()), out, secrets)
    return out.getvalue().decode()


@pytest.mark.parametrize("tool", TOOLS)
def test_a_tools_report_survives_noise_on_both_sides(tool):
    output = output_of(tool)
    result = digest_of(on_actions(noisy(300, 1) + output + noisy(600, 2)))
    assert [line for line in lost(output, result) if "Compiling" not in line] == []


@pytest.mark.parametrize("frame", [on_actions, on_travis, on_gitlab, on_jenkins])
def test_the_end_of_the_failed_step_is_kept_though_it_has_no_alarming_word(frame):
    output = chatter(70, seed=7)
    assert lost(output, digest_of(frame(chatter(300, seed=8) + output))) == []


def test_passing_tests_do_not_crowd_out_what_came_before_them():
    report = chatter(100, seed=5)
    passed = "".join(f"--- PASS: {words}\n" for words in chatter(300).splitlines())
    assert lost(report, digest_of(report + passed)) == []


def test_every_failed_travis_command_is_kept():
    first, second = chatter(15, seed=1), chatter(15, seed=2)
    log = "".join(travis_command(name, chatter(300) + end, 1) for name, end in [("a", first), ("b", second)])
    assert lost(first + second, digest_of(log)) == []


def test_a_travis_job_that_went_silent_shows_its_last_output():
    last = chatter(20, seed=3)
    log = f"$ make test\n{chatter(400)}{last}No output has been received in the last 10m0s\n{chatter(400, 1)}"
    assert lost(last, digest_of(log)) == []


def test_the_first_cause_and_the_summary_outlast_a_flood_of_errors():
    errors = [f"src/cart.c:{n}:1: error: {words}" for n, words in enumerate(chatter(900).splitlines())]
    result = digest_of("\n".join([*errors, "900 errors generated."]))
    assert lost(f"{errors[0]}\n900 errors generated.", result) == []


def test_a_small_log_comes_whole_without_stamps_colour_or_progress():
    log = "2026-03-01T10:00:00.1Z \x1b[31mred\x1b[0m\r\n2026-03-01T10:00:01.1Z   10%\r  100%\r\n"
    assert digest_of(log).text == "red\n  100%\n"


def test_a_time_that_a_program_printed_is_kept():
    log = chatter(5) + "2026-03-01T10:00:00Z server stopped\n"
    assert digest_of(log).text == log


def test_an_empty_log_gives_an_empty_digest():
    assert digest_of("\n \n") == Digest("")


def test_lines_are_verbatim_and_the_marks_account_for_the_rest():
    log = chatter(500) + output_of("pytest") + chatter(500, seed=1)
    lines, at = log.split("\n"), 0
    for shown in digest_of(log).text.splitlines():
        if mark := re.fullmatch(r"\[lines? (?:(\d+)-)?(\d+)(?: cut|: repeats)\]", shown):
            assert int(mark[1] or mark[2]) == at + 1
            at = int(mark[2])
        else:
            at = next(index for index in range(at, len(lines)) if lines[index]) + 1
            assert shown == lines[at - 1]
    assert at == len(lines) - 1


def test_repeats_are_folded():
    text = digest_of("start\n" + "error: the queue is full\n" * 2000 + "stop\n").text
    assert text.count("the queue is full") == 1
    assert re.search(r"\[lines \d+-\d+: repeats\]", text)


@pytest.mark.parametrize("budget", [0, 1, 7, 50, 200, 1000, 8192])
def test_the_budget_holds_in_bytes(budget):
    logs = [
        on_actions(output_of("vitest")).encode(),
        "✖ é".encode() * 9000,
        random.Random(0).randbytes(30_000),
    ]
    for log in logs:
        text = digest(io.BytesIO(log), budget=budget).text
        assert len(text.encode()) <= budget
        assert text or budget < 7


def test_an_endless_line_keeps_both_ends():
    text = digest_of("error: begins " + "x" * 500_000 + " ends").text
    assert re.fullmatch(r"error: begins x+ \[part of the line cut\] x+ ends\n", text)


def test_lines_of_a_green_run_make_room_for_the_new_ones():
    usual = [chatter(200, seed) + "ERROR: the cache is cold\n" + chatter(200, seed + 2) for seed in (1, 2)]
    log = usual[0] + "the ledger is off by one cent\n" + usual[1]
    assert "one cent" not in digest_of(log).text
    text = digest_of(log, green=io.BytesIO("".join(usual).encode())).text
    assert "one cent" in text
    assert len(text) < 500


def test_a_green_run_does_not_hide_a_count_that_changed():
    green = chatter(400) + "Tests: 0 failed\n" + chatter(400, 1)
    text = digest_of(green.replace("0 failed", "3 failed"), green=io.BytesIO(green.encode())).text
    assert "Tests: 3 failed" in text


def test_a_failure_early_in_a_huge_log_is_found_through_a_pipe_in_bounded_memory(tmp_path):
    filler = (" ".join(chatter(40).split()) + "\n") * 6000
    path = tmp_path / "log"
    path.write_text(filler + output_of("pytest") + filler * 3)
    assert path.stat().st_size > 40_000_000
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE, bufsize=0) as cat:
        tracemalloc.start()
        try:
            result = digest(cat.stdout)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert "E       assert 4 == 3" in result.text
    assert result.tests == ("tests/test_cart.py::test_total",)
    assert peak < 35_000_000


def test_secrets_reach_no_field_even_when_colour_splits_them():
    log = f"FAILED tests/a.py::test_login[{TOKEN}] - x\n{TOKEN[:9]}\x1b[1m{TOKEN[9:]}\nopen sesame\n{KEY}"
    shown = repr(digest_of(log, secrets={"open sesame"})) + copy_of(log, {"open sesame"})
    assert "test_login[***]" in shown
    assert not any(secret in shown for secret in (TOKEN[9:], "sesame", KEY_LINE))


@pytest.mark.parametrize("secret", [TOKEN, "open sesame now", "password=" + "a1B2" * 4])
def test_the_copy_masks_a_secret_wherever_an_endless_line_is_split(secret):
    for start in [*range(BLOCK - 2048 - 36, BLOCK - 2048, 6), BLOCK - 8]:
        copy = copy_of("." * start + f" {secret} " + "." * 5000, {"open sesame now"})
        assert copy.strip(". ") in ("***", "password=***")


def test_the_copy_masks_a_key_across_blocks_and_keeps_line_numbers():
    log = "x\n" * (BLOCK // 2 - 400) + KEY + "10%\r100%\r\nlast\n"
    copy = copy_of(log)
    assert KEY_LINE not in copy
    assert copy.endswith("\n100%\nlast\n")
    assert copy.count("\n") == log.count("\n")


@pytest.mark.parametrize(
    ("tool", "test", "file"),
    [
        ("cargo-build", None, "src/lib.rs"),
        ("cargo-test", "tests::adds_prices", "src/lib.rs"),
        ("eslint", None, "src/cart.js"),
        ("gcc", None, "cart.c"),
        ("go-build", None, "cart.go"),
        ("go-test", "TestTotal", "cart_test.go"),
        ("javac", None, "Cart.java"),
        ("jest", "cart › adds prices", "src/cart.test.js"),  # noqa: RUF001
        ("mocha", "cart adds prices", "test/cart.js"),
        ("mypy", None, "typed.py"),
        ("phpunit", "CartTest::testTotal", "tests/CartTest.php"),
        ("pytest", "tests/test_cart.py::test_total", "tests/test_cart.py"),
        ("rspec", "Cart adds prices", "spec/cart_spec.rb"),
        ("ruff", None, "typed.py"),
        ("tsc", None, "src/cart.ts"),
        ("unittest", "test_total (test_cart.CartTest.test_total)", "tests/test_cart.py"),
        ("vitest", "src/cart.test.js > cart > adds prices", "src/cart.test.js"),
    ],
)
def test_the_failing_test_and_file_are_named(tool, test, file):
    result = digest_of(on_actions(output_of(tool)))
    assert (result.tests, result.files) == ((test,) if test else (), (file,))


def test_names_are_capped():
    result = digest_of("".join(f"FAILED tests/test_{n}.py::test_a - boom\n" for n in range(99)))
    assert len(result.tests) == len(result.files) == MOST_NAMES
