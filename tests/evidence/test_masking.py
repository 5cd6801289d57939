import pytest

from delivery.evidence.masking import mask, secret_values

BODY = "a1B2" * 10
BEGIN, END = (f"-----{word} OPENSSH PRIV" + "ATE KEY-----" for word in ("BEGIN", "END"))


def test_secret_values_come_from_secret_names_and_url_passwords():
    env = {
        "GH_TOKEN": "first-value",
        "db_password": "second value",
        "OPENAI_API_KEY": "third-value\n",
        "DATABASE_URL": "postgres://shop:p%40ssphrase@db/shop",
    }
    assert secret_values(env) == {"first-value", "second value", "third-value", "p%40ssphrase", "p@ssphrase"}


def test_ordinary_values_are_not_secrets():
    env = {
        "USE_TOKEN": "true",
        "AUTH": "disabled",
        "MAX_TOKENS": "100000000",
        "SSH_AUTH_SOCK": "agent.socket",
        "GOOGLE_APPLICATION_CREDENTIALS": "/etc/shop/key.json",
        "GIT_AUTHOR_NAME": "Delivery Bot",
        "TOKENIZERS_PARALLELISM": "sometimes",
        "PWD": "relative-folder",
        "KEYBOARD": "international",
    }
    assert secret_values(env) == frozenset()


@pytest.mark.parametrize(
    "token",
    [
        *(prefix + BODY for prefix in ("ghp_", "ghs_", "github_pat_", "glpat-", "sk-", "sk-ant-", "xoxb-")),
        *(prefix + BODY for prefix in ("npm_", "hf_", "AIza", "sk_live_", "pypi-Ag")),
        "AKIA" + "A1" * 8,
        f"eyJ{BODY}.{BODY}.{BODY}",
    ],
    ids=lambda token: token[:7],
)
def test_well_known_tokens_are_masked(token):
    assert mask(f"İ used '{token}' here") == "İ used '***' here"


@pytest.mark.parametrize(
    "form",
    [
        "Authorization: Bearer {}",
        '"authorization": "Basic {}"',
        "git clone https://bot:{}@example.com/shop.git",
        "https://{}@example.com/shop.git",
        "redis://:{}@cache:6379",
        "password={} next",
        "export AWS_SECRET_ACCESS_KEY={}",
        '{{"api_key": "{}"}}',
        '{{\\"token\\":\\"{}\\"}}',
        "  client_secret: {}",
        "//packages.example.com/:_authToken={}",
        "deploy --token {} --yes",
        "GET /a?access_token={}&page=2",
        "curl -s -u bot:{} example.com",
    ],
)
def test_a_secret_is_known_by_its_surroundings(form):
    assert mask(form.format(BODY)) == form.format("***")


def test_a_password_needs_no_digits():
    assert mask("password=swordfish PGPASSWORD='it\"s mine'") == "password=*** PGPASSWORD='***'"


@pytest.mark.parametrize(
    "text",
    [
        "HEAD is now at " + "0123456789abcdef" * 2 + "01234567",
        "SyntaxError: Unexpected token: identifier",
        "token = lexer.next_token()",
        "connect(user=user, password=password)",
        "def login(password: str, token: Token) -> None:",
        "self.token = response.token",
        "GITHUB_TOKEN=${{ secrets.GITHUB_TOKEN }}",
        "Authorization: required",
        "--- PASS: TestLogin2 (0.00s)",
        "tests/test_token.py:120: AssertionError",
        "task-" + BODY,
        "https://example.com:8443/a@b",
        "ssh://git@example.com/shop.git",
        f"expected a line starting with {BEGIN}\nbut the file was empty",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text


def test_known_values_are_masked_in_urls_and_json_and_where_they_overlap():
    secrets = {'a "b"/c d', "abcdefgh", "efghijkl", ""}
    assert mask('a "b"/c d|a%20%22b%22%2Fc%20d|a \\"b\\"/c d|abcdefghijkl', secrets) == "***|***|***|***"


@pytest.mark.parametrize("end", [f"{END}\n", ""])
def test_a_private_key_is_masked_with_or_without_its_last_line(end):
    text = f"{BEGIN}\n{BODY}{BODY}\n12:00:01 {BODY}{BODY}\n{end}error: denied\n"
    masked = mask(text)
    assert "a1B2" not in masked
    assert masked.splitlines()[-1] == "error: denied"
    assert masked.count("\n") == text.count("\n")


@pytest.mark.parametrize("unit", ["eyJ", "-eyJaaaaaaaa", "password=", "://a:", "token ", BEGIN])
def test_a_long_run_of_near_misses_ends(unit):
    # Quadratic matching would need many minutes here, and hit the suite's time limit.
    assert mask(unit * 100_000 + "\nthe end").endswith("the end")
