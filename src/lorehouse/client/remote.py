"""The transport to a server: the same results, errors and warnings as from an embedded core."""

import copy
import json
import math
import random
import re
import uuid
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from time import monotonic, sleep
from typing import Any, Self, TypeVar, cast
from urllib.parse import quote

import httpx

from lorehouse import errors, times
from lorehouse.client import wire
from lorehouse.client.deadlines import send_by
from lorehouse.client.forgetting import FORGETS, forget_here_too
from lorehouse.core import notices
from lorehouse.core.access import AUDIT, READ
from lorehouse.core.idempotency import AUTOMATIC_KEY
from lorehouse.core.operation import Operation
from lorehouse.errors import (
    MAY_BE_KEPT,
    AuthenticationError,
    InvalidInputError,
    LimitError,
    LorehouseError,
    NotFoundError,
    PermissionDeniedError,
    RateLimitError,
    StoreError,
    UnavailableError,
)
from lorehouse.records import as_json
from lorehouse.records.users import caller_id, workspace_of
from lorehouse.version import __version__

Result = TypeVar("Result")

_ERRORS = {
    kind.code: kind
    for kind in vars(errors).values()
    if isinstance(kind, type) and issubclass(kind, LorehouseError)
}
_LLM_TIMEOUTS = 10  # A call that waits for an LLM gets this many times as long.
_PAUSES = (0.1, 0.4, 1.2)
_LONGEST_PAUSE = 30
_NOT_CONNECTED = (httpx.ConnectError, httpx.ConnectTimeout)

_url = lru_cache(maxsize=256)(httpx.URL)  # Parsing one is a tenth of the work of a request.


class Remote:
    def __init__(self, address: str, token: str | None, timeout: float) -> None:
        url = _parse(address)
        self.where = str(url).rstrip("/")
        self._caller: dict[str, str] = {}
        self._user: str | None = None
        self._timeout = timeout
        token = (token or "").strip()
        if not re.fullmatch(r"[!-~]*", token):
            raise AuthenticationError("the token holds characters that no token has")
        headers = {"User-Agent": f"lorehouse/{__version__}", "Content-Type": "application/json"}
        self._http = httpx.Client(
            headers=headers | ({"Authorization": f"Bearer {token}"} if token else {}),
            # A proxy that the environment names has no business with this machine's own traffic.
            trust_env=not wire.is_loopback(url.host),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=64),
        )

    def check(self, workspace: str | None) -> None:
        """Fail now, as opening a database does, if the server or the token is not right."""
        try:
            caller = self._send("GET", "", self._timeout, {}, None).json()["workspace"]
        except NotFoundError:
            raise InvalidInputError(
                f"there is no API under {self.where}; give the server's address with no path"
            ) from None
        self._caller = {name: caller[name] for name in ("id", "name")}
        if workspace not in (None, caller["id"], caller["name"]):
            raise PermissionDeniedError(f"the token is not for workspace {workspace!r}")

    def run(
        self,
        operation: Operation[..., Result],
        arguments: Mapping[str, Any],
        idempotency_key: str | None = None,
    ) -> Result:
        if self._http.is_closed:
            raise StoreError("this store was closed")
        if not operation.remote:
            raise PermissionDeniedError(
                f"only the store's owner may {operation.name}, and not through a server: "
                "open the database itself"
            )
        send = partial(self._run, operation, arguments, idempotency_key)
        if operation.name not in FORGETS:
            return send()
        given = vars(operation.validate(arguments))
        return cast(Result, forget_here_too(operation.name, given, self.where, self._caller, send))

    def _run(
        self,
        operation: Operation[..., Result],
        arguments: Mapping[str, Any],
        idempotency_key: str | None,
    ) -> Result:
        headers = {wire.ZONE_HEADER: times.local().strftime("%z")}
        if self._user is not None:
            headers[wire.USER_HEADER] = quote(self._user, safe="")
        if idempotency_key or operation.action not in (READ, AUDIT):
            headers[wire.IDEMPOTENCY_HEADER] = idempotency_key or uuid.uuid4().hex + AUTOMATIC_KEY
        body = _encode(operation, arguments)
        seconds = self._time_for(operation.name, arguments)
        response = self._send("POST", f"/{operation.name}", seconds, headers, body)
        for message in json.loads(response.headers.get(wire.WARNINGS_HEADER, "[]")):
            notices.warn(message)
        return operation.result.validate_json(response.content)

    def for_user(self, user: str) -> Self:
        other = copy.copy(self)
        other._user = user
        other._caller = dict.fromkeys(
            self._caller, caller_id(workspace_of(self._caller["id"]), user)
        )
        return other

    def close(self) -> None:
        if self._user is None:
            self._http.close()

    def _time_for(self, operation: str, arguments: Mapping[str, Any]) -> float:
        if operation == "drain":
            limit = arguments.get("timeout")
            return math.inf if limit is None else float(limit) + self._timeout
        return self._timeout * (_LLM_TIMEOUTS if operation in wire.LONG_OPERATIONS else 1)

    def _send(
        self, method: str, path: str, seconds: float, headers: Mapping[str, str], body: bytes | None
    ) -> httpx.Response:
        """Every attempt carries the same idempotency key, so a write is done once at most."""
        url, deadline = _url(self.where + wire.API + path), monotonic() + seconds
        request = self._http.build_request(method, url, headers=headers, content=body)
        # A quarter of the timeout is left for a second attempt, should the first one stall.
        each, pauses = seconds - self._timeout / 4, iter(_PAUSES)
        failure: LorehouseError | None = None
        may_be_kept = False
        while True:
            try:
                response = send_by(min(deadline, monotonic() + each), self._http, request)
            except httpx.RequestError as error:
                may_be_kept |= not isinstance(error, _NOT_CONNECTED)
                if failure is None or monotonic() < deadline:  # Else the earlier cause says more.
                    failure = self._no_answer(error)
                at_least = 0
            else:
                if response.is_success and wire.VERSION_HEADER in response.headers:
                    return response
                failure, at_least = self._failure(response), _retry_after(response)
                if not isinstance(failure, RateLimitError | UnavailableError):
                    raise failure
                may_be_kept |= response.status_code in (502, 504) or MAY_BE_KEPT in str(failure)
            if not _pause(pauses, at_least, deadline):
                break
        if may_be_kept and wire.IDEMPOTENCY_HEADER in headers and MAY_BE_KEPT not in str(failure):
            raise UnavailableError(f"{failure}. {MAY_BE_KEPT}")
        raise failure

    def _no_answer(self, error: httpx.RequestError) -> UnavailableError:
        advice = "check the address, and that `lorehouse serve` is running"
        if isinstance(error, httpx.TimeoutException) and not isinstance(error, _NOT_CONNECTED):
            advice = "if the server or the line is only slow, raise the setting `timeout_seconds`"
        cause = str(error) or type(error).__name__
        return UnavailableError(f"no answer from {self.where} ({cause}); {advice}")

    def _failure(self, response: httpx.Response) -> LorehouseError:
        status = f"{response.status_code} {response.reason_phrase}"
        if wire.VERSION_HEADER in response.headers and response.is_error:
            body = response.json()
            kind, message = _ERRORS.get(body["code"], LorehouseError), body["error"]
        elif response.status_code in _FROM_PROXIES:
            kind, message = _FROM_PROXIES[response.status_code], f"{self.where} answered {status}"
        else:
            moved = f", to {response.headers['location']}" if response.has_redirect_location else ""
            return StoreError(
                f"{self.where} is not a Lorehouse server: it answered {status}{moved}"
            )
        if kind is RateLimitError:
            return RateLimitError(message, _retry_after(response) or 1)
        return kind(message)


_FROM_PROXIES: dict[int, type[LorehouseError]] = {
    413: LimitError,
    429: RateLimitError,
    502: UnavailableError,
    503: UnavailableError,
    504: UnavailableError,
}


def _parse(address: str) -> httpx.URL:
    try:
        url = httpx.URL(address.strip())
        if url.host and not (url.userinfo or url.query or url.fragment) and (url.port or 0) < 2**16:
            return url
    except (httpx.InvalidURL, UnicodeError):
        pass
    # The address is not quoted, because it may hold a password.
    raise InvalidInputError(
        "the server's address is malformed; write http(s)://HOST:PORT, and give the token apart"
    )


def _encode(operation: Operation[..., Any], arguments: Mapping[str, Any]) -> bytes:
    # Validating here refuses what JSON cannot hold in the same words as an embedded core does.
    valid = operation.validate(arguments).model_dump(exclude_unset=True, warnings=False)
    try:
        text = json.dumps(valid, ensure_ascii=False, default=as_json)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInputError(f"the arguments cannot be sent as JSON: {error}") from None
    return text.encode(errors="backslashreplace")  # A lone surrogate becomes its JSON escape.


def _retry_after(response: httpx.Response) -> int:
    seconds = response.headers.get("Retry-After", "")
    return int(seconds) if seconds.isdecimal() else 0


def _pause(pauses: Iterator[float], at_least: float, deadline: float) -> bool:
    """Wait before another attempt. False if there is to be none."""
    pause = next(pauses, None)
    if pause is None or at_least > _LONGEST_PAUSE:
        return False
    pause = max(at_least, pause * random.uniform(0.75, 1.25))
    if monotonic() + pause >= deadline:
        return False
    sleep(pause)
    return True
