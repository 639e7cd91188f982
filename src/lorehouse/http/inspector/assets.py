"""The page's files, served from memory under a strict content security policy."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fastapi import FastAPI, Request, Response

from lorehouse.errors import NotFoundError

_FOLDER = Path(__file__).with_name("static")
_PAGE = "index.html"
# Not `mimetypes`: on Windows it asks the registry, which may call a script plain text.
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    *(f"{directive} 'none'" for directive in ("base-uri", "form-action", "frame-ancestors")),
    # With no policy allowed, the browser refuses to parse any string as HTML or as script.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


@dataclass(frozen=True)
class _File:
    body: bytes
    media_type: str
    etag: str


def install(app: FastAPI) -> None:
    app.add_route("/", _serve, ["GET"])
    app.add_route("/inspector/{name:path}", _serve, ["GET"])


async def _serve(request: Request) -> Response:
    file = _files().get(request.path_params.get("name", _PAGE))
    if file is None:
        raise NotFoundError("the inspector has no such file")
    headers = _HEADERS | {"ETag": file.etag}
    if request.headers.get("If-None-Match") == file.etag:
        return Response(status_code=304, headers=headers)
    return Response(file.body, media_type=file.media_type, headers=headers)


@cache
def _files() -> dict[str, _File]:
    files = {}
    for path in _FOLDER.rglob("*"):
        if path.suffix in _TYPES:
            body = path.read_bytes()
            etag = f'"{hashlib.blake2b(body, digest_size=8).hexdigest()}"'
            files[path.relative_to(_FOLDER).as_posix()] = _File(body, _TYPES[path.suffix], etag)
    return files
