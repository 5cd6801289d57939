"""How many tests a run of the check says that it ran."""

import re

_TOTALS = re.compile(
    r"^Ran (\d+) tests? in "  # unittest
    r"|^\s*Tests:? .*?(?:\b(\d+) total|\((\d+)\))\s*$"  # jest, vitest
    r"|^running (\d+) tests?$|^(?:#|\u2139) tests (\d+)$"  # cargo, node --test
    r"|^(\d+) (?:examples?|runs?|tests?), |^(?:OK \(|Tests: )(\d+)(?: tests?|,)"  # rspec, minitest, phpunit
    r"|^\s+(\d+) (?:passing|failing)\b"  # mocha
)
_PYTEST = re.compile(r"^=* ?((?:\d+ \w+,? )+|no tests ran )in [\d.]+s")


def tests_in(line: str) -> int | None:
    """None for a line that gives no total. A skipped test, where the total tells it apart, did not run."""
    if found := _PYTEST.match(line):
        return sum(map(int, re.findall(r"(\d+) (?:passed|failed)", found[1])))
    found = _TOTALS.match(line)
    return int(found[found.lastindex]) if found and found.lastindex else None
