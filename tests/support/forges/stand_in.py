"""What the GitHub and GitLab stand-ins share: logins, git over HTTP, routing, pages, faults and counts."""

import base64
import itertools
import re
import subprocess
import threading
import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

from tests.support.forges.git import ENVIRONMENT
from tests.support.forges.server import Request, Response, serving
from tests.support.forges.stand_in_repository import StandInRepository
from tests.support.forges.world import Access, Files

_GIT = re.compile(r"/(?P<project>.+)\.git/(?:info/refs|git-upload-pack|git-receive-pack)")


class RefusalError(Exception):
    def __init__(self, status: int, message: object, **more: object) -> None:
        self.response = Response(status, {"message": message, **more})


class Routes:
    """Handlers by method and path template. A handler gets the template's values in order."""

    def __init__(self) -> None:
        self._routes: list[tuple[str, str, re.Pattern[str], Callable[..., Any]]] = []

    def __call__(self, method: str, template: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        def add(handler: Callable[..., Any]) -> Callable[..., Any]:
            self._routes.append(
                (method, template, re.compile(re.sub(r"\{\w+\}", "([^/]+)", template)), handler)
            )
            return handler

        return add

    def find(self, method: str, path: str) -> tuple[str, Callable[..., Any], list[str]]:
        for verb, template, pattern, handler in self._routes:
            if verb == method and (match := pattern.fullmatch(path)):
                return template, handler, [unquote(value) for value in match.groups()]
        raise AssertionError(f"the stand-in has no {method} {path}")


def page_of(request: Request, items: Sequence[Any], key: str = "") -> Response:
    size, page = min(int(request.query.get("per_page", 20)), 100), int(request.query.get("page", 1))
    found = list(items[(page - 1) * size : page * size])
    link = f'<http://{request.headers["Host"]}{request.path}?per_page={size}&page={page + 1}>; rel="next"'
    headers = {"Link": link} if page * size < len(items) else {}
    return Response(200, {key: found, "total_count": len(items)} if key else found, headers)


def found(value: Any) -> Any:
    if value is None:
        raise RefusalError(404, "Not Found")
    return value


class StandIn(ABC):
    name: str
    owner: str
    token_variable: str
    pull_ref: str
    rate_prefix: str
    master_token = "token-of-everyone-else"

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.url = self.storage_url = ""
        self.lock = threading.RLock()
        self.repositories: list[StandInRepository] = []
        self.violations: list[str] = []  # requests that the real forge would not understand
        self._stored: dict[str, bytes] = {}
        self._names = (f"project-{n}" for n in itertools.count(1))

    @contextmanager
    def running(self) -> Iterator[Self]:
        with serving(self._answer) as self.url, serving(self._from_storage) as self.storage_url:
            yield self

    def create_repository(
        self, files: Files | None = None, *, access: Access = "owner", private: bool = False
    ) -> StandInRepository:
        repository = StandInRepository(self, next(self._names), access, private)
        self.repositories.append(repository)
        repository.start(files)
        return repository

    def redirect_to_storage(self, content: bytes) -> Response:
        """Logs are kept on another host, which must not be sent the token."""
        path = f"/{len(self._stored)}"
        self._stored[path] = content
        return Response(302, headers={"Location": f"{self.storage_url}{path}?signature=abc"})

    @abstractmethod
    def sign(self, body: bytes, secret: str) -> dict[str, str]: ...

    @abstractmethod
    def api(self, repository: StandInRepository, request: Request) -> Response: ...

    def _from_storage(self, request: Request) -> Response:
        if "token-of" in str(request.headers):
            self.violations.append("the token was sent to the storage host")
        return Response(200, self._stored[request.path])

    def _answer(self, request: Request) -> Response:
        try:
            if match := _GIT.fullmatch(request.path):
                return self._git(request, match["project"])
            with self.lock:
                return self._counted(request)
        except RefusalError as refusal:
            return refusal.response
        except Exception:
            self.violations.append(f"{request.method} {request.path}\n{traceback.format_exc()}")
            return Response(400, {"message": traceback.format_exc()[-350:]})

    def _counted(self, request: Request) -> Response:
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        repository = next((repository for repository in self.repositories if repository.token == token), None)
        if repository is None:
            raise RefusalError(401, "Bad credentials")
        repository.requests.append(f"{request.method} {request.path}")
        if fault := next((f for f in repository.faults if f.times and f.path in request.path), None):
            fault.times -= 1
            response = Response(fault.status, fault.body, dict(fault.headers))
        else:
            response = self.api(repository, request)
        quota = {"Limit": 5000, "Remaining": repository.quota, "Reset": int(time.time()) + 1800}
        response.headers |= {f"{self.rate_prefix}-{name}": str(value) for name, value in quota.items()}
        return response

    def _git(self, request: Request, project: str) -> Response:
        repository = found(next((r for r in self.repositories if project in r.projects), None))
        login = base64.b64decode(request.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        token, pushing = login.partition(":")[2], "git-receive-pack" in request.path + request.query_string
        if (pushing or repository.private) and token not in (repository.token, self.master_token):
            return Response(401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        if pushing and token == repository.token and repository.push_url != f"{self.url}/{project}.git":
            return Response(403)
        response = _http_backend(self.folder, request)
        if pushing and request.method == "POST":
            repository.sync()
            repository.announce()
        return response


def _http_backend(root: Path, request: Request) -> Response:
    variables = {
        "GIT_PROJECT_ROOT": str(root),
        "GIT_HTTP_EXPORT_ALL": "1",
        "REMOTE_USER": "someone",
        "REQUEST_METHOD": request.method,
        "PATH_INFO": request.path,
        "QUERY_STRING": request.query_string,
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        "HTTP_GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
    }
    done = subprocess.run(
        ["git", "http-backend"], input=request.body, env=ENVIRONMENT | variables, capture_output=True
    )
    head, _, body = done.stdout.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Response(int(headers.pop("Status", "200")[:3]), body, headers)
