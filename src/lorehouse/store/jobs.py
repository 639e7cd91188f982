"""The job queue. A job is one row, named by its kind and key, and deleted when it is done."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    bindparam,
    case,
    delete,
    func,
    select,
    true,
    update,
)

from lorehouse import times
from lorehouse.store.database import upsert
from lorehouse.store.memories import Stored
from lorehouse.store.schema.memory import namespaces
from lorehouse.store.schema.work import jobs

LEASE = 15 * times.SECOND

job = jobs.c


def enqueue(
    tx: Connection,
    kind: str,
    key: object,
    namespace_id: int | None,
    *,
    payload: dict[str, Any] | None = None,
    run_at: int | None = None,
) -> None:
    """Ask for a job. One that is already waiting runs once, at the earlier of the two times."""
    tx.execute(
        _enqueue_statement(tx.dialect.name),
        {
            "kind": kind,
            "key": str(key),
            "namespace_id": namespace_id,
            "payload": payload or {},
            "requests": 1,
            "run_at": times.now() if run_at is None else run_at,
            "attempts": 0,
            "given_up": False,
            "lease_until": 0,
        },
    )


@cache
def _enqueue_statement(dialect: str) -> Any:
    statement = upsert(dialect, jobs)
    asked = statement.excluded
    # A new request does not cut a failing job's backoff short, but does revive one given up.
    sooner = job.given_up | ((job.attempts == 0) & (asked.run_at < job.run_at))
    return statement.on_conflict_do_update(
        index_elements=["kind", "key"],
        set_={
            "requests": job.requests + 1,
            "payload": asked.payload,
            "run_at": case((sooner, asked.run_at), else_=job.run_at),
            "attempts": case((job.given_up, 0), else_=job.attempts),
            "given_up": asked.given_up,
        },
    )


def within(namespace_ids: Collection[int] | None) -> ColumnElement[bool]:
    return true() if namespace_ids is None else job.namespace_id.in_(namespace_ids)


def due() -> ColumnElement[bool]:
    return (job.run_at <= times.now()) & ~job.given_up


def has_failed() -> ColumnElement[bool]:
    return job.last_error.is_not(None)


def find(connection: Connection, *conditions: ColumnElement[bool], limit: int) -> Sequence[Stored]:
    return connection.execute(
        select(jobs, namespaces.c.name.label("namespace"))
        .outerjoin(namespaces, namespaces.c.id == job.namespace_id)
        .where(*conditions)
        .order_by(job.id)
        .limit(limit)
    ).all()


def count(connection: Connection, *conditions: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count(job.id)).where(*conditions)).scalar_one()


def next_free(connection: Connection, wanted: ColumnElement[bool]) -> Sequence[int]:
    free = select(job.id).where(wanted, job.lease_until < times.now())
    return connection.scalars(free.order_by(job.run_at, job.id).limit(8)).all()


def claim(tx: Connection, job_id: int, wanted: ColumnElement[bool], lease: str) -> Stored | None:
    """Take the job if it is still free. The attempt counts now, in case it kills the process."""
    now = times.now()
    return tx.execute(
        update(jobs)
        .where(job.id == job_id, wanted, job.lease_until < now)
        .values(lease=lease, lease_until=now + LEASE, attempts=job.attempts + 1)
        .returning(jobs)
    ).first()


_HELD = (job.id == bindparam("held_id")) & (job.lease == bindparam("held_lease"))
_UPDATE = update(jobs).where(_HELD)
_FINISH = delete(jobs).where(_HELD, job.requests == bindparam("seen"))


def change(tx: Connection, held: Stored, **values: object) -> bool:
    """Change a claimed job. False if its lease has passed to someone else."""
    chosen = {"held_id": held.id, "held_lease": held.lease}
    return tx.execute(_UPDATE, chosen | values).rowcount == 1


def release(tx: Connection, held: Stored, **values: object) -> bool:
    return change(tx, held, lease=None, lease_until=0, **values)


def finish(tx: Connection, held: Stored, again_at: int | None) -> bool:
    """End a run that went well. A job that was asked for in the meantime runs again at once."""
    chosen = {"held_id": held.id, "held_lease": held.lease, "seen": held.requests}
    if again_at is None and tx.execute(_FINISH, chosen).rowcount:
        return True
    now = times.now()
    run_at = case((job.requests == held.requests, again_at or now), else_=now)
    fresh = {"lease": None, "lease_until": 0, "attempts": 0, "last_error": None}
    return tx.execute(_UPDATE.values(run_at=run_at, **fresh), chosen).rowcount == 1


def retry(tx: Connection, *conditions: ColumnElement[bool]) -> int:
    statement = update(jobs).where(has_failed(), *conditions)
    again = {"run_at": times.now(), "attempts": 0, "given_up": False, "last_error": None}
    return tx.execute(statement.values(again)).rowcount
