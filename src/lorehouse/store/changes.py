"""What an index reads to catch up with its namespace.

It is read by the column: the database joins each column of many rows into one value. That takes
half the time of making a tuple for each row, and the driver does it without holding the GIL, so
a cold load does not slow other requests.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    LargeBinary,
    Text,
    bindparam,
    cast,
    func,
    literal,
    select,
)

from lorehouse.store import memories
from lorehouse.store.database import chunks
from lorehouse.store.memories import column
from lorehouse.store.namespaces import Counters
from lorehouse.store.schema import memory
from lorehouse.store.schema.memory import texts, tombstones, vectors

Columns = dict[str, Any]
"""For each field, its values in row order."""

_PIECE_ROWS = 20_000
# Of text. What is joined is a few times that at most, far below either database's 1 GB a value.
_PIECE_BYTES = 32_000_000
_BETWEEN = "\x1f"  # No label holds a control character.

_LABELS = ("kind", "author", "speaker", "subject", "session")
_AFTER, _THROUGH = (
    bindparam("after", type_=column.row.type),
    bindparam("through", type_=column.row.type),
)
_SIZE = select(func.sum(column.size)).where(column.row > _AFTER, column.row <= _THROUGH)
_CHANGED = select(column.row).where(
    column.namespace_id == bindparam("namespace"), column.version > bindparam("version")
)
_REMOVED = select(tombstones.c.row).where(
    tombstones.c.namespace_id == bindparam("namespace"),
    tombstones.c.version > bindparam("version"),
    tombstones.c.row.is_not(None),
)


def entries(connection: Connection, now: Counters, known: Counters | None) -> Iterator[Columns]:
    """The rows written or changed since `known`, in row order, in pieces."""
    dialect = connection.dialect.name
    if known is not None and known.last_number:
        changed = connection.scalars(_CHANGED, {"namespace": now.id, "version": known.version})
        old = sorted(row for row in changed if row <= now.row(known.last_number))
        for rows in chunks(old, 100):
            statement = _entries(dialect, now.retention, listed=True)
            yield from _read(connection, statement, {"rows": rows})
    for bounds in _ranges(connection, now, known.last_number if known else 0, now.last_number):
        yield from _read(connection, _entries(dialect, now.retention, listed=False), bounds)


def removed(connection: Connection, known: Counters) -> list[int]:
    return list(connection.scalars(_REMOVED, {"namespace": known.id, "version": known.version}))


def new_vectors(connection: Connection, now: Counters, known: Counters | None) -> Iterator[Columns]:
    after = known.embedded_number if known else 0
    for bounds in _ranges(connection, now, after, now.embedded_number):
        yield from _read(connection, _vectors(connection.dialect.name), bounds)


def _ranges(
    connection: Connection, counters: Counters, after: int, through: int
) -> Iterator[dict[str, int]]:
    while after < through:
        count = min(_PIECE_ROWS, through - after)
        while True:
            bounds = {"after": counters.row(after), "through": counters.row(after + count)}
            small = count < 32 or counters.stored_bytes <= _PIECE_BYTES
            if small or (connection.scalar(_SIZE, bounds) or 0) <= _PIECE_BYTES:
                break
            count //= 2
        yield bounds
        after += count


@lru_cache(maxsize=64)
def _entries(dialect: str, retention: int | None, *, listed: bool) -> Executable:
    chosen = (column.row > _AFTER) & (column.row <= _THROUGH)
    return (
        select(
            *_blobs(dialect, texts.c.analysis),
            *(_joined(column[name], name) for name in ("row", "at", "tags", *_LABELS)),
            _joined(func.nullif(column.valid_from, column.at), "valid_from"),
            _joined(column.replaced_at, "replaced_at"),
            _joined(memories.lapses_at(retention), "expires_at"),
            _joined(cast(column.pinned, column.size.type), "pinned"),
        )
        .select_from(memory.memories.join(texts, texts.c.id == column.text_id))
        .where(column.row.in_(bindparam("rows")) if listed else chosen)
    )


@lru_cache(maxsize=2)
def _vectors(dialect: str) -> Executable:
    return select(*_blobs(dialect, vectors.c.packed), _joined(vectors.c.row, "row")).where(
        vectors.c.row > _AFTER, vectors.c.row <= _THROUGH
    )


def _joined(values: ColumnElement[Any], name: str) -> ColumnElement[str]:
    return func.aggregate_strings(func.coalesce(cast(values, Text), ""), _BETWEEN).label(name)


def _blobs(dialect: str, values: Any) -> tuple[ColumnElement[Any], ...]:
    join = func.group_concat if dialect == "sqlite" else func.string_agg
    joined = cast(join(values, literal(b"", LargeBinary)), LargeBinary)
    return joined.label(values.name), _joined(func.length(values), "sizes")


def _read(
    connection: Connection, statement: Executable, values: Mapping[str, Any]
) -> Iterator[Columns]:
    joined = connection.execute(statement, values).one()._asdict()
    if joined["row"] is None:
        return
    sizes = _numbers(joined.pop("sizes")).tolist()
    columns = {name: _split(name, value, sizes) for name, value in joined.items()}
    if "valid_from" in columns:
        # Left out where it equals `at`, as it nearly always does.
        given, columns["valid_from"] = columns["valid_from"], columns["at"].copy()
        if given.count(None) < len(given):
            known = np.array([time is not None for time in given])
            columns["valid_from"][known] = np.array(given, object)[known]
    # The columns of one query agree in their order, but SQL does not say which that is.
    if (np.diff(columns["row"]) < 0).any():
        order = columns["row"].argsort().tolist()
        columns = {name: [one[place] for place in order] for name, one in columns.items()}
    yield columns


def _split(name: str, joined: Any, sizes: Sequence[int]) -> Any:
    if isinstance(joined, bytes):
        return [joined[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]
    if name in ("row", "at", "pinned"):
        return _numbers(joined)
    first = joined.partition(_BETWEEN)[0]
    alike = len(joined) + 1 == (len(first) + 1) * len(sizes) and joined == _BETWEEN.join(
        [first] * len(sizes)
    )
    parts = [first] if alike else joined.split(_BETWEEN)
    meanings = {part: _meaning(name, part) for part in set(parts)}
    return [meanings[first]] * len(sizes) if alike else list(map(meanings.__getitem__, parts))


def _meaning(name: str, part: str) -> object:
    if name == "tags":
        return tuple(memories.split_tags(part))
    return None if not part else part if name in _LABELS else int(part)


def _numbers(joined: str) -> Any:
    return np.fromstring(joined, np.int64, sep=_BETWEEN)
