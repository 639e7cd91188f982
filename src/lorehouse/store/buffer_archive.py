"""What a buffer's key has flushed to long-term memory: its names there, and its rows."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select, update

from lorehouse.store.database import chunks
from lorehouse.store.filters import MemoryFilter
from lorehouse.store.namespaces import Counters
from lorehouse.store.schema import memory

SOURCE = "buffer"


def session_of(resource_id: str, key: str) -> str:
    """Where a key's flushed messages are in long-term memory."""
    return f"buffer:{resource_id}:{key}"


def speaker_of(role: str, session: str) -> str:
    """Who a flushed message is from. A role alone would make one person of all keys' users."""
    return f"{role}@{session.removeprefix('buffer:')}"


def role_of(speaker: str | None) -> str:
    return (speaker or "user").partition("@")[0]


def flushed_sessions(connection: Connection, namespace_id: int) -> list[tuple[str, str]]:
    """Each session that a key has flushed to, after its resource's id."""
    turn = memory.memories.c
    flushed = select(turn.session).where(
        turn.namespace_id == namespace_id, turn.session.startswith("buffer:")
    )
    return [(one.split(":")[1], one) for one in connection.scalars(flushed.distinct())]


def flushed_keys(connection: Connection, namespace_id: int, resource: str) -> list[str]:
    """The keys with messages in long-term memory. After an import, some have no window."""
    turn, prefix = memory.memories.c, session_of(resource, "")
    flushed = select(turn.session).where(
        turn.namespace_id == namespace_id,
        turn.source == SOURCE,
        func.substr(turn.session, 1, len(prefix)) == prefix,
    )
    return [session.removeprefix(prefix) for session in connection.scalars(flushed.distinct())]


def newest_flushed(
    connection: Connection,
    counters: Counters,
    session: str,
    now: int,
    kind: str,
    *,
    limit: int,
    after: int = 0,
) -> Sequence[int]:
    """The last rows of a key's flushed messages or of its summaries, above the row `after`."""
    flushed = memory.memories.c
    chosen = select(flushed.row).where(
        *MemoryFilter(labels={"session": [session], "kind": [kind]}, now=now).visible(counters),
        flushed.source == SOURCE,
        flushed.subject.is_(None),
        flushed.row > after,
    )
    return connection.scalars(chosen.order_by(flushed.row.desc()).limit(limit)).all()


def backdate_flushed(tx: Connection, rows: Sequence[int]) -> None:
    """Retention counts from when a message entered its window, not from its flush."""
    turn = memory.memories.c
    for some in chunks(rows):
        tx.execute(update(memory.memories).where(turn.row.in_(some)).values(created_at=turn.at))
