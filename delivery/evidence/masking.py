"""Secrets out of text: the values that we know, and the shapes that secrets take.

Patterns stay strings until a text holds one of their hints, so importing this compiles nothing.
A group is never repeated with `*+`: Python before 3.11.5 gets that wrong, and secrets would pass.
"""

import re
import string
from collections.abc import Collection, Iterator, Mapping
from urllib.parse import quote, unquote

MASK = "***"
LONGEST_KEY = 16384
_SHORTEST = 8
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"

_Span = tuple[int, int]

_SECRET_NAME = (
    r"(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY)S?(?:_|\d|$)"
    r"|(?:^|_)(?:KEYS?|PASS|PAT|AUTH|AUTHORIZATION|COOKIE|DSN|WEBHOOK)(?:_|\d|$)|_PWD$"
)
# These say something about a secret without being one.
_ABOUT_NAME = (
    r"_(?:FILE|PATH|DIR|SOCK|NAME|USER|USERNAME|EMAIL|TYPE|MODE|METHOD|PROVIDER|HELPER|STORE|BACKEND"
    r"|HOST|DOMAIN|ENDPOINT|REGION|ENABLED|TTL|HEADER|PREFIX)$|PUBLIC_KEY|^GIT_CONFIG_KEY_|SESSION_KEY$"
)
_ORDINARY_VALUE = (
    r"(?i:true|false|enabled|disabled|required|optional|undefined|password|postgres|localhost"
    r"|development|production)|[-+]?[\d.,_]{1,15}|(?:~|\.{1,2})?/[\w.@ -]*(?:/[\w.@ -]*)*"
)
_URL_PASSWORD = r"://[^\s/:@'\"]{0,256}+:([^\s/'\"]{1,2048})@"
_URL_TOKEN = r"://([\w-]{20,2048}+)(?::|:x-oauth-basic)?@"

# Each opens with a literal, which the regex engine finds quickly. The lookbehind after it keeps
# a word such as "task-..." from passing as an "sk-" key.
_TOKENS = {
    "gh": r"[pousr]_[A-Za-z0-9_.-]{30,}",
    "github_pat_": r"\w{22,}",
    "gl": r"(?:pat|dt|rt|cbt|ptt|oas|soat)-[\w.-]{20,}",
    "sk-": r"(?:(?:ant|proj|or|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{20,})",
    "sk_": r"(?:live|test)_[A-Za-z0-9]{16,}",
    "rk_": r"(?:live|test)_[A-Za-z0-9]{16,}",
    "whsec_": r"[A-Za-z0-9+/=]{24,}",
    "xox": r"[abeprs]-[A-Za-z0-9-]{10,}",
    "xapp-": r"\d-[A-Za-z0-9-]{10,}",
    "AKIA": r"[A-Z0-9]{16}\b",
    "ASIA": r"[A-Z0-9]{16}\b",
    "AIza": r"[\w-]{35,}",
    "ya29.": r"[\w.-]{20,}",
    "GOCSPX-": r"[\w-]{20,}",
    "npm_": r"[A-Za-z0-9]{36,}",
    "pypi-": r"Ag[\w-]{40,}",
    "hf_": r"[A-Za-z0-9]{30,}",
    "gsk_": r"[A-Za-z0-9]{40,}",
    "xai-": r"[A-Za-z0-9]{40,}",
    "dckr_pat_": r"[\w-]{20,}",
    "dop_v1_": r"[a-f0-9]{40,}",
    "hvs.": r"[\w-]{24,}",
    "SG.": r"[\w-]{20,24}\.[\w-]{40,}",
    "AGE-SECRET-KEY-": r"[A-Z0-9]{40,}",
    "eyJ": r"[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
}
# Group 1 is the secret. These run on the lowered text.
_CONTEXTS = {
    "@": (_URL_PASSWORD, _URL_TOKEN),
    "authorization": (
        r"authorization\\?[\"']?[ \t]{0,3}[:=][ \t]{0,3}\\?[\"']?"
        r"(?:(?:basic|bearer|token|digest|negotiate) +|(?=[a-z_-]{0,40}\d))([\w.~+/=-]{8,})",
    ),
    "bearer ": (r"bearer (?=[a-z_.-]{0,40}\d)([\w.~+/=-]{16,})",),
    "cookie:": (r"cookie: ?[\w.-]{1,64}=([^\n'\"]{8,})",),
    "hooks.slack.com": (r"hooks\.slack\.com/services/([\w/]{20,})",),
    "/api/webhooks/": (r"/api/webhooks/\d+/([\w-]{20,})",),
    "sig": (r"sig(?<=[?&-]sig)(?:nature)?=([\w%+/=-]{16,})",),
    "curl ": (r"curl [^\n]{0,200}? (?:-u|--user) ?[\"']?[^\s:]{1,64}:([^\s'\"$]{4,})",),
}
_ASSIGNED_NAMES = {
    "pass": r"(?:word|wd|phrase|(?<=_pass))",
    "secret": r"(?:_key_base)?",
    "token": "",
    "key": r"(?:(?<=api[_-]key)|(?<=apikey)|(?<=access[_-]key)|(?<=accesskey)|(?<=secret[_-]key)"
    r"|(?<=secretkey)|(?<=private[_-]key)|(?<=accountkey)|(?<=signing[_-]key)|(?<=encryption[_-]key))",
    "_auth": "",
}
_ASSIGNED_VALUE = (
    r"(?P<link>\\?[\"']?[ \t]{0,3}(?:=>|:=|[:=])[ \t]{0,3}| (?=[\"']?[^\s\d]{0,40}+\d))"
    r"(?:\\?(?P<quote>[\"'])(?P<quoted>(?>(?:(?!\\?(?P=quote))[^\n]){4,4096}))\\?(?P=quote)"
    r"|(?P<bare>[^\s\"'`,;&\\]{4,}+))"
)
_KEY_BLOCK = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"((?>(?:[^-]++|-(?!----BEGIN |----END ))*))(-----END )?"
)
_KEY_BODY = r"[^\n]*+(?>(?:\n[^\n]{0,80}?(?:[A-Za-z0-9+/=]{40}|Proc-Type:|DEK-Info:)[^\n]*+|\n(?=\n))*)"


def secret_values(env: Mapping[str, str]) -> frozenset[str]:
    """The values in an environment that no log, prompt or message may show."""
    found: set[str] = set()
    for name, value in env.items():
        if _names_a_secret(name.upper()):
            found.add(value.strip())
        if "://" in value:
            for password in re.findall(_URL_PASSWORD, value) + re.findall(_URL_TOKEN, value):
                found.update((password, unquote(password)))
    return frozenset(value for value in found if len(value) >= _SHORTEST and not _ordinary(value))


def mask(text: str, secrets: Collection[str] = ()) -> str:
    """Replace each secret with `***`. Lines keep their numbers, also inside a private key."""
    # One byte for each character, so that offsets hold; str.lower() can change the length.
    lowered = text.encode("ascii", "replace").lower().decode("ascii")
    spans = [*_known(text, secrets), *_tokens(text), *_in_context(lowered), *_assigned(text, lowered)]
    return _hide(text, [*spans, *_key_blocks(text)])


def mask_private_keys(text: str) -> str:
    """Keys alone, for text that is about to be cut: a key's body means nothing without its first line."""
    return _hide(text, list(_key_blocks(text)))


class KeyLines:
    """For a stream that is masked a line at a time: only the first line of a private key says what it is."""

    def __init__(self) -> None:
        self._inside = False

    def hide(self, line: str) -> str:
        if "PRIVATE KEY-----" in line:
            self._inside = line.rfind("-----BEGIN") > line.rfind("-----END")
        elif self._inside and " " not in line.strip():
            return MASK
        else:
            self._inside = False
        return line


def _hide(text: str, spans: list[_Span]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += (text[done:start], MASK)
        pieces.append("\n" * text.count("\n", max(start, done), end))
        done = max(done, end)
    return "".join(pieces) + text[done:]


def _names_a_secret(name: str) -> bool:
    return bool(re.search(_SECRET_NAME, name)) and not re.search(_ABOUT_NAME, name)


def _ordinary(value: str) -> bool:
    # A base64 key may start with a slash, and then looks like a path.
    if re.fullmatch(r"/(?=.*\d)(?=.*[A-Z].*[A-Z].*[A-Z].*[A-Z])[A-Za-z0-9/]{39}", value):
        return False
    return bool(re.fullmatch(_ORDINARY_VALUE, value))


def _known(text: str, secrets: Collection[str]) -> Iterator[_Span]:
    for form in {form for secret in secrets for form in _forms(secret)}:
        start = text.find(form)
        while start >= 0:
            yield start, start + len(form)
            start = text.find(form, start + len(form))


def _forms(secret: str) -> list[str]:
    """A secret as logs show it: as it is, in a URL, in JSON, or a line at a time."""
    if not secret.strip():
        return []
    escaped = secret.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    lines = [line.strip() for line in secret.splitlines() if len(line.strip()) >= 2 * _SHORTEST]
    return [secret, quote(secret, safe="", errors="replace"), escaped, *lines]


def _tokens(text: str) -> Iterator[_Span]:
    for prefix, rest in _TOKENS.items():
        if prefix in text:
            start = re.escape(prefix)
            boundary = rf"(?:(?<![A-Za-z0-9_-]{start})|(?<=\\n{start})|(?<=%3[AD]{start})|(?<=\dm{start}))"
            yield from (match.span() for match in re.finditer(start + boundary + rest, text))


def _in_context(lowered: str) -> Iterator[_Span]:
    for hint, patterns in _CONTEXTS.items():
        if hint in lowered:
            for pattern in patterns:
                yield from (match.span(1) for match in re.finditer(pattern, lowered))


def _assigned(text: str, lowered: str) -> Iterator[_Span]:
    for word, rest in _ASSIGNED_NAMES.items():
        if word not in lowered:
            continue
        for match in re.finditer(word + rest + _ASSIGNED_VALUE, lowered):
            start, end = match.span("quoted" if match["quote"] else "bare")
            before = text[max(0, match.start() - 40) : match.start("link")]
            if _is_assignment(before, match["link"], text[start:end], quoted=bool(match["quote"])):
                yield start, end


def _is_assignment(before: str, link: str, value: str, *, quoted: bool) -> bool:
    """Tell `password=hunter22` from `token = lexer.next()` and `Unexpected token: identifier`."""
    name = before[len(before.rstrip(_NAME_CHARACTERS)) :]
    if re.match(r"[$<{%*(\[]|\.\.\.", value) or re.fullmatch(
        r"(?i:none|null|true|false|undefined)\W*", value
    ):
        return False
    if link == " ":
        return name.startswith("--") and not value.startswith("-") and _looks_random(value)
    is_password = bool(re.search(r"(?i:pass(?:word|wd|phrase)?)$", name))
    if quoted:
        return is_password or _looks_random(value) or (name.isupper() and len(value) >= _SHORTEST)
    if re.match(r"[A-Za-z_][\w.:]*[(\[<]|[A-Za-z_]+(?:\.[A-Za-z_]\w*)+\W*$|[=:>]|[~.]*/\w+/", value):
        return False
    if link == "=" and (is_password or name.isupper()):
        # A keyword argument passes a variable on: connect(password=password).
        return not re.fullmatch(r"(?i:[a-z_]*(?:password|passwd|pwd|secret|token))\)*|\w+\)+:?", value)
    return _looks_random(value) or (is_password and bool(re.search(r"[A-Za-z]\d|\d[A-Za-z]", value)))


def _looks_random(value: str) -> bool:
    if len(value) < _SHORTEST or " " in value:
        return False
    has_both = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    return bool(has_both) or len(re.findall(r"[a-z][A-Z]", value)) >= 5 or len(value) >= 32


def _key_blocks(text: str) -> Iterator[_Span]:
    if "PRIVATE KEY" not in text:
        return
    for match in re.finditer(_KEY_BLOCK, text):
        start, end = match.span(1)
        # Without its last line, a key reaches as far as the lines look like one.
        if (not match[2] or end - start > LONGEST_KEY) and (body := re.match(_KEY_BODY, match[1])):
            end = start + body.end()
        if re.search(r"[A-Za-z0-9+/]{16}", text[start:end]):
            yield start, end
