"""The checks before each buffer operation: the rate limit, the resource and its back end."""

import threading
import time
from dataclasses import dataclass, field
from functools import lru_cache
from weakref import WeakKeyDictionary

from lorehouse.core import notices
from lorehouse.core.call import Call
from lorehouse.core.engine import Core
from lorehouse.errors import NotFoundError, RateLimitError
from lorehouse.records.resources import BufferResource
from lorehouse.store import buffer_definitions

_MINUTE = 60.0


@dataclass
class _State:
    busy_until: dict[str, float] = field(default_factory=dict)
    """For each workspace: when its operations so far would end, were they evenly spread."""
    warned_of_redis: bool = False


_states: WeakKeyDictionary[Core, _State] = WeakKeyDictionary()
_lock = threading.Lock()


def admit(call: Call, resource_id: str) -> BufferResource:
    check_rate_limit(call, resource_id)
    definition = buffer_definitions.definition(call.reader, call.caller.id, resource_id)
    if definition is None:
        raise NotFoundError(
            f"workspace {call.caller.name!r} has no buffer resource {resource_id!r} defined"
        )
    return parse(definition)


@lru_cache(maxsize=1024)
def parse(definition: bytes) -> BufferResource:
    return BufferResource.model_validate_json(definition)


def check_rate_limit(call: Call, resource_id: str | None) -> None:
    # The key stays out of the audit log: it often names a person.
    call.resource = "LOCAL"
    call.details["buffer"] = resource_id
    limit = call.core.settings.buffers.rate_limit
    if limit is None:
        return
    with _lock:
        busy_until = _states.setdefault(call.core, _State()).busy_until
        now = time.monotonic()
        start = max(now, busy_until.get(call.caller.workspace_id, now))
        if (wait := start - now - _MINUTE * (limit - 1) / limit) > 0:
            raise RateLimitError(
                f"workspace {call.caller.name!r} is past its limit of {limit:,} buffer operations "
                f"a minute; try again in {wait:.1f} s",
                retry_after=wait,
            )
        busy_until[call.caller.workspace_id] = start + _MINUTE / limit


def has_redis(call: Call, resource: BufferResource) -> bool:
    return resource.persistence.type == "redis" and bool(call.core.settings.buffers.redis_url)


def warn_if_redis_is_missing(call: Call, resource: BufferResource) -> None:
    if resource.persistence.type != "redis" or has_redis(call, resource):
        return
    with _lock:
        state = _states.setdefault(call.core, _State())
        warned, state.warned_of_redis = state.warned_of_redis, True
    if not warned:
        notices.warn(
            f"buffer resource {resource.id!r} asks for Redis, and buffers.redis_url is not set, "
            "so the store holds its messages"
        )


def local_namespace(call: Call) -> int:
    return call.caller.readable(["LOCAL"])[0].id
