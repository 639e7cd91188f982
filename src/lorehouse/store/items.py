"""Finding items. An item's id begins with its path's, so all under one path is a range of ids."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, func, select

from lorehouse.records.fields import ITEM
from lorehouse.store import memories
from lorehouse.store.database import chunks
from lorehouse.store.filters import Conditions
from lorehouse.store.memories import Draft, column
from lorehouse.store.namespaces import Counters
from lorehouse.store.schema.memory import texts

NOT_INDEXED = "{…}"
"""The content of an item that no query finds."""
NAME_DIGITS = 24


def rows_under(
    connection: Connection,
    counters: Counters,
    start: str,
    now: int,
    *,
    newest: bool = False,
    limit: int | None = None,
) -> list[int]:
    """The items whose ids go on from `start`, in the order in which each was first put."""
    # Ordering by an expression keeps the planner on the index of ids.
    order = [key.desc() if newest else key for key in (column.at + 0, column.row + 0)]
    found = select(column.row).where(*_current(counters, start, now)).order_by(*order)
    return list(connection.scalars(found.limit(limit)))


def one_of_each_path(connection: Connection, counters: Counters, start: str, now: int) -> list[int]:
    path = func.substr(column.id, 1, func.length(column.id) - NAME_DIGITS)
    first = select(func.min(column.row)).where(*_current(counters, start, now)).group_by(path)
    return list(connection.scalars(first))


def last_time(connection: Connection, namespace_id: int, start: str) -> int:
    here = column.namespace_id == namespace_id, _goes_on(column.id, start)
    return int(connection.scalar(select(func.max(column.at + 0)).where(*here)) or 0)


def indexed(connection: Connection, rows: Sequence[int]) -> list[int]:
    with_text = (
        select(column.row)
        .join(texts, texts.c.id == column.text_id)
        .where(texts.c.body != NOT_INDEXED.encode())
    )
    found = (with_text.where(column.row.in_(some)) for some in chunks(rows))
    return [row for some in found for row in connection.scalars(some)]


def nearest(connection: Connection, namespace_id: int, item: Draft, turn_id: str) -> str | None:
    """In the item's session, the last before it that has this `turn_id`, or else the next."""
    named = select(column.id).where(
        column.namespace_id == namespace_id,
        column.session == item.session,
        column.turn_id == turn_id,
        column.id != item.id,
        column.replaced_at.is_(None),
    )
    order = column.at > item.at, func.abs(column.at - item.at)
    id: str | None = connection.scalar(named.order_by(*order))
    return id


def ids_in_session(connection: Connection, namespace_id: int, session: str, start: str) -> set[str]:
    """The items whose ids begin with `start`, and the turns that were made of them."""
    here = column.namespace_id == namespace_id, column.session == session
    own = column.id.startswith(start) | column.turn_id.startswith(start)
    return set(connection.scalars(select(column.id).where(*here, own)))


def _current(counters: Counters, start: str, now: int) -> Conditions:
    return [
        column.namespace_id == counters.id,
        _goes_on(column.id, start),
        column.kind == ITEM,
        column.replaced_at.is_(None),
        memories.kept(counters.retention, now),
    ]


def _goes_on(id: ColumnElement[str], start: str) -> ColumnElement[bool]:
    return (id > start) & (id < f"{start}g")  # Ids are hexadecimal.
