"""Writes several files, all or none. In: the `writes` of `changes`, as JSON. Out: nothing, or the cause."""

import base64
import json
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from delivery.core.errors import DeliveryError
from delivery.toolbox.code import files


def write(root: Path, writes: Sequence[Mapping[str, str]]) -> None:
    with ExitStack() as drafts:
        steps = []
        for each in writes:
            path = files.inside(root, each["name"])
            old = path.read_bytes()
            if files.digest(old) != each["digest"]:
                raise DeliveryError(f"{each['name']} has changed meanwhile.")
            if not path.stat().st_mode & 0o200:
                raise DeliveryError(f"{each['name']} is read-only.")
            # The way back is made first too, so that a full disk can't block it.
            steps.append(
                (path, *(_draft(path, it, drafts) for it in (base64.b64decode(each["content"]), old)))
            )
        with ExitStack() as undo:
            for path, new, way_back in steps:
                new.replace(path)
                undo.callback(way_back.replace, path)
            undo.pop_all()


def _draft(path: Path, content: bytes, drafts: ExitStack) -> Path:
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".delivery-")
    drafts.callback(Path(name).unlink, missing_ok=True)
    with os.fdopen(descriptor, "wb") as file:
        file.write(content)
    shutil.copymode(path, name)
    return Path(name)


if __name__ == "__main__":
    asked = json.load(sys.stdin)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    try:
        write(Path.cwd(), asked)
    except (DeliveryError, OSError) as error:
        sys.exit(f"{str(error).rstrip('.')}. Nothing was changed.")
