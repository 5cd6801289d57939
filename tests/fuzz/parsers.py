"""Each parser that we wrote, with a valid input and the words that mean something to it.

A parser may raise DeliveryError and nothing else. Where more can be said of every result, it is asserted here.
"""

import io
import json
import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from delivery.agents import encoding, faults, registry
from delivery.agents.events import Error, Result
from delivery.core import names
from delivery.core.errors import DeliveryError
from delivery.core.pulls import Verdict
from delivery.evidence import counts, masking, proposal, terminal
from delivery.evidence.digest import digest
from delivery.evidence.reviews import opinion_in
from delivery.evidence.weakening import weakened
from delivery.forges import remote
from delivery.forges.gitlab.hunks import hunk_at
from delivery.hosts.document import Document
from delivery.operations import orders
from delivery.runtime import settings_sources
from delivery.runtime.agent_turn import Said
from delivery.runtime.direct.pieces import Pieces
from delivery.runtime.notices.session_keys import chat_of
from delivery.team import config

SECRET = "hunter two 0123456789"
_ANYWHERE = (*" \n\t\r\"'\\#=:,./-_@a1[]{}()\0\x1b\ufeff\u2028\u00e9\u00b2", "9" * 5000)
_RECORDINGS = Path(__file__).parents[1] / "agents/recordings"


class Parser(NamedTuple):
    parse: Callable[[str], object]
    sample: str
    more: tuple[str, ...] = ()

    @property
    def parts(self):
        return re.findall(r'(?s)"\w*"|\w+|.', self.sample)

    @property
    def words(self):
        return list(dict.fromkeys([*_ANYWHERE, *self.more, *re.findall(r"[^\W\d]{2,}", self.sample)[:40]]))

    def bear(self, text):
        with suppress(DeliveryError):
            self.parse(text)


@cache
def _home():
    return tempfile.TemporaryDirectory()


def _saved(name, text):
    path = Path(_home().name, ".openclaw", name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def _settings(text):
    _saved("delivery.conf", text)
    return settings_sources.load(None, {"HOME": _home().name})


def _plan(text):
    return orders.read_plan(_saved("plan.toml", text), orders.NewTask())


def _team(text):
    _saved("team.toml", text)
    return config.load(None, {"HOME": _home().name})


def _edit(name, text):
    path, keys = _saved(name, text), ("servers", "delivery")
    document = Document(path)
    other = repr(document.get(("servers", "other")))
    document.set(keys, {"command": "a b", "args": ["mcp"]})
    document.save()
    document = Document(path)
    assert document.get((*keys, "args")) == ["mcp"]
    document.delete(keys)
    document.save()
    assert (Document(path).get(keys), repr(Document(path).get(("servers", "other")))) == (None, other)


def _remote(text):
    assert "hunter22" not in remote.parse(f"https://me:hunter22@example.org/{text}").origin
    return remote.parse(text).origin


def _verdict(text):
    opinion = opinion_in(text, "r", "c")
    assert opinion.verdict != Verdict.APPROVED or "approve" in text.lower()
    assert opinion.verdict != Verdict.CHANGES_REQUESTED or opinion.findings
    "".join([opinion.summary, *(each.body + each.path for each in opinion.findings)]).encode()


def _stream(driver, text):
    reader = registry.load(driver, None).reader()
    events = [*(event for line in text.split("\n") for event in reader.read(line)), *reader.finish(1)]
    assert any(isinstance(event, Result | Error) for event in events)
    json.dumps([encoding.encode(event) for event in events], ensure_ascii=False).encode()


def _digest(text):
    found = digest(io.BytesIO(text.encode()), budget=300, secrets=[SECRET])
    assert len(found.text.encode()) <= 300
    assert SECRET not in found.text


def _mask(text):
    masked = masking.mask(text, [SECRET])
    assert SECRET not in masked
    assert masked.count("\n") == text.count("\n")
    masking.secret_values({"A_TOKEN": text})


def _pieces(text):
    pieces = Pieces([SECRET])
    # However long it is, it arrives in five seconds: there are so many looks a second, at all of it.
    shown = [pieces.add(text[at : at + 7], now=5 * at / len(text)) for at in range(0, len(text), 7)]
    assert SECRET not in "".join(shown)


def _words(text):
    assert "\x1b" not in terminal.plain(text)
    names.require_safe(names.suggest(text, "abcd"))
    said = Said(result=text)
    return said.question, names.title(text), faults.diagnose(text), counts.tests_in(text[:300])


def _description(text):
    body = proposal.description(written="", summary=text, request=text, template=text)
    assert "![" not in body
    return proposal.with_our_part(text, "ours")


_DIFF = """diff --git a/tests/test_a.py b/tests/test_a.py
rename from a
@@ -1,3 +1,3 @@ class A:
-def test_one():
-    assert f(1) == 2
+@pytest.mark.skip(reason="x")
+it.skip("works", () => expect(a).toBe(1))
 # kept
diff --git a/package.json b/package.json
deleted file mode 100644
@@ -1 +1 @@
-"test": "jest || true"
"""
_LOG = f"""2027-01-04T10:00:00.0000000Z ##[group]Run make test
##[endgroup]
\x1b[31mFAILED\x1b[0m tests/test_a.py::test_b[x] - AssertionError: {SECRET}
  File "/src/a.py", line 3, in f
--- FAIL: TestA (0.01s)
not ok 1 - works
error[E0308]: mismatched types
  --> src/lib.rs:5:2
    at Object.<anonymous> (a.test.js:1:2)
##[error]Process completed with exit code 1.
"""
_SECRETS = (
    *("password=", "token: ", "api_key", "://", "Authorization: ", "Bearer ", "curl ", " -u ", "cookie: "),
    *(
        "-----BEGIN PRIVATE KEY-----",
        "-----END ",
        "ghp_",
        "sk-",
        "eyJ",
        "A1" * 20,
        SECRET,
        "hunter ",
        "key= ",
    ),
)
_JSON = ("null", "true", "1e999", "NaN", "-1", "[]", "{}", '"\\ud83d"', "\\ud83d", '""', '{"type":', '{"a":')
_TOML = ('"""', "'''", "true", "inf", "[[", "]]", "[]", "{}", "\\u0000", "1979-05-27", "a.", "~x/", "{a=")

PARSERS = {
    "settings": Parser(
        _settings,
        "# c\nexport MAX_ATTEMPTS='2' # c\ncheck_command=\"a b\"\ndriver_x_command=~/a 'b'\npoll_seconds=1.5\n"
        "sandbox_allow_read=~/a, /b\nnotify_urls=a://b,c://d\nnotify_events=merged\nforge=local\n",
        ("driver_", "_command", "_enabled", "nan", "$HOME/"),
    ),
    "plan": Parser(
        _plan,
        '[[task]]\nid = "a"\nprompt = "x"\nrace = ["p", "q"]\n'
        '[[task]]\nid = "b"\nissue = 1\nafter = "a"\n[[task]]\nid = "c"\nprompt_file = "plan.toml"\n',
        (*_TOML, "[tasks.a]\n"),
    ),
    "team": Parser(
        _team,
        'max_fan_out = 2\n[roles.a]\nprompt = "p"\ntools = ["mail"]\nservers = ["s"]\n'
        '[servers.s]\ncommand = "a b"\nenv = {A = "${B}"}\n[servers.u]\nurl = "https://example.org/a"\n'
        '[language_servers.l]\ncommand = ["a"]\nextensions = [".a"]\n[templates.t.roles.a]\nmodel = "m"\n',
        _TOML,
    ),
    "json editor": Parser(
        partial(_edit, "settings.json"),
        '// c\n{"a": [1, {b: 0x1F}], /* c */ "servers": {\n  \'other\': {"command": "x"}, // c\n}}\n',
        (*_JSON, "//", "/*", "*/", '"delivery":'),
    ),
    "toml editor": Parser(
        partial(_edit, "config.toml"),
        '# c\na = """\n[x]\n"""\n\n[servers.other] # c\ncommand = "x"\n\n[[b]]\nc = {d = 1}\n',
        (*_TOML, "[servers]\n", "[servers.delivery]\n", "servers = {}\n", "servers.delivery.args = 1\n"),
    ),
    "session key": Parser(
        chat_of, "agent:main:slack:work:channel:c12:thread:1.5", ("whatsapp", "discord", "+")
    ),
    "remote": Parser(_remote, "ssh://git@example.org:22/owner/name.git", ("://", "[::1]", "https", "%")),
    "hunk": Parser(partial(hunk_at, old_line=None, new_line=2), _DIFF, ("@@ -", " +", " @@")),
    "weakening": Parser(
        partial(weakened, check_command="npm test"), _DIFF, ("\n+", "\n-", "\n@@ -1 +1 @@\n")
    ),
    "verdict": Parser(
        _verdict,
        '{"verdict": "request_changes", "summary": "s", "findings": [{"file": "a", "line": 1, "message": "m"}]}',
        (*_JSON, "approve", '{"verdict":', '"blocking":false'),
    ),
    "digest": Parser(_digest, _LOG, (*_SECRETS, "::", "Error: ", "\x1b[", "FAILED ", "0x", "=== ")),
    "masking": Parser(_mask, f"url=https://me:hunter22@example.org password='{SECRET}'\n", _SECRETS),
    "pieces": Parser(_pieces, f"The key is {SECRET} and\nso on. ", _SECRETS),
    "last words": Parser(
        _words,
        "Usage limit: try again in 2h 5m, or again at Jan 6th, 2027 6:02 AM\n**QUESTION:** Go on? [y/n]",
        ("?", "*", ">", "\x1b]", "1 passed, ", "Tests: ", "1s "),
    ),
    "description": Parser(
        _description,
        "# A\n![a](b) <img> ```\n/merge <!-- delivery:begin -->",
        ("!", "<!--", "<!-- delivery:begin -->"),
    ),
    **{
        f"{folder.name} stream": Parser(
            partial(_stream, folder.name), (folder / "work.txt").read_text(), _JSON
        )
        for folder in sorted(_RECORDINGS.iterdir())
    },
}
