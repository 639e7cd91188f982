"""The caps on concurrency and on a day's tokens. They are kept in the store, for all processes."""

import uuid
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from lorehouse import times
from lorehouse.errors import RateLimitError
from lorehouse.settings.llm import LlmSettings
from lorehouse.store.database import Database, insert_new
from lorehouse.store.schema.extraction import llm_days, llm_requests

_GRACE = 30 * times.SECOND


class Permit(NamedTuple):
    id: str
    day: int
    tokens: int


def take(database: Database, settings: LlmSettings, tokens: int) -> Permit | None:
    """Take a place, and set aside the most that a request can cost. None if no place is free."""
    # Looking first keeps those who wait away from the write lock.
    with database.connect() as connection:
        if _is_full(connection, settings):
            return None
    with database.write() as tx:
        now = times.now()
        day = now // times.DAY
        insert_new(tx, llm_days, {"day": day, "tokens": 0})
        today = llm_days.c.day == day
        spent = tx.execute(select(llm_days.c.tokens).where(today).with_for_update()).scalar_one()
        if spent + tokens > settings.daily_tokens:
            raise RateLimitError(
                f"the LLM's budget is {settings.daily_tokens:,} tokens a day (llm.daily_tokens); "
                f"{spent:,} are spent and this request may need {tokens:,}. "
                "The count starts again at midnight UTC",
                retry_after=((day + 1) * times.DAY - now) / times.SECOND,
            )
        if _is_full(tx, settings):
            return None
        permit = Permit(uuid.uuid4().hex, day, tokens)
        until = now + int(settings.timeout_seconds * times.SECOND) + _GRACE
        tx.execute(delete(llm_requests).where(llm_requests.c.until <= now))
        tx.execute(insert(llm_requests).values(id=permit.id, until=until))
        tx.execute(update(llm_days).where(today).values(tokens=spent + tokens))
    return permit


def settle(database: Database, permit: Permit, tokens: int) -> None:
    """Free the place, and count what the request really cost."""
    corrected = llm_days.c.tokens + (tokens - permit.tokens)
    with database.write() as tx:
        tx.execute(update(llm_days).where(llm_days.c.day == permit.day).values(tokens=corrected))
        tx.execute(delete(llm_requests).where(llm_requests.c.id == permit.id))


def _is_full(connection: Connection, settings: LlmSettings) -> bool:
    running = select(func.count(llm_requests.c.id)).where(llm_requests.c.until > times.now())
    return connection.execute(running).scalar_one() >= settings.concurrency
