"""The HTTP layer under all hosted forges, against servers on loopback."""

import ssl
import subprocess

import httpx
import pytest

from delivery.core.errors import DeliveryError, UnavailableError
from delivery.forges import api
from delivery.forges.api import Api
from delivery.forges.connections import proxy_for
from delivery.forges.tokens import Token
from tests.support.forges.server import Response, serving

NOW, LATER = "Thu, 01 Jan 2026 00:00:00 GMT", "Thu, 01 Jan 2026 00:02:00 GMT"


def client(url, **env):
    return Api(url, Token("hunter2", "A_TOKEN"), "the api scope", env)


def failure(response):
    with serving(lambda _: response) as url, pytest.raises(DeliveryError) as raised:
        client(url).get("/")
    return raised.value


def recorder(requests, response):
    return lambda request: requests.append(request) or response


@pytest.mark.parametrize(
    ("response", "wait"),
    [
        (Response(429, {}, {"Retry-After": "7"}), 7),
        (Response(403, {}, {"Retry-After": LATER, "Date": NOW}), 120),
        (Response(403, {"message": "You have exceeded a secondary rate limit."}), 60),
        (Response(429, b"Retry later"), 60),
        (Response(503, b"", {"Retry-After": "30"}), 30),
        (Response(200, b"<html>Sign in</html>"), 0),
        (Response(200, b"[1,", {"Content-Length": "99", "Connection": "close"}), 0),
    ],
)
def test_a_limit_or_an_outage_says_when_to_ask_again(response, wait):
    error = failure(response)
    assert isinstance(error, UnavailableError)
    assert error.retry_after == wait


def test_a_refusal_is_one_clean_line_with_a_fix():
    error = failure(Response(403, {"message": "Token hunter2\n\x1b[31mlacks a scope"}))
    assert not isinstance(error, UnavailableError)
    assert error.cause.endswith("(403): Token *** [31mlacks a scope.")
    assert "A_TOKEN needs the api scope" in error.fix


def test_a_site_that_is_down_is_unavailable():
    with serving(lambda _: Response()) as url:
        pass
    with pytest.raises(UnavailableError, match="did not answer"):
        client(url).get("/")


def test_the_token_follows_no_redirect_or_link_to_another_host():
    seen = []
    with serving(recorder(seen, Response(200, b"a log"))) as other:

        def answer(request):
            if request.path != "/list":
                return Response(302, headers={"Location": other})
            page = int(request.query["page"])
            return Response(200, [{"page": page}], {"Link": f'<{other}>; rel="next"'} if page == 1 else {})

        with serving(answer) as url:
            assert list(client(url).items("/list")) == [{"page": 1}, {"page": 2}]
            with pytest.raises(DeliveryError, match="Set forge_url"):
                client(url).get("/moved")
            assert seen == []
            assert client(url).download("/log") == b"a log"
    assert [request.headers["Authorization"] for request in seen] == [None]


def test_a_renamed_repository_is_followed_but_a_write_never_becomes_a_read():
    def answer(request):
        if request.path == "/new":
            return Response(200, [request.method, request.headers["Authorization"], request.json])
        return Response(int(request.path[1:]), headers={"Location": "/new"})

    with serving(answer) as url:
        assert client(url).get("/301") == ["GET", "Bearer hunter2", {}]
        for moved in ("/301", "/307"):
            assert client(url).send("POST", moved, a=1) == ["POST", "Bearer hunter2", {"a": 1}]
        with pytest.raises(DeliveryError, match="302"):
            client(url).send("POST", "/302", a=1)


def test_a_log_over_the_limit_keeps_its_end(monkeypatch):
    monkeypatch.setattr(api, "LOG_LIMIT", 100_000)
    log = b"".join(b"line %d\n" % n for n in range(100_000))
    with serving(lambda _: Response(200, log)) as url:
        assert client(url).download("/") == log[-100_000:]


def test_the_proxy_comes_from_the_given_environment():
    seen = []
    with serving(recorder(seen, Response(200, "proxied"))) as proxy:
        assert client("http://forge.invalid", HTTP_PROXY=proxy).get("/a") == "proxied"
    assert seen[0].path == "http://forge.invalid/a"


@pytest.mark.parametrize(
    ("no_proxy", "proxied"),
    [("", True), ("*", False), ("a, .corp.invalid", False), ("git.corp.invalid", False), ("p.invalid", True)],
)
def test_no_proxy_exempts_whole_names(no_proxy, proxied):
    env = {"https_proxy": "proxy.invalid:1", "NO_PROXY": no_proxy}
    assert proxy_for(httpx.URL("https://git.corp.invalid"), env) == (
        "http://proxy.invalid:1" if proxied else None
    )


def test_a_private_ca_is_trusted_only_when_named(tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -nodes -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    with serving(lambda _: Response(200, "secure"), tls) as url:
        assert client(url, SSL_CERT_FILE=str(certificate)).get("/") == "secure"
        with pytest.raises(DeliveryError, match="Set SSL_CERT_FILE"):
            client(url).get("/")
