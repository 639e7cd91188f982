"""SQL for a read's filters, and listing by them. `recall/restriction.py` mirrors the filters."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from sqlalchemy import ColumnElement, Connection, bindparam, func, select, tuple_

from lorehouse.records.fields import ITEM
from lorehouse.records.memories import Criteria
from lorehouse.records.metadata_filter import matcher, required_strings
from lorehouse.store import memories
from lorehouse.store.audience import Audience
from lorehouse.store.database import is_sqlite
from lorehouse.store.memories import MemoryRow, WholeMemory, column
from lorehouse.store.namespaces import Counters
from lorehouse.store.schema import memory

Conditions = list[ColumnElement[bool]]
_STRINGS_SIFTED = 4


@dataclass(frozen=True, kw_only=True)
class MemoryFilter(Criteria):
    now: int
    as_of: int | None = None
    audience: Audience | None = None
    """Whom the read is for, if for one peer."""
    known_sessions: Sequence[str] | None = None
    """If given, the reader knows nothing else. Unlike with a filter, nothing else outdates."""

    def matching(self) -> Conditions:
        """The criteria alone, which old and expired revisions pass too."""
        conditions: Conditions = [column[name].in_(values) for name, values in self.labels.items()]
        conditions += map(memories.has_tag, self.tags)
        if self.since is not None:
            conditions.append(column.at >= self.since)
        if self.until is not None:
            conditions.append(column.at < self.until)
        if self.pinned is not None:
            conditions.append(column.pinned == self.pinned)
        if self.only_rows is not None:
            # Written into the statement, since they may be more than it can have parameters.
            rows = bindparam(None, list(self.only_rows), column.row.type, literal_execute=True)
            conditions.append(column.row.in_(rows))
        return conditions

    def visible(self, counters: Counters) -> Conditions:
        """What a read of this namespace returns."""
        in_force: ColumnElement[bool] = column.replaced_at.is_(None)
        if self.as_of is not None:
            in_force = (column.valid_from <= self.as_of) & (
                in_force | (column.replaced_at > self.as_of)
            )
        kept = memories.kept(counters.retention, self.now)
        known = [self.audience.knows(counters.id)] if self.audience else []
        if self.known_sessions is not None:
            known.append(column.session.in_(self.known_sessions))
        if "kind" not in self.labels:
            in_force &= column.kind != ITEM
        return [column.namespace_id == counters.id, in_force, kept, *self.matching(), *known]


def rows_with_metadata(
    connection: Connection, spanned: Iterable[Counters], wanted: MemoryFilter
) -> list[int]:
    """The revisions, old ones too, whose metadata matches. The other criteria only save work."""
    test, body = matcher(wanted.metadata), memory.texts.c.body
    verdict = cache(lambda stored: test(json.loads(stored) if stored else {}))
    # `forget` takes a speaker more widely than by equality.
    labels = {name: values for name, values in wanted.labels.items() if name != "speaker"}
    candidates = (
        select(column.row, body)
        .outerjoin(memory.texts, memory.texts.c.id == column.metadata_id)
        .where(*replace(wanted, labels=labels).matching())
    )
    if not test({}):
        candidates = candidates.where(column.metadata_id.is_not(None))
    position = func.instr if is_sqlite(connection) else func.pg_catalog.position
    for text in list(required_strings(wanted.metadata or {}))[:_STRINGS_SIFTED]:
        encoded = json.dumps(text, ensure_ascii=False).encode()
        candidates = candidates.where(position(body, encoded) > 0)
    found: list[int] = []
    for counters in spanned:
        # Unless an index narrows them, rows are read in order, which is several times faster.
        here: ColumnElement[bool] = column.row.between(
            counters.row(0), counters.row(counters.last_number)
        )
        if labels.keys() & {"session", "subject"}:
            here = column.namespace_id == counters.id
        read = connection.execute(candidates.where(here))
        found += (row for row, stored in read if verdict(stored))
    return found


def page(
    connection: Connection,
    spanned: Iterable[Counters],
    wanted: MemoryFilter,
    limit: int,
    *,
    newest: bool = True,
    after: tuple[int, ...] | None = None,
) -> list[tuple[int, ...]]:
    """The newest memories, pinned first, or the oldest. Each is its sort key, and then its row."""
    keys = (
        [column.pinned, column.at, memories.SORT_ROW] if newest else [column.at, memories.SORT_ROW]
    )
    ordered = (key.desc() if newest else key for key in keys)
    first = select(*keys, column.row).order_by(*ordered).limit(limit)
    if after is not None:
        first = first.where(
            tuple_(*keys) < (bool(after[0]), *after[1:]) if newest else tuple_(*keys) > after
        )
    # One query a namespace, so that each walks an index instead of sorting all that matches.
    found = (
        tuple(map(int, row))
        for counters in spanned
        if counters.stored_rows
        for row in connection.execute(first.where(*wanted.visible(counters)))
    )
    return sorted(found, reverse=newest)[:limit]


def newest(
    connection: Connection, spanned: Iterable[Counters], wanted: MemoryFilter, limit: int
) -> list[int]:
    """The rows of the newest memories, pinned or not."""
    last = select(column.at, column.row).order_by(column.at.desc(), column.row.desc()).limit(limit)
    found = (
        (at, row)
        for counters in spanned
        if counters.stored_rows
        for at, row in connection.execute(last.where(*wanted.visible(counters)))
    )
    return [row for _, row in sorted(found, reverse=True)[:limit]]


def rows(connection: Connection, namespace_ids: Sequence[int], wanted: MemoryFilter) -> list[int]:
    """Every revision that matches, old and expired ones too."""
    here = column.namespace_id.in_(namespace_ids)
    return list(connection.scalars(select(column.row).where(here, *wanted.matching())))


def count(connection: Connection, counters: Counters, wanted: MemoryFilter) -> int:
    return connection.execute(select(func.count()).where(*wanted.visible(counters))).scalar_one()


def count_by_kind(
    connection: Connection, counters: Counters, wanted: MemoryFilter
) -> dict[str, int]:
    counts = select(column.kind, func.count()).where(*wanted.visible(counters))
    return {row[0]: row[1] for row in connection.execute(counts.group_by(column.kind))}


def backwards(
    connection: Connection, counters: Counters, wanted: MemoryFilter, size: int
) -> Iterator[list[int]]:
    """The rows from the newest to the oldest, read `size` at a time."""
    keys = (column.at, memories.SORT_ROW)
    ordered = select(*keys, column.row).where(*wanted.visible(counters))
    piece = ordered = ordered.order_by(*(key.desc() for key in keys)).limit(size)
    while found := connection.execute(piece).all():
        yield [row for *_, row in found]
        at, position, _ = found[-1]
        piece = ordered.where(column.at <= at, tuple_(*keys) < (at, position))


def scan_with_metadata(
    connection: Connection, counters: Counters, wanted: MemoryFilter
) -> Iterator[WholeMemory]:
    has_metadata = column.metadata_id.is_not(None)
    return memories.scan(connection, counters, has_metadata, *wanted.visible(counters))


def is_known(connection: Connection, stored: MemoryRow, audience: Audience) -> bool:
    known = select(column.row).where(column.row == stored.row, audience.knows(stored.namespace_id))
    return connection.scalar(known) is not None


def turns_around(
    connection: Connection, counters: Counters, wanted: MemoryFilter, stored: MemoryRow, most: int
) -> tuple[list[int], list[int]]:
    """The rows of its session's turns before a memory and after it, each in the order said."""
    turns = select(column.row).limit(most)
    turns = turns.where(
        *wanted.visible(counters), column.session == stored.session, column.kind == "turn"
    )
    # Ordering by an expression keeps the planner on the session's index.
    keys = (column.at + 0, memories.SORT_ROW)
    own = (stored.at, connection.scalar(select(memories.SORT_ROW).where(column.row == stored.row)))
    earlier = turns.where(tuple_(*keys) < own).order_by(*(key.desc() for key in keys))
    later = turns.where(tuple_(*keys) > own).order_by(*keys)
    return list(connection.scalars(earlier))[::-1], list(connection.scalars(later))
