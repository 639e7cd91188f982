"""Send an HTTP request that ends by a deadline.

httpx times each read and write alone, so every byte that trickles in would start the wait again.
Here each connection is given only the time that its present request has left.
"""

from contextvars import ContextVar
from threading import TIMEOUT_MAX
from time import monotonic
from typing import Any

import httpx

_CONNECT_SECONDS = 5
_PIECE_BYTES = 16_384  # Few enough that the system takes them in one wait.

_deadline: ContextVar[float] = ContextVar("deadline")


def send_by(deadline: float, client: httpx.Client, request: httpx.Request) -> httpx.Response:
    """`deadline` is on the clock of `time.monotonic`, and may be infinite."""
    _deadline.set(deadline)
    request.extensions["trace"] = _limit_new_connection
    request.extensions["timeout"] = {"connect": _time_to_connect()}
    return client.send(request)


def _time_to_connect() -> float:
    return min(max(_deadline.get() - monotonic(), 0.001), _CONNECT_SECONDS)


def _time_left() -> float | None:
    left = _deadline.get() - monotonic()
    if left <= 0:
        raise httpx.TimeoutException("timed out")
    return left if left < TIMEOUT_MAX else None


def _limit_new_connection(event: str, details: dict[str, Any]) -> None:
    if event.endswith("start_tls.started"):
        details["timeout"] = _time_to_connect()
    elif event.endswith(("connect_tcp.complete", "start_tls.complete")):
        stream = details["return_value"]
        read, write = stream.read, stream.write

        def write_in_pieces(buffer: bytes, timeout: object = None) -> None:
            for start in range(0, len(buffer), _PIECE_BYTES):
                write(buffer[start : start + _PIECE_BYTES], _time_left())

        stream.read = lambda max_bytes, timeout=None: read(max_bytes, _time_left())
        stream.write = write_in_pieces
