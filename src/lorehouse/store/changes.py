"""What an index reads to catch up with its namespace, and the vectors that embedding adds."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, bindparam, insert, select

from lorehouse.store.database import chunks
from lorehouse.store.memories import Stored, column
from lorehouse.store.namespaces import Counters
from lorehouse.store.schema.memory import memories, texts, tombstones, vectors

_PIECE = 20_000

_WITH_TEXT = memories.join(texts, texts.c.id == column.text_id)
_IN_RANGE = (column.row > bindparam("after")) & (column.row <= bindparam("through"))
_ENTRIES = (
    select(
        column.row,
        texts.c.analysis,
        *column["kind", "author", "speaker", "subject", "session", "at", "valid_from"],
        *column["replaced_at", "expires_at", "pinned", "tags", "created_at"],
    )
    .select_from(_WITH_TEXT)
    .order_by(column.row)
)
_NEW_ENTRIES = _ENTRIES.where(_IN_RANGE).limit(_PIECE)
_THESE_ENTRIES = _ENTRIES.where(column.row.in_(bindparam("rows")))
_CHANGED = select(column.row).where(
    column.namespace_id == bindparam("namespace"), column.version > bindparam("version")
)
_REMOVED = select(tombstones.c.row).where(
    tombstones.c.namespace_id == bindparam("namespace"),
    tombstones.c.version > bindparam("version"),
    tombstones.c.row.is_not(None),
)
_VECTORS = (
    select(vectors)
    .where(vectors.c.row > bindparam("after"), vectors.c.row <= bindparam("through"))
    .order_by(vectors.c.row)
    .limit(_PIECE)
)
_UNEMBEDDED = (
    select(column.row, texts.c.analysis, texts.c.body)
    .select_from(_WITH_TEXT)
    .where(_IN_RANGE)
    .order_by(column.row)
    .limit(bindparam("limit"))
)
_PRESENT = select(column.row).where(_IN_RANGE)


def entries(
    connection: Connection, now: Counters, known: Counters | None
) -> Iterator[Sequence[Stored]]:
    """The rows written or changed since `known`, in row order, in pieces."""
    if known is not None:
        changed = connection.scalars(_CHANGED, {"namespace": now.id, "version": known.version})
        for rows in chunks(sorted(changed)):
            yield connection.execute(_THESE_ENTRIES, {"rows": rows}).all()
        return
    bounds = {"after": now.row(0), "through": now.row(now.last_number)}
    while piece := connection.execute(_NEW_ENTRIES, bounds).all():
        yield piece
        bounds["after"] = piece[-1].row


def removed(connection: Connection, known: Counters) -> list[int]:
    return list(connection.scalars(_REMOVED, {"namespace": known.id, "version": known.version}))


def new_vectors(
    connection: Connection, now: Counters, known: Counters | None
) -> Iterator[Sequence[Stored]]:
    after, through = now.row(known.embedded_number if known else 0), now.row(now.embedded_number)
    while after < through and (
        piece := connection.execute(_VECTORS, {"after": after, "through": through}).all()
    ):
        yield piece
        after = piece[-1].row


def unembedded(connection: Connection, counters: Counters, limit: int) -> Sequence[Stored]:
    return connection.execute(_UNEMBEDDED, _unembedded_range(counters) | {"limit": limit}).all()


def add_vectors(tx: Connection, counters: Counters, packed: dict[int, bytes]) -> None:
    """Store the vectors of those rows that were not forgotten in the meantime."""
    bounds = _unembedded_range(counters) | {"through": max(packed, default=0)}
    if rows := tx.scalars(_PRESENT, bounds).all():
        tx.execute(insert(vectors), [{"row": row, "packed": packed[row]} for row in rows])


def _unembedded_range(counters: Counters) -> dict[str, int]:
    return {
        "after": counters.row(counters.embedded_number),
        "through": counters.row(counters.last_number),
    }
