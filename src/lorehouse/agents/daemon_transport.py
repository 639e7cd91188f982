"""A transport that sends calls to the daemon, so that its client loads no model of its own."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TypeVar

from lorehouse import errors
from lorehouse.agents import files, link
from lorehouse.agents.addresses import StoreAddress, default_store
from lorehouse.core import notices
from lorehouse.errors import InvalidInputError
from lorehouse.records import as_json

if TYPE_CHECKING:
    from lorehouse.core.operation import Operation

Result = TypeVar("Result")

_PATIENCE_SECONDS = 5


class DaemonTransport:
    where = None

    def __init__(self, address: StoreAddress, user: str | None = None) -> None:
        self._address, self._user = address, user

    def run(
        self,
        operation: Operation[..., Result],
        arguments: Mapping[str, Any],
        idempotency_key: str | None = None,
    ) -> Result:
        request = {
            "do": "run",
            "address": asdict(self._address),
            "user": self._user,
            "operation": operation.name,
            "arguments": json.loads(json.dumps(dict(arguments), default=as_json)),
            "idempotency_key": idempotency_key,
        }
        try:
            answer = link.ask(request, None)
        except OSError as error:
            raise errors.UnavailableError(f"cannot reach the background process: {error}") from None
        return operation.result.validate_python(_result(answer))

    def for_user(self, user: str) -> DaemonTransport:
        return DaemonTransport(self._address, user)

    def close(self) -> None:
        pass


def read_if_open(address: StoreAddress, operation: str, arguments: Mapping[str, Any]) -> Any:
    """A read's result as JSON, if the background process has the store open already; else None.

    With no project, this reads as the owner of `address.db` or of the configured store.
    """
    if address.project is None:
        try:
            configured = files.configuration()
        except (OSError, ValueError, InvalidInputError):  # Opening the store will say why.
            return None
        if address.token or configured.get("token"):
            return None
        store = address.db or configured.get("db") or default_store()
        address = StoreAddress(db=files.absolute(str(store)))
    request = {
        "do": "read",
        "address": asdict(address),
        "operation": operation,
        "arguments": arguments,
        "environment": link.environment(),
    }
    answer = link.ask_if_running(request, _PATIENCE_SECONDS)
    return _result(answer) if answer.keys() & {"result", "error"} else None


def _result(answer: dict[str, Any]) -> Any:
    if "error" in answer:
        raise getattr(errors, answer["kind"], errors.LorehouseError)(answer["error"])
    for message in answer["warnings"]:
        notices.warn(message)
    return answer["result"]
