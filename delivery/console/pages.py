"""The static files, read once. They are small, and a page that waits for a thread for each opens slowly."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response

_FOLDER = Path(__file__).with_name("static")
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


class Pages:
    def __init__(self) -> None:
        paths = sorted(path for path in _FOLDER.rglob("*") if path.suffix in _TYPES)
        files = {path.relative_to(_FOLDER).as_posix(): path.read_text(encoding="utf-8") for path in paths}
        # All at once: a browser would learn of each import only from the module before it.
        links = "".join(
            f'<link rel="modulepreload" href="{name}" />' for name in files if name.endswith(".js")
        )
        files["index.html"] = files["index.html"].replace("</head>", f"{links}</head>")
        self._files = files

    async def serve(self, request: Request) -> Response:
        name = request.path_params["name"] or "index.html"
        if name not in self._files:
            return Response("There is no such file.", 404, media_type="text/plain")
        return Response(self._files[name], media_type=_TYPES[Path(name).suffix])
