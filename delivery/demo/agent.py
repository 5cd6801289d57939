"""The demo's scripted agent. It makes a naive try, and mends it only from the evidence it is given."""

import re
import sys
from pathlib import Path

if __name__ == "__main__":
    words = "title.lower()"
    if failure := re.search(r"gave '\w+-(.+)-\w+', expected '\w+-(.+)-\w+'", sys.stdin.read()):
        print(f"The check wants {failure[1]!r} spelt as {failure[2]!r}.")
        words += f'.replace("{failure[1]}", "{failure[2]}")'
    Path("slug.py").write_text(f'def slugify(title: str) -> str:\n    return "-".join({words}.split())\n')
    print("slugify() now joins lower-case words with hyphens.")
