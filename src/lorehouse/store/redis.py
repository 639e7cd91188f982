"""Buffered messages in Redis: one sorted set for each window, scored by the messages' numbers.

The window's row in SQL says which numbers count. So a message written here exists only once that
row commits, and one is trimmed only after the commit that archived it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from lorehouse import interpreter
from lorehouse.errors import InvalidInputError, StoreError, UnavailableError
from lorehouse.settings.sections import BufferSettings

_TIMEOUT_SECONDS = 5
# The store decides when a key has expired. Redis follows later, whatever its clock says.
_GRACE_MS = 3_600_000


class Redis:
    def __init__(self, url: str) -> None:
        try:
            import redis
            from redis.backoff import NoBackoff
            from redis.retry import Retry
        except ImportError as error:
            raise StoreError("Redis needs the `redis` extra of lorehouse") from error
        self._failure = redis.RedisError
        try:
            # One retry replaces a connection that a restart broke. Every command here can repeat.
            self._client: Any = redis.Redis.from_url(
                url,
                socket_timeout=_TIMEOUT_SECONDS,
                socket_connect_timeout=_TIMEOUT_SECONDS,
                retry=Retry(NoBackoff(), 1),
            )
        except ValueError:
            raise InvalidInputError(
                "buffers.redis_url is malformed; write redis://USER:PASSWORD@HOST:PORT/NUMBER"
            ) from None

    def ping(self) -> None:
        with self._explained():
            self._client.ping()

    def put(self, generation: str, start: int, bodies: Sequence[bytes], life: int | None) -> None:
        """`life` is in microseconds."""
        name = _name(generation)
        with self._explained(), self._client.pipeline() as atomic:
            # Whatever has these numbers is left from a write that never committed.
            atomic.zremrangebyscore(name, start, "+inf")
            # With its number in it, a message that is put again is a copy. Else it would move,
            # and be lost if the write did not commit.
            atomic.zadd(name, {b"%d %b" % (n, body): n for n, body in enumerate(bodies, start)})
            if life is None:
                atomic.persist(name)
            else:
                atomic.pexpire(name, life // 1000 + _GRACE_MS)
            atomic.execute()

    def get(self, generation: str, start: int, stop: int) -> Sequence[bytes]:
        with self._explained():
            members = self._client.zrangebyscore(_name(generation), start, stop - 1)
        return [member.partition(b" ")[2] for member in members]

    def trim(self, generation: str, before: int | None) -> None:
        with self._explained():
            last = "+inf" if before is None else before - 1
            self._client.zremrangebyscore(_name(generation), "-inf", last)

    def is_durable(self) -> bool:
        with self._explained():
            found = self._client.config_get("append*")
        return bool(found.get("appendonly") == "yes" and found.get("appendfsync") == "always")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with interpreter.letting_others_run():
                yield
        except self._failure as error:
            # A pipeline's error quotes its command, and with it a message.
            cause = str(error).rpartition("caused error: ")[2]
            raise UnavailableError(
                f"Redis is unavailable ({cause}); check that it is running at buffers.redis_url"
            ) from None


def connect(settings: BufferSettings) -> Redis:
    if settings.redis_url is None:
        raise StoreError("these messages are in Redis, and buffers.redis_url is not set here")
    return _shared(settings.redis_url.get_secret_value())


def warnings(settings: BufferSettings) -> list[str]:
    if settings.redis_url is None:
        return []
    try:
        server = connect(settings)
        server.ping()
    except (StoreError, InvalidInputError) as error:
        return [str(error)]
    risk = "so a crash can lose buffered messages that were acknowledged"
    try:
        if server.is_durable():
            return []
    except UnavailableError:  # Managed services forbid CONFIG.
        return [f"Redis does not say whether it has `appendfsync always`, {risk}"]
    return [f"Redis does not have `appendonly yes` and `appendfsync always`, {risk}"]


@cache
def _shared(url: str) -> Redis:
    return Redis(url)


def _name(generation: str) -> str:
    return f"lorehouse:buffer:{generation}"
