"""The demo's check. It runs in the worktree."""

import runpy
import sys

CASES = {"Hello World": "hello-world", "Rock & Roll": "rock-n-roll"}

if __name__ == "__main__":
    slugify = runpy.run_path("slug.py")["slugify"]
    wrong = {title: wanted for title, wanted in CASES.items() if slugify(title) != wanted}
    for title, wanted in wrong.items():
        print(f"FAILED: slugify({title!r}) gave {slugify(title)!r}, expected {wanted!r}")
    print(f"{len(CASES) - len(wrong)} of {len(CASES)} cases are right")
    sys.exit(bool(wrong))
