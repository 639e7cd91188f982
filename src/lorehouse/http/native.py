"""The native API: each operation of the library is `POST /api/v1/<name>`."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import anyio
from fastapi import FastAPI, Request, Response
from starlette.responses import JSONResponse

from lorehouse.client import wire
from lorehouse.client.operations import every_operation
from lorehouse.core import notices
from lorehouse.core.operation import Operation
from lorehouse.errors import InvalidInputError
from lorehouse.http.requests import bearer, identify, parse_json, transport_for
from lorehouse.version import __version__

_WARNINGS_SENT = 4
_WARNING_CHARS = 400
# More would only queue for the database's connections and the interpreter's lock.
_THREADS, _THREADS_A_CALLER = 16, 8
_LONG_THREADS, _LONG_THREADS_A_CALLER = 8, 2


def served_operations() -> dict[str, Operation[..., Any]]:
    return {name: operation for name, operation in every_operation().items() if operation.remote}


def install(app: FastAPI) -> None:
    short = _Lane(_THREADS, _THREADS_A_CALLER)
    # Operations that wait have threads of their own. A stopping server does not wait for them,
    # and their jobs stay queued.
    long = _Lane(_LONG_THREADS, _LONG_THREADS_A_CALLER, abandon=True)
    app.add_route(wire.API, _greet, ["GET"])
    # Plain routes: the operation validates, and FastAPI would do it all a second time.
    for name, operation in served_operations().items():
        lane = long if name in wire.LONG_OPERATIONS else short
        app.add_route(f"{wire.API}/{name}", partial(_serve, operation, lane), ["POST"], name)


class _Lane:
    """Threads, of which no caller takes all: its requests may all be waiting for one cold load."""

    def __init__(self, threads: int, threads_a_caller: int, *, abandon: bool = False) -> None:
        self._limiter = anyio.CapacityLimiter(threads)
        self._threads_a_caller = threads_a_caller
        self._abandon = abandon
        self._shares: WeakValueDictionary[str, anyio.Semaphore] = WeakValueDictionary()

    async def run(self, request: Request, work: Callable[[], Response]) -> Response:
        fresh = anyio.Semaphore(self._threads_a_caller, fast_acquire=True)
        async with self._shares.setdefault(bearer(request), fresh):
            return await anyio.to_thread.run_sync(
                work, abandon_on_cancel=self._abandon, limiter=self._limiter
            )


async def _serve(operation: Operation[..., Any], lane: _Lane, request: Request) -> Response:
    return await lane.run(request, partial(_answer, operation, request, await request.body()))


def _answer(operation: Operation[..., Any], request: Request, body: bytes) -> Response:
    try:
        arguments = parse_json(body)
    except InvalidInputError:
        identify(request)  # A stranger is told that first.
        raise
    with notices.collecting() as warned:
        result = transport_for(request).run(operation, arguments)
    response = Response(operation.result.dump_json(result), media_type="application/json")
    if warned:
        shortened = [message[:_WARNING_CHARS] for message in warned[:_WARNINGS_SENT]]
        response.headers[wire.WARNINGS_HEADER] = json.dumps(shortened)
    return response


def _greet(request: Request) -> Response:
    caller = identify(request)
    return JSONResponse(
        {"version": __version__, "workspace": {"id": caller.id, "name": caller.name}}
    )
