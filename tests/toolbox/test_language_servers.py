"""The code tools, through `delivery mcp --role`, in the real sandbox and with real language servers."""

import psutil
import pytest
from lsprotocol import types as lsp

from delivery.core.errors import DeliveryError
from delivery.toolbox.code import renaming
from tests.support.toolbox.host import as_role, with_programs

pytestmark = pytest.mark.slow


def servers(word):
    return {
        each.pid for each in psutil.Process().children(recursive=True) if word in " ".join(each.cmdline())
    }


def test_python(user):
    with_programs(user)
    user.commit(
        {"shop.py": "class Cart:\n    def add(self):\n        pass\n\n\ndef total(x):\n    return x\n"}
    )
    user.write({"other.py": "total = 1\n", "go.go": "package main\n"})
    use = user.repo / "üse.py"
    use.write_bytes(
        '\ufeffimport os\r\nfrom shop import total\r\nprint("😀😀", total(total(1)), os.sep)\r\n'.encode()
    )
    at = {"path": "üse.py", "line": 3, "symbol": "total"}
    with as_role(user, "backend-agent") as host:
        assert "column: 13, 19" in host.refused("claw_code_definition", **at)
        at["column"] = 19
        assert host.lines("claw_code_definition", **at) == ["shop.py:6:5: def total(x):"]
        first = servers("pyright")
        places = {line.split(": ")[0] for line in host.lines("claw_code_references", **at)}
        assert places == {"shop.py:6:5", "üse.py:2:18", "üse.py:3:13", "üse.py:3:19"}
        symbols = ["shop.py:1:7: class Cart", "shop.py:2:9: method Cart.add", "shop.py:6:5: function total"]
        assert host.lines("claw_code_symbols", path="shop.py") == symbols
        assert "shop.py:1:7: class Cart" in host.lines("claw_code_symbols", query="Cart")
        assert host.call("claw_code_diagnostics", path="üse.py") == "Problems: 0."

        user.write({"new.py": "import shop\nshop.total(nothing)\n"})
        [problem] = host.lines("claw_code_diagnostics", path="new.py")
        assert problem.startswith('new.py:2:12: error: "nothing" is not defined')

        before = use.read_bytes()
        assert "+def summe(x):" in host.call("claw_code_rename", **at, new_name="summe")
        use.chmod(0o444)
        assert "Nothing was changed" in host.refused("claw_code_rename", **at, new_name="summe", apply=True)
        assert (user.git("diff"), use.read_bytes()) == ("", before)
        use.chmod(0o755)
        assert "still in other.py" in host.call("claw_code_rename", **at, new_name="summe", apply=True)
        assert (use.read_bytes(), use.stat().st_mode & 0o777) == (before.replace(b"total", b"summe"), 0o755)
        assert "shop.summe(" in (user.repo / "new.py").read_text()
        assert host.call("claw_code_diagnostics", path="üse.py") == "Problems: 0."
        assert servers("pyright") == first != set()

        assert "can't rename sep" in host.refused("claw_code_rename", **at | {"symbol": "sep"}, new_name="x")
        assert "go install" in host.refused("claw_code_diagnostics", path="go.go")
        assert "outside" in host.refused("claw_code_symbols", path="../home/.gitconfig")
    assert servers("pyright") == set()


def test_typescript(user):
    with_programs(user)
    user.commit(
        {
            "shop.ts": "export function total(x: number) {\n  return x;\n}\n",
            "use.ts": 'import { total } from "./shop";\nexport const all = ["😀", total(1), { total }];\n',
            "page.tsx": 'import { total } from "./shop";\ntotal("one");\n',
        }
    )
    at = {"path": "use.ts", "line": 2, "symbol": "total", "column": 26}
    with as_role(user, "backend-agent") as host:
        assert host.lines("claw_code_definition", **at) == [
            "shop.ts:1:17: export function total(x: number) {"
        ]
        assert len(host.lines("claw_code_references", **at)) == 6
        assert host.lines("claw_code_symbols", path="shop.ts") == ["shop.ts:1:17: function total"]
        [problem] = host.lines("claw_code_diagnostics", path="page.tsx")
        assert problem.startswith("page.tsx:2:7: error: Argument of type 'string'")
        user.write({"shop.ts": "// moved down\nexport function total(x: unknown) {\n  return x;\n}\n"})
        assert host.call("claw_code_diagnostics", path="page.tsx") == "Problems: 0."
        host.call("claw_code_rename", **at, new_name="sum", apply=True)
    assert (user.repo / "use.ts").read_text() == (
        'import { sum } from "./shop";\nexport const all = ["😀", sum(1), { total: sum }];\n'
    )
    assert (user.repo / "page.tsx").read_text() == 'import { sum } from "./shop";\nsum("one");\n'
    assert "function sum(" in (user.repo / "shop.ts").read_text()


def test_a_rename_that_strays_from_the_name_or_the_project_is_refused(tmp_path):
    for name in ("a.py", "made.py"):
        (tmp_path / name).write_text("old = bold\n")

    def edits(name, start):
        edit = lsp.TextEdit(lsp.Range(lsp.Position(0, start), lsp.Position(0, start + 3)), "new")
        answer = lsp.WorkspaceEdit({(tmp_path / name).as_uri(): [edit]})
        return list(renaming.edits(tmp_path, answer, "old", {"a.py"}).values())

    assert edits("a.py", 0) == [[(0, 3, "new")]]
    for name, start, said in (
        ("a.py", 7, "does not fit"),
        ("made.py", 0, "ignores"),
        ("../a.py", 0, "outside"),
    ):
        with pytest.raises(DeliveryError, match=said):
            edits(name, start)
