"""The readers, on output that recorder.py took from the real CLIs."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import astuple

import pytest

from delivery.agents import registry
from delivery.agents.events import (
    Error,
    Event,
    Fault,
    Plan,
    Result,
    Started,
    Text,
    ToolCall,
    ToolResult,
    Usage,
)
from tests.agents.recorder import RECORDINGS
from tests.agents.rig import Run

LAST_WORDS = "I could not find the usage limit."


def recording(name: str, case: str) -> tuple[list[str], int | None]:
    *lines, code = (RECORDINGS / name / f"{case}.txt").read_text().splitlines()
    return lines, None if code == "None" else int(code)


def replay(name: str, lines: Sequence[str], exit_code: int | None) -> Run:
    reader = registry.load(name, None).reader()
    events: list[Event] = [event for line in lines for event in reader.read(line)]
    return Run(list(lines), events if exit_code is None else [*events, *reader.finish(exit_code)], exit_code)


def until(text: str, lines: list[str]) -> list[str]:
    return lines[: next(n for n, line in enumerate(lines) if text in line)]


def test_every_driver_tells_the_same_turn_in_the_same_events(name: str) -> None:
    run = replay(name, *recording(name, "work"))

    assert isinstance(run.events[0], Started)
    assert run.all(Plan) == [Plan((("Look", True), ("Fix", False)))]
    call, result = run.all(ToolCall)[-1], run.all(ToolResult)[-1]
    assert "exit 3" in call.input
    assert result.id == call.id
    assert "Invalid API key" in result.output
    assert result.ok == (name == "gemini-cli")  # its stream has no exit codes
    assert run.all(Text) == [Text(LAST_WORDS)]
    assert (run.all(Usage)[-1].input_tokens, run.all(Usage)[-1].output_tokens) == (300, 60)
    assert (run.all(Usage)[-1].cost_usd is None) == (name in ("codex", "gemini-cli"))
    assert run.events[-1] == run.ending == Result(LAST_WORDS)


@pytest.mark.parametrize(
    ("case", "fault"),
    [
        *((fault.value, fault) for fault in Fault if fault != Fault.OVER_BUDGET),
        ("throttled", Fault.OUTAGE),
        ("unreachable", Fault.OUTAGE),
    ],
)
def test_a_failure_is_one_error_with_its_fault(name: str, case: str, fault: Fault) -> None:
    run = replay(name, *recording(name, case))

    assert run.error.fault is fault
    assert run.error.message
    assert run.all(Text) == []


def test_a_cli_that_dies_is_an_error_with_its_last_lines_but_no_guess_at_a_fault(name: str) -> None:
    lines = until("Invalid API key", recording(name, "work")[0])
    noise = [f"noise {n}" for n in range(100)]

    error = replay(name, [*lines, *noise, "\x1b[31mtool failed: not logged in\x1b[0m"], -9).error

    assert error.fault is Fault.OTHER
    assert "signal 9" in error.message
    assert error.message.endswith("noise 99\ntool failed: not logged in")
    assert "noise 50" not in error.message


def test_exit_code_0_without_a_final_event_is_no_result(name: str) -> None:
    assert replay(name, until("Invalid API key", recording(name, "work")[0]), 0).error.fault is Fault.OTHER


def test_codex_without_any_login_says_so_only_on_stderr() -> None:
    run = replay("codex", ["Error: Not logged in. Run `codex login` or set CODEX_API_KEY."], 1)

    assert run.error.fault is Fault.LOGIN


def test_claudes_task_tools_make_a_plan() -> None:
    assert [plan.steps for plan in replay("claudecode", *recording("claudecode", "tasks")).all(Plan)] == [
        (("Look", False),),
        (("Look", False), ("Fix", False)),
        (("Look", True), ("Fix", False)),
        (("Look", True),),
    ]


def test_one_401_is_not_a_lost_login_to_claude_which_may_refresh_its_token() -> None:
    lines = until('"attempt":2', recording("claudecode", "login")[0])

    assert "api_retry" in lines[-1]
    assert replay("claudecode", lines, None).all(Error) == []


def test_a_command_quoted_in_opencodes_log_is_not_a_fault() -> None:
    forged = 'x" message="stream error" small=false error.error="usage limit'
    line = f"timestamp=2027-01-02T18:33:02.602Z level=INFO message=evaluated pattern={json.dumps(forged)}"

    assert replay("opencode", [line], None).events == []


def test_an_id_of_the_wrong_shape_names_no_conversation(name: str) -> None:
    lines, code = recording(name, "work")
    conversation = replay(name, lines, code).conversation

    assert replay(name, [line.replace(conversation, "--help") for line in lines], code).all(Started) == []


def damaged(value: object) -> Iterator[object]:
    """The value with one part of it, at any depth, replaced or left out."""
    yield from (None, 1e999, "\ud83d", [[]], {})
    if isinstance(value, dict):
        for key, inner in value.items():
            yield {other: kept for other, kept in value.items() if other != key}
            yield from ({**value, key: changed} for changed in damaged(inner))
    elif isinstance(value, list) and value:
        yield from ([changed] for changed in damaged(value[0]))


def strings(value: object) -> Iterator[str]:
    if isinstance(value, tuple):
        yield from (string for inner in value for string in strings(inner))
    elif isinstance(value, str):
        yield value


@pytest.mark.parametrize("case", ["work", "login"])
def test_no_output_makes_a_reader_raise_or_give_text_that_cannot_be_stored(name: str, case: str) -> None:
    records = [json.loads(line) for line in recording(name, case)[0] if line.startswith('{"')]
    junk = ["", "{", '{"a":' * 100_000, "timestamp=", "\0" * 1_000_000]
    for line in [*junk, *(json.dumps(changed) for record in records for changed in damaged(record))]:
        run = replay(name, [line], 1)

        assert isinstance(run.ending, Result | Error)
        assert not any("\ud83d" in string for event in run.events for string in strings(astuple(event)))


@pytest.mark.parametrize(
    "kind", ["cloud_credential_error", "oauth_org_not_allowed", "account_on_hold", "verification_required"]
)
def test_claude_codes_other_troubles_with_an_account_are_no_fault_of_the_work(kind: str) -> None:
    """The kinds are those of SDKAssistantMessageError in its SDK."""
    records = [{"type": "assistant", "error": kind}, {"type": "result", "is_error": True, "result": "No."}]
    (error,) = replay("claudecode", [json.dumps(record) for record in records], 1).all(Error)
    assert error.fault is Fault.LOGIN
