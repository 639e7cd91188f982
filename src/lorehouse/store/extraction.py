"""Schedule each session's extraction, track its progress, and read its next turns."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, Select, select, update

from lorehouse import times
from lorehouse.records.fields import UNOBSERVED
from lorehouse.store import jobs, memories
from lorehouse.store.database import upsert
from lorehouse.store.jobs import job
from lorehouse.store.memories import column
from lorehouse.store.namespaces import Counters
from lorehouse.store.rows import read_all
from lorehouse.store.schema import work
from lorehouse.store.schema.extraction import extracted

JOB = "extract"
SOURCE = "extraction"
"""The `source` of the memories that extraction makes."""


@dataclass
class TurnRow:
    row: int
    session: str | None
    fingerprint: bytes


def key_of(namespace_id: int, session: str | None) -> str:
    digest = hashlib.blake2b(json.dumps(session).encode(), digest_size=16).hexdigest()
    return f"{namespace_id}:{digest}"


def schedule(tx: Connection, namespace_id: int, session: str | None, at: int) -> None:
    """Have the session extracted at `at`, whether that is sooner or later than was planned."""
    key = key_of(namespace_id, session)
    # The time is in the payload too: a job that is asked for while it runs is run again at once.
    jobs.enqueue(tx, JOB, key, namespace_id, payload={"session": session, "due": at}, run_at=at)
    waiting = (job.kind == JOB) & (job.key == key) & ~jobs.has_failed()
    tx.execute(update(work.jobs).where(waiting).values(run_at=at))


def last_row(connection: Connection, key: str) -> int:
    return int(connection.scalar(select(extracted.c.last_row).where(extracted.c.key == key)) or 0)


def progress(connection: Connection, counters: Counters) -> dict[str, int]:
    """The last row that was read of each of a namespace's sessions, by its key."""
    here = extracted.c.last_row.between(counters.row(0), counters.row(counters.last_number))
    return {row.key: row.last_row for row in connection.execute(select(extracted).where(here))}


def advance(tx: Connection, key: str, row: int) -> None:
    statement = upsert(tx.dialect.name, extracted).values(key=key, last_row=row)
    tx.execute(statement.on_conflict_do_update(index_elements=["key"], set_={"last_row": row}))


def turns(connection: Connection, namespace_id: int) -> list[TurnRow]:
    every = select(column.row, column.session, column.fingerprint).order_by(column.row)
    here = every.where(column.namespace_id == namespace_id, column.kind == "turn")
    return read_all(TurnRow, connection.execute(here))


def unread(
    connection: Connection, counters: Counters, session: str | None, after: int, limit: int
) -> list[int]:
    new = _current(counters, "turn").where(column.session == session, column.row > after)
    new = new.where(~memories.has_tag(UNOBSERVED))
    return list(connection.scalars(new.order_by(column.row).limit(limit)))


def last_summary(connection: Connection, counters: Counters, session: str | None) -> list[int]:
    """Its row, or no row."""
    ours = _current(counters, "summary").where(column.session == session, column.source == SOURCE)
    return list(connection.scalars(ours.order_by(column.row.desc()).limit(1)))


def facts_about(
    connection: Connection, counters: Counters, subjects: Collection[str], size: int, limit: int
) -> list[int]:
    """The rows of the newest, of up to `size` bytes each."""
    theirs = _current(counters, "fact").where(column.subject.in_(subjects), column.size <= size)
    return list(connection.scalars(theirs.order_by(column.row.desc()).limit(limit)))


def _current(counters: Counters, kind: str) -> Select[int]:
    return select(column.row).where(
        column.namespace_id == counters.id,
        column.kind == kind,
        column.replaced_at.is_(None),
        memories.kept(counters.retention, times.now()),
    )
