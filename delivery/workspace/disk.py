"""Telling a full disk from a real failure. The first passes, and says nothing about a task."""

import errno
import os
import re
from pathlib import Path

_LEAST_BYTES = 1 << 20  # a program that failed has often given a little back
_SAYS_FULL = re.compile("No space left on device|Disk quota exceeded|Out of diskspace")


def is_full(folder: Path) -> bool:
    try:
        room = os.statvfs(folder)
    except OSError:
        return False
    free = room.f_bavail if os.getuid() else room.f_bfree
    # Some network and user-space file systems give no size at all.
    return bool(room.f_blocks) and free * room.f_frsize < _LEAST_BYTES


def require_room(*folders: Path, complaint: str = "") -> None:
    """`complaint` is that of a program that failed there. Git does not always name the cause.

    It is an OSError, so that no one who expects git to fail at times takes it for such a failure.
    """
    for folder in folders:
        if is_full(folder) or _SAYS_FULL.search(complaint):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))


def is_cause_of(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
