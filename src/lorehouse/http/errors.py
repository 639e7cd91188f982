"""How a failure is answered: its status, and `{"error": message, "code": code}`."""

import math
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from lorehouse import errors
from lorehouse.errors import LorehouseError
from lorehouse.records.fields import storable


class MalformedError(errors.InvalidInputError):
    """The request cannot be read at all."""


class TooLargeError(errors.LimitError):
    """The body is past the server's limit."""


class ServerFaultError(LorehouseError):
    """A fault in the server's own code."""


_STATUSES: dict[type, int] = {
    MalformedError: 400,
    errors.AuthenticationError: 401,
    errors.PermissionDeniedError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    TooLargeError: 413,
    errors.InvalidInputError: 422,
    errors.RateLimitError: 429,
    errors.UnavailableError: 503,
    errors.EmbedderError: 503,
    errors.StoreError: 500,
    ServerFaultError: 500,
    LorehouseError: 502,  # What is left failed beyond this server: a job or an LLM.
}


def status_of(error: LorehouseError) -> int:
    return next(_STATUSES[kind] for kind in type(error).__mro__ if kind in _STATUSES)


def headers_of(error: LorehouseError) -> dict[str, str]:
    if isinstance(error, errors.AuthenticationError):
        return {"WWW-Authenticate": "Bearer"}
    if isinstance(error, errors.RateLimitError):
        return {"Retry-After": str(math.ceil(error.retry_after))}
    return {}


def error_response(error: LorehouseError) -> JSONResponse:
    return failure(status_of(error), error.code, str(error), headers_of(error))


def failure(
    status: int, code: str, message: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    return JSONResponse({"error": storable(message), "code": code}, status, headers)


def install(app: FastAPI) -> None:
    @app.exception_handler(LorehouseError)
    async def ours(_: Any, error: LorehouseError) -> JSONResponse:
        return error_response(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Any, error: RequestValidationError) -> JSONResponse:
        # FastAPI's own answer quotes the input, secrets and all.
        faults = (
            f"{'.'.join(map(str, fault['loc'][1:] or fault['loc']))[:100]}: {fault['msg']}"
            for fault in error.errors()[:5]
        )
        return error_response(errors.InvalidInputError("; ".join(faults)))

    @app.exception_handler(HTTPException)
    async def unrouted(_: Any, error: HTTPException) -> JSONResponse:
        kind = next((k for k, status in _STATUSES.items() if status == error.status_code), None)
        code = getattr(kind, "code", errors.InvalidInputError.code)
        return failure(error.status_code, code, str(error.detail), error.headers)
