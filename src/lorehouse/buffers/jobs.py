"""Background work: erase what has expired, and what Redis holds past a commit."""

from sqlalchemy import func, select

from lorehouse import times
from lorehouse.core.worker import Run
from lorehouse.store import buffers, redis
from lorehouse.store.buffers import column

_SWEEP_KEYS = 500


def trim(run: Run) -> None:
    """The `buffer_trim` job."""
    redis.connect(run.core.settings.buffers).trim(run.key, run.payload["before"])


def sweep(run: Run) -> None:
    """The `buffer_sweep` job, for one workspace. Reads have been hiding these keys already."""
    mine, expired = column.workspace_id == run.key, column.expires_at <= times.now()
    with run.commit() as tx:
        some = tx.scalars(select(column.generation).where(mine, expired).limit(_SWEEP_KEYS)).all()
        lapsed = buffers.lock_all(tx, column.generation.in_(some), expired)
        if lapsed:
            buffers.remove(tx, [one for one in lapsed if not one.archived], run.namespace_id)
        # A key with an archive stays known, so that a clear with `*` finds it.
        for window in (one for one in lapsed if one.archived):
            buffers.erase_quotes(tx, window)
            window.empty()
            buffers.trim(tx, window, run.namespace_id)
            buffers.save(tx, window)
        if at := tx.scalar(select(func.min(column.expires_at)).where(mine)):
            run.again(at)
