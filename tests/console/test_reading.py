"""The pages of a log, the lines of a diff, and the tables that name operations."""

import re
import subprocess
from pathlib import Path

from delivery.console import calls
from delivery.operations import changes, log_pages, patches


def test_pages_of_a_log_join_up_from_its_end(tmp_path):
    log, text = (
        tmp_path / "log",
        "".join(f"line {n} é\n" for n in range(500)) + "x" * 700 + "\n> last\n    out\n",
    )
    log.write_text(text)
    pages = [log_pages.read(log, size=300)]
    while pages[0].start:
        pages.insert(0, log_pages.read(log, before=pages[0].start, size=300))
    assert "".join(page.text for page in pages) == text
    assert max(page.end - page.start for page in pages) <= 300
    assert log_pages.last_line(log) == "> last"

    log.write_text(text + "more\n")
    assert log_pages.read(log, after=pages[-1].end).text == "more\n"


def test_a_diff_keeps_odd_names_and_lines(tmp_path, monkeypatch):
    def git(*args):
        return subprocess.check_output(["git", *args], cwd=tmp_path, env={"HOME": str(tmp_path)}).decode()

    def tree(files):
        for old in tmp_path.glob("[!.]*"):
            old.unlink()
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        git("add", "--all")
        return git("write-tree").strip()

    git("init", "--quiet")
    before = tree({"gone": b"bye\n", "old name": b"same\n" * 9, "z": b"-- a\r\nb\x0cc\n\n"})
    odd = {
        'é "q"': b"diff --git a/x b/x",
        "new name": b"same\n" * 9,
        "z": b"++ a\r\nb\x0cc\n\n",
        "empty": b"",
    }
    after = tree({**odd, "a b c": b"\0\1", "long": b"1\n" * 3100})
    patch = git("diff-tree", "-r", "-M", "-p", "--binary", before, after)
    monkeypatch.setattr(changes, "diff", lambda *_: patch)

    files = {file.path: file for file in patches.files(tmp_path, "t")}
    assert {name: (file.change, file.added, file.removed) for name, file in files.items()} == {
        "gone": ("deleted", 0, 1),
        "new name": ("renamed", 0, 0),
        "z": ("modified", 1, 1),
        'é "q"': ("added", 1, 0),
        "empty": ("added", 0, 0),
        "a b c": ("added", 0, 0),
        "long": ("added", 3100, 0),
    }
    assert files["z"].lines[1:] == [
        ("-", 1, None, "-- a"),
        ("+", None, 1, "++ a"),
        (" ", 2, 2, "b\x0cc"),
        (" ", 3, 3, ""),
    ]
    assert (files["new name"].was, files["a b c"].binary, files["long"].left_out) == ("old name", True, 101)


def test_the_server_offers_exactly_the_operations_that_the_page_uses():
    static = Path(calls.__file__).with_name("static")
    scripts = "".join(path.read_text() for path in static.rglob("*.js") if path.parent.name != "vendor")
    offered = calls.BRIEF | calls.DETACHED
    assert set(re.findall(r'"([a-z_]+\.[a-z_]+)"', scripts)) - {"icon.svg"} == offered
    assert set(re.findall(r'useFeed\("(\w+)"', scripts)) == calls.FEEDS.keys()
    for name in (*offered, *calls.FEEDS.values()):
        calls._find(name)
    assert not re.search("innerHTML|dangerouslySetInnerHTML|import\\(", scripts)


def test_the_advice_that_the_page_rewords_is_still_given():
    folder = Path(calls.__file__).parent
    source = "".join(path.read_text() for path in folder.parent.rglob("*.py"))
    phrases = re.findall(r'(?m)^  "(.+)": ', (folder / "static/lib/wording.js").read_text())
    assert phrases
    assert [phrase for phrase in phrases if phrase not in source] == []
