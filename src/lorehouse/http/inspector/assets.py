"""The page's files, served from memory under a strict content security policy."""

import hashlib
from functools import cache
from pathlib import Path
from string import Template

from fastapi import FastAPI, Request, Response

from lorehouse.errors import NotFoundError
from lorehouse.http.inspector import script

_FOLDER = Path(__file__).with_name("static")
# In the order of the cascade. They are sent as one, since a browser draws nothing until it has all.
_SHEETS = ("base", "shell", "parts", "states", "memories", "views", "health")
# Not `mimetypes`: on Windows it asks the registry, which may call a script plain text.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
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
}


def install(app: FastAPI) -> None:
    _page()  # Now, so that no visitor waits for it.
    app.add_route("/", _serve_page, ["GET"])
    app.add_route("/inspector/{edition}/{name:path}", _serve_file, ["GET"])


async def _serve_page(request: Request) -> Response:
    headers = _HEADERS | {"Cache-Control": "no-cache"}
    return Response(_page(), media_type="text/html", headers=headers)


async def _serve_file(request: Request) -> Response:
    name = request.path_params["name"]
    if request.path_params["edition"] != _edition() or name not in _files():
        raise NotFoundError("the inspector has no such file; load the page again")
    headers = _HEADERS | {"Cache-Control": "max-age=31536000, immutable"}
    return Response(_files()[name], media_type=_TYPES[Path(name).suffix], headers=headers)


@cache
def _files() -> dict[str, bytes]:
    sheets = ((_FOLDER / "css" / f"{name}.css").read_bytes() for name in _SHEETS)
    return {
        "icon.svg": (_FOLDER / "icon.svg").read_bytes(),
        "style.css": b"\n".join(sheets),
        "script.js": script.join(_FOLDER / "js").encode(),
    }


@cache
def _edition() -> str:
    """Part of each file's address, so a browser keeps files for good and never mixes releases."""
    return hashlib.blake2b(b"".join(_files().values()), digest_size=6).hexdigest()


@cache
def _page() -> str:
    page = Template((_FOLDER / "index.html").read_text("utf-8"))
    return page.substitute(files=f"inspector/{_edition()}")
