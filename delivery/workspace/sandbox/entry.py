"""The first program inside bubblewrap: adds what bubblewrap can't, then becomes the command.

Run as `python -I -S entry.py terminal|plain COMMAND...`. Every import here delays every sandbox.
"""

import ctypes
import os
import sys

_CREATE_RULESET, _RESTRICT_SELF = 444, 446  # Landlock's calls have the same numbers on every architecture
_SCOPE_ABSTRACT_SOCKETS = 1
_SIGPIPE, _SIGXFSZ = 13, 25
_LIFELINE = 8  # see bubblewrap.py


def _scope_abstract_sockets(libc: ctypes.CDLL) -> None:
    """They belong to the shared network. Before Linux 6.12 the first call fails, and they stay open."""
    rules = (ctypes.c_uint64 * 3)(0, 0, _SCOPE_ABSTRACT_SOCKETS)
    ruleset = libc.syscall(_CREATE_RULESET, rules, ctypes.c_size_t(ctypes.sizeof(rules)), 0)
    if ruleset >= 0 and libc.syscall(_RESTRICT_SELF, ruleset, 0) != 0:
        sys.exit(f"sandbox: Landlock refused its rules: {os.strerror(ctypes.get_errno())}")


def _leave_if_orphaned() -> None:
    """By now bubblewrap's own tie to its parent holds. This covers the moment before it did."""
    os.set_blocking(_LIFELINE, False)
    try:
        while os.read(_LIFELINE, 4096):
            pass
    except BlockingIOError:
        os.close(_LIFELINE)
    else:
        sys.exit(1)


def _take_terminal() -> None:
    """Standard input is a terminal made for this sandbox, and is nobody's controlling terminal yet."""
    os.setsid()
    os.close(os.open("/proc/self/fd/0", os.O_RDWR))


def _given_environment() -> dict[bytes, bytes]:
    """Not os.environ, to which Python adds LC_CTYPE."""
    with open("/proc/self/environ", "rb") as file:  # noqa: PTH123
        pairs = [entry.partition(b"=") for entry in file.read().split(b"\0")]
    pairs = [pair[2].partition(b"=") if pair[0].startswith(b"DELIVERY_WRAPPED_") else pair for pair in pairs]
    return {name: value for name, _, value in pairs if name}


def main(mode: str, argv: list[str]) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    _scope_abstract_sockets(libc)
    _leave_if_orphaned()
    if mode == "terminal":
        _take_terminal()
    for number in (_SIGPIPE, _SIGXFSZ):  # Python ignores these, and the command would inherit that
        libc.signal(number, None)
    try:
        os.execvpe(argv[0], argv, _given_environment())
    except OSError as error:
        print(f"sandbox: {argv[0]}: {error.strerror}", file=sys.stderr)
        sys.exit(127 if isinstance(error, FileNotFoundError) else 126)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
