"""Idempotency keys: a write that is sent again gets its first answer, and is not done twice."""

import hashlib
from typing import Any, Generic, TypeVar, cast

from pydantic import BaseModel

from lorehouse.core.call import Call
from lorehouse.core.operation import Operation
from lorehouse.errors import ConflictError
from lorehouse.records import Memory, as_json
from lorehouse.store import replays
from lorehouse.store.database import Connection

Result = TypeVar("Result")

AUTOMATIC_KEY = ".auto"
"""Ends a key that a client made for its own attempts. Its caller's retry will have another."""


class AlreadyAnsweredError(Exception):
    """Rolls back the second of two requests that ran at once under one key."""


class Replay(Generic[Result]):
    def __init__(
        self, operation: Operation[..., Result], call: Call, key: str, arguments: BaseModel
    ) -> None:
        self._operation = operation
        self._call = call
        self._name = call.caller.id, _digest(key).hex()
        # A buffer's key often names a person. The retry brings it again, so it is not kept.
        self._echoed = {name: value for name, value in vars(arguments).items() if name == "key"}
        self._request = _digest(operation.name + arguments.model_dump_json())

    def is_answered(self) -> bool:
        return replays.find(self._call.reader, *self._name) is not None

    def keep(self, tx: Connection, result: Result) -> None:
        # No text is kept here, where forgetting would not reach it.
        answer: dict[str, Any] = {}
        if isinstance(result, Memory):
            answer = {"memory": [result.id, result.namespace]}
        elif not self._operation.secret:
            answer = {"value": _with(as_json(result), dict.fromkeys(self._echoed))}
        row = replays.ReplayRow(*self._name, self._request, answer, self._call.now)
        if not replays.add(tx, row):
            raise AlreadyAnsweredError

    def answer(self) -> Result:
        call = self._call
        kept = replays.find(call.reader, *self._name)
        assert kept is not None
        if kept.request != self._request:
            raise ConflictError("this idempotency key was already used for a different request")
        call.details["replayed"] = True
        if "value" in kept.answer:
            return self._operation.result.validate_python(_with(kept.answer["value"], self._echoed))
        if "memory" in kept.answer:
            return cast(Result, call.core.read_memory(call, *kept.answer["memory"]))
        raise ConflictError(
            f"this {self._operation.name} was already done, and its answer is not kept"
        )


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()


def _with(answer: Any, fields: dict[str, Any]) -> Any:
    return answer | fields if isinstance(answer, dict) else answer
