"""Search and rewrite by syntax, on real files."""

import base64
import subprocess
from pathlib import Path

import pytest

from delivery.core.errors import DeliveryError
from delivery.toolbox.code import writer
from delivery.toolbox.code.structure import LANGUAGES, Search


def rewrite(root, pattern, replacement, language="python", path="."):
    done = Search(root, root, pattern, language, path).rewritten(replacement)
    writer.write(root, done["writes"])
    return done


@pytest.mark.parametrize(
    ("name", "before", "pattern", "replacement", "after"),
    [
        (
            "a.py",
            'x = "é😀"; f(1, [2], k=3)  # f(0)\n',
            "f($A, $$$R)",
            "g($$$R, to=$A)",
            'x = "é😀"; g([2], k=3, to=1)  # f(0)\n',
        ),
        ("a.py", "f()\nf(1,)\n", "f($$$R)", "g($$$R, z=0)", "g(z=0)\ng(1, z=0)\n"),
        ("a.py", "f(f(1) + f(2))\n", "f($A)", "g($A)", "g(g(1) + g(2))\n"),
        ("a.py", 'f("$B \\1", 2)\n', "f($A, $B)", "g($B, $A)", 'g(2, "$B \\1")\n'),
        ("a.ts", "var a = 1;\n", "var $A = $B", "let $A = $B", "let a = 1;\n"),
        (
            "a.py",
            'def m():\r\n    if x:\r\n        a()\r\n        b("""\r\n        kept""")\r\n',
            "if $C:\n    $$$B",
            "with lock:\n    if $C:\n        $$$B",
            "def m():\r\n    with lock:\r\n        if x:\r\n"
            '            a()\r\n            b("""\r\n        kept""")\r\n',
        ),
    ],
)
def test_captures_are_put_in_place(tmp_path, name, before, pattern, replacement, after):
    (tmp_path / name).write_bytes(before.encode())
    rewrite(tmp_path, pattern, replacement, name[2:])
    assert (tmp_path / name).read_bytes().decode() == after


def test_only_the_projects_text_files_change_and_each_keeps_its_encoding(tmp_path):
    root = tmp_path / "project"
    (root / "made").mkdir(parents=True)
    subprocess.run(["git", "init", "--quiet", root], check=True)
    (root / ".gitignore").write_text("made/\n")
    kinds = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
    for kind in kinds:
        (root / f"{kind}.py").write_bytes('f("€")\r\nf(2)\n'.encode(kind))
    untouched = {root / "made/a.py": b"f(1)", root / "blob.py": b"f(1)\n\0", tmp_path / "away.py": b"f(1)"}
    for path, content in untouched.items():
        path.write_bytes(content)
    (root / "link.py").symlink_to(tmp_path / "away.py")
    assert "blob.py is binary" in " ".join(rewrite(root, "f($A)", "g($A)")["notes"])
    for kind in kinds:
        assert (root / f"{kind}.py").read_bytes() == 'g("€")\r\ng(2)\n'.encode(kind)
    assert {path: path.read_bytes() for path in untouched} == untouched
    for path in ("link.py", "..", str(tmp_path), ".git"):
        with pytest.raises(DeliveryError, match="outside"):
            rewrite(root, "f($A)", "g($A)", path=path)


@pytest.mark.parametrize(
    ("pattern", "replacement", "language", "said"),
    [
        ("f($A)", "g($A)", "cobol", "no language 'cobol'. Choose from bash"),
        ("a b c", "g()", "python", r"not one piece of python: Multiple AST nodes are detected\. Write"),
        ("f($A)", "g($B)", "python", r"has \$B, which the pattern does not capture"),
        ("f($A)", "g($A,,", "python", "would no longer parse"),
        ("f($A)", "g($A, '中')", "python", "b.py is not UTF-8"),
    ],
)
def test_a_bad_request_changes_nothing(tmp_path, pattern, replacement, language, said):
    (tmp_path / "a.py").write_bytes(b"f(1)\n")
    (tmp_path / "b.py").write_bytes(b"f(1)  # \xe9\n")
    with pytest.raises(DeliveryError, match=said):
        rewrite(tmp_path, pattern, replacement, language)
    assert (tmp_path / "a.py").read_bytes() == b"f(1)\n"


def test_results_are_bounded_and_every_listed_language_exists(tmp_path):
    (tmp_path / "a.py").write_text("f(1)\n" * 1000)
    search = Search(tmp_path, tmp_path, "f($A)", "python", ".")
    assert (len(search.matches()["lines"]), search.matches()["count"]) == (100, 1000)
    done = search.rewritten("g($A)")
    assert len(done["diff"]) < 13_000
    assert base64.b64decode(done["writes"][0]["content"]) == b"g(1)\n" * 1000
    for language in LANGUAGES:
        Search(tmp_path, tmp_path, "1", language, "a.py").matches()


def test_files_are_written_all_or_none(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / f"{name}.py").write_text("f(1)\n")
    writes = Search(tmp_path, tmp_path, "f($A)", "python", ".").rewritten("g($A)")["writes"]
    replace = Path.replace

    def failing(draft, target):
        if target.name == "b.py":
            raise OSError("busy")
        return replace(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", failing)
        with pytest.raises(OSError, match="busy"):
            writer.write(tmp_path, writes)
    (tmp_path / "b.py").write_text("f(2)\n")
    with pytest.raises(DeliveryError, match="changed meanwhile"):
        writer.write(tmp_path, writes)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "a.py": "f(1)\n",
        "b.py": "f(2)\n",
    }
