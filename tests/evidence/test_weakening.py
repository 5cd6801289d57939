import os
import subprocess

import pytest

from delivery.evidence.weakening import weakened

ONE = "def test_one():\n    cart = make()\n    assert cart.total == 1\n    assert cart.open\n\n\n"
TWO = "def test_two():\n    assert double(1) == 2\n\n\n"
NEW = "def test_new():\n    assert half(8) == 4\n\n\n"
PY = "tests/test_cart.py"
FILES = {
    PY: ONE + TWO,
    "cart.py": "def total(prices):\n    assert prices\n    return sum(prices)\n",
    "a b.test.js": 'describe("c", () => {\n  it("adds up", () => {\n    expect(sum()).toBe(3);\n  });\n});\n',
    "cart_test.go": 'func TestTotal(t *testing.T) {\n\tif bad() {\n\t\tt.Fatal("no")\n\t}\n}\n',
    "src/lib.rs": "fn a() {\n    assert!(b);\n}\n"
    + "\n" * 9
    + "mod tests {\n    #[test]\n    fn adds() {}\n}\n",
    "CartTest.java": "class CartTest {\n  @Test\n  void adds() { assertEquals(3, sum()); }\n}\n",
    "spec/cart_spec.rb": 'it "adds" do\n  expect(sum).to eq(3)\nend\n',
    "tests/test_os.py": '@pytest.mark.skipif(WINDOWS, reason="no fork")\ndef test_os():\n    assert os\n',
    "tests/conftest.py": "import pytest\n",
    ".github/workflows/ci.yml": "run: make test\n",
    "scripts/verify.sh": "pytest\n",
    "jest.config.js": "module.exports = {};\n",
    "tsconfig.json": '{\n  "strict": true,\n  "target": "es2020"\n}\n',
    "Makefile": "build:\n\tcc a.c\n\ntest:\n" + "\techo\n" * 5 + "\tpytest\n",
    "pyproject.toml": (
        '[project]\ndependencies = [\n  "httpx",\n]\n\n[tool.ruff.lint]\nselect = [\n'
        + "".join(f'  "{rule}",\n' for rule in "ABCDEF")
        + ']\n\n[tool.pytest.ini_options]\ntimeout = 5\n\n[dependency-groups]\ndev = ["pytest"]\n'
    ),
    "package.json": (
        '{\n  "scripts": {\n    "start": "node .",\n    "gate": "tsc",\n    "test": "jest"\n  },\n'
        '  "devDependencies": {\n' + "".join(f'    "{n}": "1",\n' for n in "abcd") + '    "jest": "^29",\n'
        '    "lint-staged": "^15"\n  }\n}\n'
    ),
}
CHECK = "bash ./scripts/verify.sh && mypy cart.py && npm run gate"


@pytest.fixture(scope="module")
def signs(tmp_path_factory):
    """The signs in real git's diff from FILES to FILES with some replaced, or deleted by None."""
    root = tmp_path_factory.mktemp("repo")
    env = {"PATH": os.environ["PATH"], "HOME": str(root), "GIT_CONFIG_NOSYSTEM": "1"}

    def git(*args):
        return subprocess.run(
            ["git", *args], cwd=root, env=env, check=True, capture_output=True, text=True
        ).stdout

    def write(files):
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).unlink() if text is None else (root / name).write_text(text)
        git("add", "-A")

    def signs(files):
        write(files)
        diff = git("diff", "-M", "--cached", base)
        write({name: FILES.get(name) for name in files})
        assert diff
        return weakened(diff, check_command=CHECK)

    git("init", "-q")
    write(FILES)
    base = git("write-tree").strip()
    return signs


def edit(path, old, new):
    assert old in FILES[path]
    return {path: FILES[path].replace(old, new, 1)}


SKIPPED = "Marked a test as skipped or expected to fail in {}."
SETTINGS = "Changed test or lint settings in {}."
WEAKER = {
    "file deleted": ({PY: None}, "Deleted 2 tests from {}."),
    "test deleted": ({PY: ONE}, "Deleted 1 test from {}."),
    "deleted behind a new one": ({PY: ONE, "tests/test_new.py": NEW}, "Deleted 1 test from {}."),
    "commented out": ({PY: ONE + "# " + TWO.replace("\n ", "\n# ")}, "Deleted 1 test from {}."),
    "test renamed away": (edit(PY, "test_two", "old_two"), "Deleted 1 test from {}."),
    "file renamed away": (
        {PY: None, "old.txt": ONE + TWO},
        "Renamed {} to old.txt, where it no longer runs.",
    ),
    "assertion removed": (edit(PY, "    assert cart.open\n", ""), "Removed 1 assertion from {}."),
    "assertion emptied": (edit(PY, "cart.open", "True"), "Removed 1 assertion from {}."),
    "go assertion": (edit("cart_test.go", "t.Fatal", "t.Log"), "Removed 1 assertion from {}."),
    "xfail": (edit(PY, "def test_two", "@pytest.mark.xfail\ndef test_two"), SKIPPED),
    "skip after a new test": (edit(PY, "def test_two", NEW + "@pytest.mark.skip\ndef test_two"), SKIPPED),
    "skip in the body": (edit(PY, "    cart =", '    pytest.skip("later")\n    cart ='), SKIPPED),
    "skip widened": (edit("tests/test_os.py", "WINDOWS", "True"), SKIPPED),
    "js skip": (edit("a b.test.js", 'it("adds up', 'it.skip("adds up (flaky)'), SKIPPED),
    "js only": (edit("a b.test.js", "it(", "it.only("), "Marked a test as the only one to run in {}."),
    "go skip": (edit("cart_test.go", "\tif", "\tt.Skip()\n\tif"), SKIPPED),
    "rust ignore": (edit("src/lib.rs", "#[test]", "#[test]\n    #[ignore]"), SKIPPED),
    "junit disabled": (edit("CartTest.java", "@Test", "@Disabled\n  @Test"), SKIPPED),
    "rspec xit": (edit("spec/cart_spec.rb", "it ", "xit "), SKIPPED),
    "workflow": (edit(".github/workflows/ci.yml", "test", "build"), "Changed the CI configuration in {}."),
    "script": ({"scripts/verify.sh": "true\n"}, "Changed {}, which the check runs."),
    "new runner file": ({"pytest.ini": "[pytest]\n"}, "Added test or lint settings in {}."),
    "runner file": (edit("jest.config.js", "{}", "{ roots: [] }"), SETTINGS),
    "conftest": ({"tests/conftest.py": 'collect_ignore = ["test_cart.py"]\n'}, SETTINGS),
    "pytest section": (edit("pyproject.toml", "= 5", "= 500"), SETTINGS),
    "rule far from its section": (edit("pyproject.toml", '  "E",\n', ""), SETTINGS),
    "test script": (edit("package.json", '"jest"\n', '"jest || true"\n'), SETTINGS),
    "named script": (edit("package.json", '"tsc"', '"true"'), SETTINGS),
    "make target": (edit("Makefile", "\tpytest", "\t-pytest"), SETTINGS),
    "strictness": (edit("tsconfig.json", "true", "false"), SETTINGS),
}
ORDINARY = {
    "source edited": edit("cart.py", "    assert prices\n", ""),
    "rust source edited": edit("src/lib.rs", "    assert!(b);\n", ""),
    "test added": {PY: ONE + TWO + NEW},
    "new test for one platform": {PY: ONE + TWO + "@pytest.mark.skipif(WINDOWS)\n" + NEW},
    "test renamed": edit(PY, "test_two", "test_doubles"),
    "test moved": {PY: ONE, "tests/test_double.py": TWO},
    "test moved and renamed": {PY: ONE, "tests/test_double.py": TWO.replace("two", "doubles")},
    "skipped test moved": {"tests/test_os.py": None, PY: ONE + TWO + FILES["tests/test_os.py"]},
    "skip reworded": edit("tests/test_os.py", "no fork", "needs a fork"),
    "file renamed": {PY: None, "tests/unit/test_basket.py": ONE + TWO},
    "expectation corrected": edit(PY, "== 1", "== 2"),
    "fixture added": {"tests/conftest.py": "import pytest\n@pytest.fixture\ndef cart(): ...\n"},
    "dependency added": edit("pyproject.toml", '"httpx",', '"httpx",\n  "rich",'),
    "test dependency added": edit("pyproject.toml", '["pytest"]', '["pytest", "mypy"]'),
    "packages upgraded": edit(
        "package.json", '^29",\n    "lint-staged": "^15', '^30",\n    "lint-staged": "^16'
    ),
    "script added": edit("package.json", '"jest"\n', '"jest",\n    "test:watch": "jest --watch"\n'),
    "other script": edit("package.json", "node .", "node app"),
    "other target": edit("Makefile", "cc a.c", "cc a.c b.c"),
    "target added": {"Makefile": FILES["Makefile"] + "\ndocs:\n\tmkdocs\n"},
    "compiler target": edit("tsconfig.json", "2020", "2022"),
    "docs about skipping": {"tests/README.md": "@pytest.mark.skip\n"},
}


@pytest.mark.parametrize("name", WEAKER)
def test_each_way_of_asking_less_gives_one_sentence(signs, name):
    files, sentence = WEAKER[name]
    assert signs(files) == (sentence.format(next(iter(files))),)


@pytest.mark.parametrize("name", ORDINARY)
def test_an_ordinary_fix_gives_none(signs, name):
    assert signs(ORDINARY[name]) == ()


def test_no_diff_gives_none():
    assert weakened("") == ()
