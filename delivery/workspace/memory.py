"""Keeping a process that lives for days as small as what it holds."""

import ctypes

_LIBC = ctypes.CDLL(None)
_M_ARENA_MAX = -8


def give_back() -> None:
    """glibc keeps what was freed, in a heap for each thread, so it grows with every burst of work."""
    if hasattr(_LIBC, "malloc_trim"):
        _LIBC.mallopt(_M_ARENA_MAX, 1)  # for the threads to come
        _LIBC.malloc_trim(0)
