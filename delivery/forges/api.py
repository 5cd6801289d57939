"""One forge's HTTP API: the token, redirects, pages, and the turning of failures into our errors."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, NoReturn

import httpx

from delivery.core.errors import DeliveryError, UnavailableError
from delivery.forges.connections import Connections
from delivery.forges.limits import Limits, exhausted, retry_after
from delivery.forges.tokens import Token

Json = dict[str, Any]

LOG_LIMIT = 100_000_000
MOST_PAGES = 400
_MOST_REDIRECTS = 5


class RefusedError(DeliveryError):
    """The forge understood, and said no."""

    def __init__(self, cause: str, fix: str, *, status: int, said: str) -> None:
        super().__init__(cause, fix)
        self.status = status
        self.said = said


class ServerError(UnavailableError):
    """This one request broke the forge. Another may not."""


class OutOfReachError(UnavailableError):
    """No request will do any better for now: the site is down, or has told us to wait."""


class Api:
    def __init__(self, root: str, token: Token, scopes: str, env: Mapping[str, str]) -> None:
        self.limits = Limits()
        self._root = root
        self._home = httpx.URL(root)
        self._token = token
        self._scopes = scopes
        self._connections = Connections(env)
        self.host = self._home.netloc.decode()

    def get(self, path: str, **query: str | int) -> Any:
        return self.decode(self.request("GET", path, params=query or None))

    def get_if_allowed(self, path: str, *, absent: tuple[int, ...] = (403, 404)) -> Any:
        """None where it is not there or not for this token."""
        with unless_refused(*absent):
            return self.get(path)
        return None

    def send(self, method: str, path: str, **body: object) -> Any:
        return self.decode(self.request(method, path, json=body or None))

    def items(self, path: str, key: str = "", **query: str | int) -> Iterator[Json]:
        """Every item on every page, found under `key` if a page is an object."""
        seen = 0
        # We count pages ourselves: a Link header can name any host, and behind a proxy often the wrong one.
        for page in range(1, MOST_PAGES):
            response = self.request("GET", path, params={**query, "page": page})
            body = self.decode(response)
            found = (body[key] if key and not isinstance(body, list) else body) or []
            yield from filter(None, found)
            seen += len(found)
            total = response.headers.get("x-total-count", "")
            more = bool(found) and total.isdecimal() and seen < int(total)
            if not (more or "next" in response.links or response.headers.get("x-next-page")):
                return
        raise UnavailableError(f"{self.host} lists {path} without end.")

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """`path` is under the API's root, or a whole URL on the same host."""
        with self._open(method, path, leave=False, **options) as response:
            response.read()
            return response

    def download(self, path: str) -> bytes:
        """The end of a file of any size. It may be kept on another host, which is not shown the token."""
        chunks: deque[bytes] = deque()
        size = 0
        with self._open("GET", path, leave=True) as response:
            if response.headers.get("content-type", "").startswith("text/html"):
                raise RefusedError(f"{self.host} sent a web page for a log.", "", status=404, said="")
            for chunk in response.iter_bytes():
                chunks.append(chunk)
                size += len(chunk)
                while size - len(chunks[0]) >= LOG_LIMIT:
                    size -= len(chunks.popleft())
        if size > LOG_LIMIT:
            chunks[0] = chunks[0][size - LOG_LIMIT :]
        return b"".join(chunks)

    def decode(self, response: httpx.Response) -> Any:
        try:
            return response.json() if response.content else None
        except ValueError:
            raise UnavailableError(
                f"{self.host} did not answer in JSON.", "If this lasts, check forge and forge_url."
            ) from None

    def limited(self, headers: Mapping[str, str]) -> OutOfReachError:
        return self._waiting(self.limits.bar(headers))

    def refusal(self, what: str, status: int, said: str) -> RefusedError:
        said = self.quote(said)
        fixes = {
            401: f"Replace the token in {self._token.source}.",
            403: f"The token in {self._token.source} needs {self._scopes}, and its user needs access.",
            404: f"Check that it exists, and that the token in {self._token.source} can see the repository.",
        }
        cause = f"{self.host} refused {what} ({status}): {said.rstrip('.')}."
        return RefusedError(cause, fixes.get(status, ""), status=status, said=said)

    def quote(self, text: str) -> str:
        """Outside text, fit for a one-line message."""
        printable = "".join(c if c.isprintable() else " " for c in text[:4000])
        return " ".join(printable.replace(self._token.secret, "***").split())[:400]

    @contextmanager
    def _open(self, method: str, path: str, *, leave: bool, **options: Any) -> Iterator[httpx.Response]:
        if wait := self.limits.barred_for():
            raise self._waiting(wait)
        url = httpx.URL(path if "://" in path.partition("?")[0] else self._root + path)
        if query := options.pop("params", None):
            url = url.copy_merge_params(query)
        try:
            with closing(self._follow(method, url, leave, options)) as response:
                if not response.is_success:
                    self._fail(response, f"{method} {url.path}")
                yield response
        except httpx.HTTPError as error:
            raise self._no_answer(error) from None

    def _follow(self, method: str, url: httpx.URL, leave: bool, options: Json) -> httpx.Response:
        for _ in range(_MOST_REDIRECTS):
            if not (leave or self._is_home(url)):
                break
            response = self._ask(method, url, options)
            # A write is repeated as it was. A 302 or 303 asks for a read, which would pass for success.
            if not response.has_redirect_location or (method != "GET" and response.status_code in (302, 303)):
                return response
            response.close()
            url = url.join(response.headers["location"])
        raise DeliveryError(
            f"{self.host} redirects us to {url.scheme}://{url.netloc.decode()}.",
            "Set forge_url to the site's real address.",
        )

    def _ask(self, method: str, url: httpx.URL, options: Json) -> httpx.Response:
        client, home = self._connections.client(url), self._is_home(url)
        headers = {"Authorization": f"Bearer {self._token.secret}"} if home else {}
        response = client.send(client.build_request(method, url, headers=headers, **options), stream=True)
        if home:
            self.limits.note(response.headers)
        return response

    def _is_home(self, url: httpx.URL) -> bool:
        return (url.scheme, url.netloc) == (self._home.scheme, self._home.netloc)

    def _fail(self, response: httpx.Response, what: str) -> NoReturn:
        response.read()
        status, said = response.status_code, _complaint(response)
        if not self._is_home(response.url):
            raise ServerError(f"{response.url.host}, where {self.host} keeps the file, answered {status}.")
        if status == 429 or (status == 403 and (exhausted(response.headers) or "rate limit" in said.lower())):
            raise self.limited(response.headers)
        if status >= 500 or status == 408:
            cause = f"{self.host} failed on {what} ({status})."
            raise ServerError(cause, retry_after=retry_after(response.headers))
        raise self.refusal(what, status, said)

    def _waiting(self, seconds: float) -> OutOfReachError:
        return OutOfReachError(f"{self.host} limits our rate for {seconds:.0f} s more.", retry_after=seconds)

    def _no_answer(self, error: httpx.HTTPError) -> DeliveryError:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return DeliveryError(
                f"The certificate of {self.host} is not trusted.", "Set SSL_CERT_FILE to a file with its CA."
            )
        return OutOfReachError(
            f"{self.host} did not answer: {self.quote(str(error)) or type(error).__name__}."
        )


@contextmanager
def unless_refused(*statuses: int) -> Iterator[None]:
    """Go on after the block if the forge refuses it with one of these statuses."""
    try:
        yield
    except RefusedError as error:
        if error.status not in statuses:
            raise


def _complaint(response: httpx.Response) -> str:
    try:
        body = response.json()
    except ValueError:
        body = None
    if not isinstance(body, dict):
        return response.reason_phrase
    words = (_words(body.get(key)) for key in ("message", "errors", "error", "error_description"))
    return ": ".join(filter(None, words)) or response.reason_phrase


def _words(value: object) -> str:
    if isinstance(value, list):
        return "; ".join(map(_words, value))
    if isinstance(value, dict):
        return _words(value.get("message") or [f"{key} {_words(item)}" for key, item in value.items()])
    return "" if value is None else str(value)
