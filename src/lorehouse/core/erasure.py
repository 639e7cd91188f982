"""Make memories gone: from every read, from what was derived from them, and from the disk."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, func, select

from lorehouse import times
from lorehouse.core import feed
from lorehouse.core.worker import Run
from lorehouse.errors import JobError, UnavailableError
from lorehouse.store import derivations, jobs, memories, namespaces, texts, tombstones
from lorehouse.store.database import Database
from lorehouse.store.derivations import Ref
from lorehouse.store.memories import Stored, column
from lorehouse.store.namespaces import Counters
from lorehouse.store.sqlite import SqliteDatabase

_SWEEP_ROWS = 5_000
# Rewriting the file blocks writers, so it waits until there is this much to gain, and a quarter.
_COMPACT_BYTES = 16_000_000


def erase(tx: Connection, refs: Collection[Ref]) -> set[Ref]:
    """Erase these memories, every revision, and what falls with them. Gives those that went."""
    locked: dict[int, Counters] = {}
    # Until a source's namespace is locked, something new can still be derived from it.
    while True:
        doomed = derivations.falling_with(tx, refs)
        if not (more := {ref.namespace_id for ref in doomed} - locked.keys()):
            break
        locked |= namespaces.lock(tx, more)
    gone: set[Ref] = set()
    for namespace_id, ids in derivations.by_namespace(doomed).items():
        revisions = memories.having(tx, namespace_id, "id", ids)
        _remove(tx, locked[namespace_id], revisions)
        gone.update(Ref(namespace_id, revision.id) for revision in revisions)
    derivations.unlink(tx, gone)
    return gone


def _remove(tx: Connection, counters: Counters, revisions: Sequence[Stored]) -> None:
    if revisions:
        tombstones.bury(tx, counters, revisions)
        memories.remove(tx, counters, revisions)
        feed.erase_about(tx, counters.id, revisions)
        # Asked for in the same transaction, so that a crash cannot leave the WAL as it is.
        jobs.enqueue(tx, "erase", counters.id, counters.id)


def scrub(database: Database) -> bool:
    """After a commit that erased text: clear its old pages too. False if that has to wait."""
    try:
        return not isinstance(database, SqliteDatabase) or database.truncate_log()
    except UnavailableError:
        return False  # The `erase` job meets the same error, and keeps it.


def finish_erasure(run: Run) -> None:
    """The `erase` job."""
    database = run.core.database
    if not isinstance(database, SqliteDatabase):
        return
    with database.connect() as connection:
        erased = texts.erased_bytes(connection)
    if erased > max(_COMPACT_BYTES, database.path.stat().st_size // 4):
        texts.compact(database)
    if not database.truncate_log():
        raise JobError("erasure is pending: a long read keeps old pages in the write-ahead log")


def sweep(run: Run) -> None:
    """The `sweep` job: erase what has expired. Reads have been hiding it since then."""
    with run.commit() as tx:
        counters = namespaces.lock_one(tx, run.namespace_id)
        here = column.namespace_id == counters.id
        lapsed = tx.execute(
            select(*column)
            .where(here, ~memories.kept(counters.retention, times.now()))
            .limit(_SWEEP_ROWS)
        ).all()
        # An old revision may lapse before the memory does; then only that revision goes.
        current = memories.having(tx, counters.id, "id", [one.id for one in lapsed], current=True)
        living = {one.id for one in current} - {one.id for one in lapsed if one.replaced_at is None}
        _remove(tx, counters, [one for one in lapsed if one.id in living])
        erase(tx, {Ref(counters.id, one.id) for one in lapsed if one.id not in living})
        expires_at, oldest = tx.execute(
            select(func.min(column.expires_at), func.min(column.created_at)).where(here)
        ).one()
        if oldest is not None and (at := memories.expiry(expires_at, oldest, counters.retention)):
            run.again(at)
