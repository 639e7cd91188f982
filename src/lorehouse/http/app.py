"""The whole server as one ASGI app, over one core."""

from importlib import import_module
from importlib.util import find_spec

from fastapi import FastAPI, Request, Response
from starlette.responses import JSONResponse

from lorehouse.core.engine import Core
from lorehouse.errors import StoreError, UnavailableError
from lorehouse.http import errors, gate, native, openapi
from lorehouse.http.rates import RateLimit


def create_app(core: Core) -> FastAPI:
    """Whoever opened the core closes it."""
    # FastAPI's pages of documentation load their scripts from another host.
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.core = core
    app.state.authenticators = []
    app.state.rate_limit = RateLimit(core.settings.server.requests_per_minute)
    errors.install(app)
    native.install(app)
    app.add_route("/healthz", _health, ["GET"])
    app.add_route("/openapi.json", _openapi, ["GET"])
    for name in ("molecule", "honcho", "buffers", "inspector"):
        if find_spec(f"lorehouse.http.{name}"):
            module = import_module(f"lorehouse.http.{name}")
            if hasattr(module, "install"):
                module.install(app, core)
    gate.install(app, core.settings.server)  # Last, which makes it the outermost.
    return app


def _health(request: Request) -> Response:
    try:
        with request.app.state.core.database.connect() as connection:
            connection.exec_driver_sql("SELECT 1")
    except StoreError as error:
        # The cause names the database's host, and anyone may ask here.
        raise UnavailableError("the database is unavailable; check that it is running") from error
    return JSONResponse({"status": "ok"})


def _openapi(request: Request) -> Response:
    return JSONResponse(openapi.document())
